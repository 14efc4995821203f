"""One bound control at work: from where it stands, from 0 to 1, to what the instrument does."""

import contextlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from latentd import events
from latentd.errors import UserError
from latentd.events import Action, Command, Event, Kind
from latentd.mapping.bindings import Binding
from latentd.mapping.targets import COMMANDS, to_chord
from latentd.model.pad import CENTRE, Pad
from latentd.parameters import MAX_AXES, PARAMETERS, SPARE_KNOBS, Parameter

_PICK_UP_WITHIN = 3 / 128
_FRESH_S = 0.1  # The stage hears of a move a few blocks later. Until then the knob knows better.


@dataclass
class Stage:
    """The instrument as it stands, for controls that are relative to it."""

    pad: Pad
    position: Sequence[float] = (CENTRE,) * MAX_AXES
    settings: Sequence[float] = tuple(each.default for each in PARAMETERS)


class Knob:
    def __init__(self, binding: Binding, stage: Stage) -> None:
        self.binding = binding
        self._stage = stage
        self._turn: float | None = None  # Where the control last stood
        self._sent, self._sent_value, self._sent_s = 0.0, math.nan, -math.inf
        self._region = -1

    def move(self, turn: float, channel: int = 0, finger: int = 0) -> list[Action]:
        """With a `finger`, an axis moves that MPE note alone, and its middle is the pad's own place."""
        binding, before, self._turn = self.binding, self._turn, turn
        target = binding.target
        is_press = turn > 0 and (not before or before == turn)
        if target.is_continuous:
            if binding.toggle:
                return self._send(float(self._current() < 0.5)) if is_press else []
            if binding.takeover and not self._has_picked_up(turn, before):
                return []
            return self._send(turn, channel, finger)
        turn = 1 - turn if binding.invert[0] else turn
        match target.name:
            case "pedal":
                return [Event(Kind.PEDAL, (float(turn >= 0.5),), channel=channel)]
            case "strike" if is_press or not turn:
                return [Event(Kind.STRIKE, (self._shape(turn, 1) if turn else 0.0,))]
            case "chord" if target.value is None:
                n_regions = len(self._stage.pad.regions)
                was, self._region = self._region, min(int(turn * n_regions), n_regions - 1)
                return [Event(Kind.REGION, number=self._region)] if self._region != was else []
        return self._press() if is_press else []

    def nudge(self, steps: float) -> list[Action]:
        """For an endless encoder. 127 steps are the whole travel."""
        if not steps or not self.binding.target.is_continuous:
            return []
        return self._send(min(max(self._current() + steps / 127, 0), 1))

    def pick(self, number: int) -> list[Action]:
        """For a program change: the choice, the region or the name with that number, counted from 0."""
        target = self.binding.target
        if target.needs_name:
            return [Command(target.name, number)]
        if target.name == "chord" and target.value is None:
            return [Event(Kind.REGION, number=number)]
        if target.parameter and target.parameter.choices and target.value is None:
            return [events.setting(target.parameter, number)]
        return self._send(number / 127) if target.is_continuous else self._press()

    def touch(self, x: float, y: float) -> list[Action]:
        pair = (y, x) if self.binding.swap else (x, y)
        turns = [1 - turn if invert else turn for turn, invert in zip(pair, self.binding.invert, strict=True)]
        return [events.touch([self._shape(turn, 1) for turn in turns])]

    def _press(self) -> list[Action]:
        name, number, value = target = self.binding.target
        if target.parameter and isinstance(value, float):
            return [events.setting(target.parameter, value)]
        if name in COMMANDS:
            return [Command(name, str(value))]
        if name == "chord":
            with contextlib.suppress(UserError):  # Another model is playing.
                return [to_chord(self._stage.pad, str(value))]
        if name == "region":
            return [Event(Kind.REGION, number=number - 1)]
        return [Event(Kind.PANIC)] if name == "panic" else []

    def _driven(self) -> Parameter | int | None:
        """A parameter or an axis. What `knob N` is depends on how many axes the model has."""
        target, dims = self.binding.target, self._stage.pad.dims
        if not target.number:
            return target.parameter
        if target.number <= dims:
            return target.number - 1
        spare = target.number - 1 - dims
        return SPARE_KNOBS[spare] if target.name == "knob" and spare < len(SPARE_KNOBS) else None

    def _send(self, turn: float, channel: int = 0, finger: int = 0) -> list[Action]:
        driven = self._driven()
        self._sent, self._sent_s = turn, time.monotonic()
        turn = 1 - turn if self.binding.invert[0] else turn
        if isinstance(driven, Parameter):
            value = self._shape(turn, driven.curve, self._ends(driven))
            self._sent_value = round(value) if driven.whole or driven.choices else value
            return [events.setting(driven, self._sent_value)]
        if driven is None:
            return []
        self._sent_value = self._shape(turn, 1)
        if finger:
            return [events.turn(driven, self._sent_value - CENTRE)._replace(channel=channel, finger=finger)]
        return [events.turn(driven, self._sent_value)]

    def _ends(self, parameter: Parameter) -> tuple[float, float]:
        given = self.binding.range
        if given and self.binding.target.name == "knob":  # Its range cannot know the parameter's units.
            return parameter.from_knob(given[0]), parameter.from_knob(given[1])
        return given or (parameter.low, parameter.high)

    def _shape(self, turn: float, curve: float, ends: tuple[float, float] | None = None) -> float:
        low, high = ends or self.binding.range or (0, 1)
        return low + (high - low) * turn ** (self.binding.curve or curve)

    def _current(self) -> float:
        """Where this control would stand if it had set the present value."""
        driven = self._driven()
        if driven is None or time.monotonic() - self._sent_s < _FRESH_S:
            return self._sent
        if isinstance(driven, Parameter):
            value, curve, (low, high) = self._stage.settings[driven.index], driven.curve, self._ends(driven)
        else:
            value, curve, (low, high) = self._stage.position[driven], 1, self.binding.range or (0, 1)
        if value == self._sent_value:  # Slow steps must add up, though a choice rounds each of them away.
            return self._sent
        turn = min(max(float(value - low) / (high - low), 0), 1) ** (1 / (self.binding.curve or curve))
        return 1 - turn if self.binding.invert[0] else turn

    def _has_picked_up(self, turn: float, before: float | None) -> bool:
        current = self._current()
        crossed = before is not None and (before - current) * (turn - current) <= 0
        return crossed or abs(turn - current) <= _PICK_UP_WITHIN
