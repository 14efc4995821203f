"""What each OSC address means."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from latentd import events
from latentd.errors import UserError, suggest
from latentd.events import TAP, UNCHANGED, Action, Command, Event, Kind
from latentd.mapping import osc_patterns
from latentd.mapping.addresses import PREFIX, addresses
from latentd.mapping.bindings import Binding
from latentd.mapping.knob import Knob, Stage
from latentd.mapping.targets import COMMANDS, to_chord
from latentd.parameters import DEFAULT_VELOCITY, MAX_AXES, MAX_FINGERS, PARAMETERS, Parameter

_PAD = re.compile(r".*/xy\d*")
_FINGER = re.compile(rf"(?:(?:/.*)?/multixy\d*/|{PREFIX}finger/)([0-9]{{1,3}})(/z)?")
_HALF_PAD = re.compile(r".*/xy\d*/([xy])")
_Y_FIRST_PAD = re.compile(r".*/xyM_[lr]")  # TouchOSC's Automat5 layout
_AXIS = re.compile(PREFIX + r"axis/(\d{1,3})")
_NOT_BY_PATTERN = (*COMMANDS, "learn", "subscribe")
_LARGEST = 1e30  # Still a float32.

Arguments = tuple[Any, ...]
Route = Callable[[Arguments], Sequence[Action]]


class UnknownAddress(UserError):
    def __str__(self) -> str:
        """Worked out late, because few of these are ever shown."""
        known = [PREFIX + each.name for each in addresses(2)]
        return f"is not an address of latentd; {suggest(self.args[0], known)}"


class OscMapping:
    """`translate` raises UserError for a message that cannot be played."""

    def __init__(
        self, stage: Stage, hint: Callable[[str], None], midi: Callable[[list[int]], Sequence[Action]]
    ) -> None:
        self._stage, self._hint, self._hinted = stage, hint, False
        self._midi = midi
        self._counting: set[str] = set()  # Controls that have sent an integer above 1
        self._own: dict[str, Route] = {
            "tap": lambda values: [self._pad(values)[0]._replace(number=TAP)],
            "z": lambda values: [Event(Kind.LATENT, _numbers(values, 1, MAX_AXES, "1 to 16 numbers"))],
            "chord": lambda values: [to_chord(stage.pad, _name(values))],
            "region": lambda values: [],  # Feedback that a patch has sent straight back
            "strike": self._strike,
            "note": self._note,
            "midi": self._midi_bytes,
            "panic": lambda values: [Event(Kind.PANIC)] if _is_bang(values) or _number(values) else [],
            "learn": lambda values: [Command("learn", _name(values) if any(values) else "off")],
            "subscribe": lambda values: [Command("subscribe", round(_number(values)))],
            **{name: partial(_command, name) for name in COMMANDS},
            **{parameter.name: partial(self._set, parameter) for parameter in PARAMETERS},
        }
        self.use((), None)

    def use(self, bindings: Iterable[Binding], axis_range: tuple[float, float] | None) -> None:
        self._axis_range, self._knobs = axis_range, dict[str, list[Knob]]()
        for binding in bindings:
            self._knobs.setdefault(binding.source.kind, []).append(Knob(binding, self._stage))
        self._route = lru_cache(maxsize=1024)(self._find_route)

    def translate(self, address: str, arguments: Arguments) -> Sequence[Action]:
        return self._route(address)(arguments)

    def _find_route(self, address: str) -> Route:
        if address in self._knobs:
            return partial(self._bound, self._knobs[address])
        if osc_patterns.is_pattern(address):
            names = [each.name for each in addresses(MAX_AXES) if each.name not in _NOT_BY_PATTERN]
            found = osc_patterns.matching(address, [PREFIX + name for name in names])
            return (
                partial(_all_that_fit, list(map(self._find_route, found)))
                if found
                else partial(_refuse, address)
            )
        if _PAD.fullmatch(address):
            return self._pad
        if (finger := _FINGER.fullmatch(address)) and int(finger[1]) <= MAX_FINGERS:
            return partial(self._lift if finger[2] else self._pad, finger=max(int(finger[1]) - 1, 0))
        if _Y_FIRST_PAD.fullmatch(address):
            return lambda values: self._pad(values[::-1])
        if half := _HALF_PAD.fullmatch(address):
            return partial(self._half_pad, half[1])
        if axis := _AXIS.fullmatch(address):
            return partial(self._turn, int(axis[1]))
        if address.startswith(PREFIX) and (own := self._own.get(address.removeprefix(PREFIX))):
            return own
        return partial(_refuse, address)

    def _bound(self, knobs: list[Knob], values: Arguments) -> list[Action]:
        actions: list[Action] = []
        for knob in knobs:
            binding = knob.binding
            is_pad, first = binding.target.name == "xy", binding.argument - 1
            given = ((1.0,) if _is_bang(values) else values)[first : first + 1 + is_pad]
            numbers = _numbers(given, 1 + is_pad, 2, f"{first + 1 + is_pad} numbers")
            if binding.sends or binding.target.number or is_pad:
                turns = [self._axis(each, binding.sends) for each in numbers]
            else:
                turns = [self._unit(binding.source.kind, numbers[0])]
            actions += knob.touch(*turns) if is_pad else knob.move(turns[0])
        return actions

    def _pad(self, values: Arguments, finger: int = 0) -> list[Event]:
        x, y = _numbers(values, 2, 2, "two numbers, x and y")
        return [Event(Kind.TOUCH, (self._axis(x), self._axis(y)), 0, 0, finger)]

    def _lift(self, values: Arguments, finger: int) -> list[Event]:
        """The first finger is the pad itself, whose chord rings on."""
        return [] if _number(values) or not finger else [Event(Kind.STRIKE, (0.0,), finger=finger)]

    def _half_pad(self, which: str, values: Arguments) -> list[Event]:
        value = self._axis(_number(values))
        return [Event(Kind.TOUCH, (value, UNCHANGED) if which == "x" else (UNCHANGED, value))]

    def _turn(self, axis: int, values: Arguments) -> list[Event]:
        if not 1 <= axis <= self._stage.pad.dims:
            raise UserError(f"this model has axes 1 to {self._stage.pad.dims}")
        return [events.turn(axis - 1, self._axis(_number(values)))]

    def _note(self, values: Arguments) -> list[Event]:
        key, velocity = _numbers(values, 2, 2, "a note and a velocity, each from 0 to 127")
        if not 0 <= key <= 127:
            raise UserError("takes a note from 0 to 127")
        return [events.note(round(key), min(max(velocity / 127, 0), 1))]

    def _strike(self, values: Arguments) -> list[Event]:
        return [
            Event(
                Kind.STRIKE,
                (DEFAULT_VELOCITY if _is_bang(values) else self._unit("strike", _number(values)),),
            )
        ]

    def _set(self, parameter: Parameter, values: Arguments) -> list[Event]:
        if parameter.choices and values and isinstance(values[0], str):
            return [events.setting(parameter, parameter.from_choice(_name(values)))]
        value = _number(values)
        if (parameter.low, parameter.high) == (0, 1) and not parameter.is_switch:
            value = self._unit(parameter.name, value)
        return [events.setting(parameter, parameter.clamp(value))]

    def _unit(self, control: str, value: float) -> float:
        """An integer 1 is "on", unless the control has shown that it counts to 127."""
        if type(value) is int and (value > 1 or control in self._counting):
            self._counting.add(control)
            value /= 127
        return min(max(float(value), 0.0), 1.0)

    def _midi_bytes(self, values: Arguments) -> Sequence[Action]:
        numbers = _numbers(values, 1, 3, "1 to 3 bytes")
        if not all(0 <= each <= 255 for each in numbers):
            raise UserError("takes bytes from 0 to 255")
        return self._midi([round(each) for each in numbers])

    def _axis(self, value: float, ends: tuple[float, float] | None = None) -> float:
        low, high = ends or self._axis_range or ((0, 127) if type(value) is int else (0, 1))
        turn = (value - low) / (high - low)
        if 0 <= turn <= 1:
            return turn
        if not self._hinted:
            self._hinted = True
            self._hint(
                f"an OSC axis value of {value:g} is outside {low:g} to {high:g}; set --osc-range LOW,HIGH"
            )
        return float(turn > 1)


def _refuse(address: str, _values: Arguments) -> list[Action]:
    raise UnknownAddress(address)


def _all_that_fit(routes: list[Route], values: Arguments) -> list[Action]:
    actions: list[Action] = []
    for route in routes:
        with contextlib.suppress(UserError):
            actions += route(values)
    if not actions:
        raise UserError("matches no address that takes these arguments")
    return actions


def _command(name: str, values: Arguments) -> list[Command]:
    return [Command(name, _name(values))]


def _is_bang(values: Arguments) -> bool:
    """No argument, or OSC's nil. A 0 is a button coming up, and no bang."""
    return values in ((), (None,))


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
    """Max and Pd send the words of a name one by one, and a name such as `1` as a number."""
    if not values or not all(type(each) in (str, int, float) for each in values):
        raise UserError("takes a name")
    return " ".join(each if isinstance(each, str) else f"{each:g}" for each in values)
