"""What each OSC address means."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from latentd import events
from latentd.errors import UserError, suggest
from latentd.events import UNCHANGED, Event, Kind
from latentd.model.pad import Pad
from latentd.parameters import DEFAULT_VELOCITY, MAX_AXES, PARAMETERS, Parameter

PREFIX = "/latentd/"
_PAD = re.compile(r".*/xy\d*|(/.*)?/multixy\d*/\d+")
_HALF_PAD = re.compile(r".*/xy\d*/([xy])")
_Y_FIRST_PAD = re.compile(r".*/xyM_[lr]")  # TouchOSC's Automat5 layout
_AXIS = re.compile(PREFIX + r"axis/(\d{1,3})")
_LARGEST = 1e30  # Still a float32.

Arguments = tuple[Any, ...]


class LoadModel(NamedTuple):
    name: str


class UnknownAddress(UserError):
    pass


class OscMapping:
    """`translate` raises UserError for a message that cannot be played."""

    def __init__(self, pad: Pad, axis_range: tuple[float, float] | None, hint: Callable[[str], None]) -> None:
        self.pad = pad
        self._axis_range = axis_range
        self._hint = hint
        self._hinted = False
        self._own: dict[str, Callable[[Arguments], Event | LoadModel]] = {
            "z": lambda values: Event(Kind.LATENT, _numbers(values, 1, MAX_AXES, "1 to 16 numbers")),
            "chord": lambda values: Event(Kind.REGION, number=self.pad.find_region(_name(values))),
            "strike": self._strike,
            "note": self._note,
            "model": lambda values: LoadModel(_name(values)),
            "panic": lambda values: Event(Kind.PANIC),
            **{parameter.name: partial(self._set, parameter) for parameter in PARAMETERS},
        }
        self._route = lru_cache(maxsize=1024)(self._find_route)

    def translate(self, address: str, arguments: Arguments) -> Event | LoadModel:
        return self._route(address)(arguments)

    def _find_route(self, address: str) -> Callable[[Arguments], Event | LoadModel]:
        if _PAD.fullmatch(address):
            return self._pad
        if _Y_FIRST_PAD.fullmatch(address):
            return lambda values: self._pad(values[::-1])
        if half := _HALF_PAD.fullmatch(address):
            return partial(self._half_pad, half[1])
        if axis := _AXIS.fullmatch(address):
            return partial(self._turn, int(axis[1]))
        if address.startswith(PREFIX) and (own := self._own.get(address.removeprefix(PREFIX))):
            return own
        reason = "is not an address of latentd; " + suggest(
            address, [PREFIX + n for n in ("xy", "axis/1", *self._own)]
        )

        def refuse(_arguments: Arguments) -> Event:
            raise UnknownAddress(reason)

        return refuse

    def _pad(self, values: Arguments) -> Event:
        x, y = _numbers(values, 2, 2, "two numbers, x and y")
        return Event(Kind.TOUCH, (self._axis(x), self._axis(y)))

    def _half_pad(self, which: str, values: Arguments) -> Event:
        value = self._axis(_number(values))
        return Event(Kind.TOUCH, (value, UNCHANGED) if which == "x" else (UNCHANGED, value))

    def _turn(self, axis: int, values: Arguments) -> Event:
        if not 1 <= axis <= self.pad.dims:
            raise UserError(f"this model has axes 1 to {self.pad.dims}")
        return events.turn(axis - 1, self._axis(_number(values)))

    def _strike(self, values: Arguments) -> Event:
        velocity = _number(values) if values else DEFAULT_VELOCITY
        return Event(Kind.STRIKE, (_unit(velocity),))

    def _note(self, values: Arguments) -> Event:
        key, velocity = _numbers(values, 2, 2, "a note and a velocity, each from 0 to 127")
        if not 0 <= key <= 127:
            raise UserError("takes a note from 0 to 127")
        return events.note(round(key), min(max(velocity / 127, 0), 1))

    def _set(self, parameter: Parameter, values: Arguments) -> Event:
        if parameter.choices and values and isinstance(values[0], str):
            return events.setting(parameter, parameter.from_choice(_name(values)))
        value = _number(values)
        is_fraction = (parameter.low, parameter.high) == (0, 1)
        return events.setting(parameter, parameter.clamp(_unit(value) if is_fraction else value))

    def _axis(self, value: float) -> float:
        low, high = self._axis_range or ((0, 127) if type(value) is int else (0, 1))
        turn = (value - low) / (high - low)
        if 0 <= turn <= 1:
            return turn
        if not self._hinted:
            self._hinted = True
            self._hint(
                f"an OSC axis value of {value:g} is outside {low:g} to {high:g}; set --osc-range LOW,HIGH"
            )
        return float(turn > 1)


def _unit(value: float) -> float:
    """An integer 1 is a button's "on". Larger ones come from a control that counts to 127."""
    return min(max(value / 127 if type(value) is int and value > 1 else float(value), 0.0), 1.0)


def _numbers(values: Arguments, fewest: int, most: int, wanted: str) -> tuple[float, ...]:
    if not fewest <= len(values) <= most:
        raise UserError(f"takes {wanted}")
    for value in values:
        if not isinstance(value, int | float):
            raise UserError(f"takes {wanted}")
        if not -_LARGEST < value < _LARGEST:
            if not math.isfinite(value):
                raise UserError("takes no NaN or infinity")
            values = tuple(min(max(each, -_LARGEST), _LARGEST) if each is value else each for each in values)
    return values


def _number(values: Arguments) -> float:
    return _numbers(values, 1, 1, "one number")[0]


def _name(values: Arguments) -> str:
    if len(values) != 1 or not isinstance(values[0], str):
        raise UserError("takes one name")
    return values[0]
