"""What arrives and what it does, for `--monitor` and the page."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from latentd.errors import UserError
from latentd.events import Action
from latentd.inputs.osc_packet import Message
from latentd.mapping.bindings import Source
from latentd.mapping.describe import describe
from latentd.mapping.knob import Stage
from latentd.mapping.midi_clock import TICK

log = logging.getLogger(__name__)

_LINES_PER_S = 200  # Past this it does not even put them into words.
_KEPT_LINES = 12


class Monitor:
    def __init__(self, stage: Stage, logging: bool) -> None:
        self.logging = logging
        self._watched_s = -math.inf
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._stage = stage
        self._second, self._n_lines = 0, 0

    def watch(self) -> list[str]:
        """The last lines. Asking for them keeps them coming."""
        self._watched_s = time.monotonic()
        return list(self._lines)

    def osc(self, message: Message, sender: Any, outcome: Sequence[Action] | UserError) -> None:
        if self._has_room():
            values = (
                f"{each:.4g}" if isinstance(each, float) else repr(each)[:40]
                for each in message.arguments[:8]
            )
            self._show(f"OSC {sender[0]} {' '.join([message.address, *values])}", outcome)

    def midi(
        self, port: str, message: Sequence[int], source: Source | None, actions: Sequence[Action]
    ) -> None:
        if message[0] != TICK and self._has_room():
            what = (
                f"channel {message[0] % 16 + 1} {source} = {message[-1]}"
                if source
                else bytes(message[:8]).hex(" ")
            )
            self._show(f"MIDI {port} {what}", actions)

    def _has_room(self) -> bool:
        now_s = time.monotonic()
        if not self.logging and now_s - self._watched_s > 1:
            return False
        if (second := int(now_s)) != self._second:
            self._second, self._n_lines = second, 0
        self._n_lines += 1
        return self._n_lines <= _LINES_PER_S

    def _show(self, arrival: str, outcome: Sequence[Action] | UserError) -> None:
        if isinstance(outcome, UserError):
            effect = f"refused: {outcome}"
        else:
            effect = "; ".join(describe(action, self._stage.pad) for action in outcome[:8]) or "nothing"
        line = "".join(each if each.isprintable() else "?" for each in f"{arrival} -> {effect}")
        self._lines.append(line)
        if self.logging:
            log.info(line)
