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
_SUSTAIN, _BANK_SELECT = Source("cc", 64), (Source("cc", 0), Source("cc", 32))
_FIRM_PRESSURE = 100  # Any less comes with ordinary playing.


class Learner:
    def __init__(self) -> None:
        self.waiting: deque[Target] = deque()
        self._taken: set[tuple[Source, int | None, int]] = set()  # A knob goes on turning after it is learnt.
        self._low_part: Source | None = None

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
        self._split_pad()
        target = self.waiting[0]
        is_switch = bool(target.parameter and target.parameter.is_switch and target.value is None)
        is_knob = (target.is_continuous and not is_switch) or target == Target("chord")
        if source.kind == "program":
            return self._take(Source("program") if is_knob or target.needs_name else source)
        if target.needs_name:
            return None
        if source.kind in ("bend", "pressure"):
            return (
                self._take(source) if is_knob and (source.kind == "bend" or value >= _FIRM_PRESSURE) else None
            )
        if not is_knob:
            is_press = value == 127 if source in _BANK_SELECT else value > 0
            return (
                self._take(source, channel, toggle=is_switch and source.kind == "note") if is_press else None
            )
        if source.kind == "note" or source == _SUSTAIN:  # A player tries the sound out while learning.
            return None
        if source.kind == "cc" and 32 <= (source.number or 0) < 64:
            # It may be the fine half of a 14-bit knob, unless it comes twice with no coarse half between.
            before, self._low_part = self._low_part, source
            if before != source or (Source("cc", (source.number or 0) - 32), channel, 1) in self._taken:
                return None
        return self._take(source, channel)

    def hear_osc(self, address: str, arguments: tuple[Any, ...]) -> Entry | None:
        target = self.waiting[0]
        is_numbers = arguments and all(isinstance(each, int | float) for each in arguments)
        if not is_numbers or address.startswith(PREFIX) or _CHATTER.fullmatch(address) or target.needs_name:
            return None
        if target.name == "xy" and len(arguments) < 2:
            if address.endswith("/y"):  # Its x is yet to come.
                return None
            self._split_pad()
        return self._take(Source(address), argument=2 if target == Target("axis", 2) and arguments[1:] else 1)

    def _split_pad(self) -> None:
        """A knob has one axis, so the pad takes two."""
        if self.waiting[0].name == "xy":
            self.waiting.popleft()
            self.waiting.extendleft([Target("axis", 2), Target("axis", 1)])

    def _take(
        self, source: Source, channel: int | None = None, argument: int = 1, toggle: bool = False
    ) -> Entry | None:
        if (source, channel, argument) in self._taken:
            return None
        self._taken.add((source, channel, argument))
        more = {"channel": channel, "argument": argument > 1 and argument, "toggle": toggle}
        return {"from": str(source), "to": str(self.waiting.popleft())} | {k: v for k, v in more.items() if v}
