"""Learn mode: binds each waiting target to the next control that the player moves."""

import re
from collections import deque
from typing import Any

from latentd.errors import UserError
from latentd.mapping.addresses import PREFIX
from latentd.mapping.bindings import Entry, Source
from latentd.mapping.targets import Target, parse_target

# What a tablet sends without being played
_CHATTER = re.compile(
    r".*/(z|touch)|/ping|/page.*|/accxyz|(.*/)?(acc|accel|accelerometer|gyro|gyroscope|magnetometer|gravity|"
    r"compass|quaternion|sensors?)(/.*)?",
    re.I,
)
_MAX_WAITING = 64


class Learner:
    def __init__(self) -> None:
        self.waiting: deque[Target] = deque()
        self._taken: set[tuple[Source, int | None, int]] = set()  # A knob goes on turning after it is learnt.

    def ask(self, text: str) -> None:
        """Targets with commas between them, or `off`."""
        words = [] if text.strip().lower() == "off" else text.split(",")[:_MAX_WAITING]
        targets = [parse_target(each) for each in words]
        for target in targets:
            if target.name == "store" and target.needs_name:
                raise UserError("name the preset to store, as in `store intro`")
        self.waiting, self._taken = deque(targets), set()

    def hear_midi(self, source: Source, channel: int, value: int) -> Entry | None:
        """The entry for the config, if this control is the one."""
        target = self.waiting[0]
        if target.needs_name:
            return self._take(Source("program")) if source.kind == "program" else None
        if target.name == "xy":  # A knob has one axis, so it takes two.
            self.waiting.popleft()
            self.waiting.extendleft([Target("axis", 2), Target("axis", 1)])
            return self.hear_midi(source, channel, value)
        is_switch = bool(target.parameter and target.parameter.is_switch and target.value is None)
        if source.kind == "note":  # A player tries the sound out while learning, so a key is only a button.
            is_knob = (target.is_continuous and not is_switch) or target == Target("chord")
            return None if is_knob or not value else self._take(source, channel, toggle=is_switch)
        if source.kind in ("bend", "pressure"):
            return self._take(source)
        is_low_part = (
            source.kind == "cc" and (Source("cc", (source.number or 0) - 32), channel, 1) in self._taken
        )
        return None if is_low_part and target.is_continuous else self._take(source, channel)

    def hear_osc(self, address: str, arguments: tuple[Any, ...]) -> Entry | None:
        target = self.waiting[0]
        is_numbers = arguments and all(isinstance(each, int | float) for each in arguments)
        if not is_numbers or address.startswith(PREFIX) or _CHATTER.fullmatch(address) or target.needs_name:
            return None
        if target.name == "xy" and len(arguments) < 2:
            return None
        return self._take(Source(address), argument=2 if target == Target("axis", 2) and arguments[1:] else 1)

    def _take(
        self, source: Source, channel: int | None = None, argument: int = 1, toggle: bool = False
    ) -> Entry | None:
        if (source, channel, argument) in self._taken:
            return None
        self._taken.add((source, channel, argument))
        more = {"channel": channel, "argument": argument > 1 and argument, "toggle": toggle}
        return {"from": str(source), "to": str(self.waiting.popleft())} | {k: v for k, v in more.items() if v}
