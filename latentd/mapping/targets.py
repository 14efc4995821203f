"""What a control can drive, as it is written after `to` and given to learn mode."""

import re
from typing import NamedTuple

from latentd.errors import UserError, suggest
from latentd.events import Event, Kind
from latentd.model.pad import Pad
from latentd.parameters import MAX_AXES, PARAMETERS, Parameter

BY_NAME = {parameter.name: parameter for parameter in PARAMETERS}
COMMANDS = ("model", "path", "preset", "store")
_NUMBERED = {"axis": MAX_AXES, "knob": 128, "region": 4096}
_PLAIN = ("xy", "strike", "pedal", "panic", "nothing")
_ALIASES = {"x": "axis 1", "y": "axis 2"}
NAMES = (*_ALIASES, *_NUMBERED, *BY_NAME, *_PLAIN, "chord", *COMMANDS)
_WORDS = re.compile(r"(?:/latentd/)?([a-z]*)[\s/]*(.*)", re.I | re.S)


class Target(NamedTuple):
    name: str
    number: int = 0  # From 1
    value: str | float | None = None  # With one, the control is a button that picks it.

    @property
    def parameter(self) -> Parameter | None:
        return BY_NAME.get(self.name)

    @property
    def is_continuous(self) -> bool:
        return self.name in ("axis", "knob") or (self.name in BY_NAME and self.value is None)

    @property
    def needs_name(self) -> bool:
        return self.name in COMMANDS and self.value is None

    @property
    def bounds(self) -> tuple[float, float]:
        return (self.parameter.low, self.parameter.high) if self.parameter else (0, 1)

    def misfit(self, pad: Pad) -> str:
        """Why this model has no such thing, if it has not."""
        most = {"axis": pad.dims, "region": len(pad.regions)}.get(self.name, self.number)
        if self.name == "chord" and self.value:
            try:
                pad.find_region(str(self.value))
            except UserError as error:
                return str(error)
        return f"this model has no {self}" if self.number > most else ""

    def after(self, steps: int) -> "Target":
        return self._replace(number=self.number + steps) if self.number else self

    def __str__(self) -> str:
        parameter, value = self.parameter, self.value
        if parameter and isinstance(value, float):
            value = parameter.choices[int(value)] if parameter.choices else f"{value:g}"
        words = " ".join(str(each) for each in (self.name, self.number, value) if each)
        return next((alias for alias, meaning in _ALIASES.items() if meaning == words), words)


def to_chord(pad: Pad, name: str) -> Event:
    return Event(Kind.REGION, pad.register_of(name), pad.find_region(name))


def parse_target(text: str) -> Target:
    match = _WORDS.fullmatch(_ALIASES.get(text.strip().lower(), text.strip()[:200]))
    assert match
    name, rest = match[1].lower(), match[2]
    if name in _NUMBERED:
        if not (rest.isdecimal() and 1 <= int(rest) <= _NUMBERED[name]):
            raise UserError(f"{name} takes a number from 1 to {_NUMBERED[name]}, as in `{name} 3`")
        return Target(name, int(rest))
    if name in BY_NAME:
        return Target(name, value=_fixed_value(BY_NAME[name], rest) if rest else None)
    if name in ("chord", *COMMANDS) or (name in _PLAIN and not rest):
        return Target(name, value=rest or None)
    raise UserError(f"there is nothing called {text[:40]!r} to drive; {suggest(text.lower(), NAMES)}")


def _fixed_value(parameter: Parameter, text: str) -> float:
    if parameter.choices:
        return parameter.from_choice(text)
    try:
        if parameter.low <= float(text) <= parameter.high:
            return float(text)
    except ValueError:
        pass
    raise UserError(f"{parameter.name} takes a number from {parameter.low:g} to {parameter.high:g}")
