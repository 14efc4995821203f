"""The MIDI controllers that are open, and the virtual port."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from latentd.errors import UserError
from latentd.inputs.midi_system import OWN_NAME, MidiSystem, close_input, cut_off, matches

log = logging.getLogger(__name__)

_LOOPBACK = "Midi Through"  # ALSA's; whatever it carries has come in by another port too.

# Called on any thread, with the time of arrival, the port, and the message, or None when the port has gone.
Deliver = Callable[[float, str, list[int] | None], None]


class MidiInputs:
    """Keeps the wanted controllers open as they come and go. With None for `wanted`, that is all of them."""

    def __init__(
        self, system: MidiSystem, wanted: Sequence[str] | None, deliver: Deliver, sent_to: str | None
    ) -> None:
        self._sent_to = sent_to  # It may send our notes straight back, and each would then strike a chord.
        self._system, self._wanted, self._deliver = system, wanted, deliver
        self._open: dict[str, Any] = {}
        self._refused: set[str] = set()

    @property
    def names(self) -> list[str]:
        return list(self._open)

    def require_wanted(self) -> None:
        there = self._system.input_names()
        for wanted in self._wanted or ():
            if not any(matches(wanted, name) for name in there):
                raise UserError(f"no MIDI input matches {wanted!r}; there are: {', '.join(there) or 'none'}")

    def open_virtual_port(self) -> None:
        self._add(OWN_NAME, virtual=True)

    def refresh(self) -> tuple[list[str], list[str]]:
        """Returns the ports that came and those that went. Unplugging raises nothing, so this is polled."""
        there = [name for name in self._system.input_names() if self._is_wanted(name)]
        dead = cut_off(self.names)
        gone = [name for name in self._open if name != OWN_NAME and (name not in there or name in dead)]
        for name in gone:
            close_input(self._open.pop(name))
            self._deliver(time.perf_counter(), name, None)
        self._refused &= set(there)
        new = [name for name in there if name not in self._open]
        for name in new:
            try:
                self._add(name)
            except OSError as error:
                if name not in self._refused:
                    log.warning(
                        f"MIDI input {name!r} cannot be opened ({error}); another program may hold it"
                    )
                self._refused.add(name)
        return [name for name in new if name in self._open], gone

    def close(self) -> None:
        for port in self._open.values():
            close_input(port)

    def _is_wanted(self, name: str) -> bool:
        if self._wanted is not None:
            return any(matches(wanted, name) for wanted in self._wanted)
        return not any(each and matches(each, name) for each in (_LOOPBACK, self._sent_to))

    def _add(self, name: str, virtual: bool = False) -> None:
        def receive(message: list[int]) -> None:
            self._deliver(time.perf_counter(), name, message)

        self._open[name] = self._system.open_input(None if virtual else name, receive)
