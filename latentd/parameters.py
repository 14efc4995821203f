"""The one table of what a player can set. OSC, MIDI, the command line and /status derive from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from latentd.errors import UserError, suggest

MAX_AXES = 16
MAX_VOICES = 512
DEFAULT_VOICES = 16
DEFAULT_SAMPLE_RATE = 48_000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 16_000, 96_000
MIDDLE_C = 60  # The key that plays a sound untransposed.
DEFAULT_VELOCITY = 100 / 127


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    about: str
    default: float
    low: float = 0.0
    high: float = 1.0
    curve: float = 1.0  # Above 1, a knob has finer steps at its low end.
    cc: int | None = None
    choices: tuple[str, ...] = ()

    @cached_property
    def index(self) -> int:
        return PARAMETERS.index(self)

    def clamp(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def from_knob(self, turn: float) -> float:
        return self.low + (self.high - self.low) * turn**self.curve

    def from_choice(self, choice: str) -> float:
        if choice.lower() not in self.choices:
            raise UserError(f"there is no {self.name} {choice[:40]!r}; {suggest(choice, self.choices)}")
        return float(self.choices.index(choice.lower()))

    def shown(self, value: float) -> float | str:
        return self.choices[round(value)] if self.choices else round(value, 6)


MODE = Parameter("mode", "What moving on the pad does", 0, high=2, choices=("strike", "morph", "drone"))
SNAP = Parameter("snap", "0 plays the raw space with its blends, 1 only known sounds", 0.85)
GLIDE = Parameter("glide", "Seconds that a sounding note takes to follow a move", 0.08, high=4, curve=3, cc=5)
GAIN = Parameter("gain", "Output volume", 0.8, cc=7)
TRANSPOSE = Parameter("transpose", "Semitones added to every new note", 0, low=-36, high=36)

PARAMETERS = (MODE, SNAP, GLIDE, GAIN, TRANSPOSE)
SPARE_KNOBS = (SNAP, GLIDE, GAIN)  # What the knobs after a model's last axis control.


def setting_values(given: Mapping[str, float | str | None]) -> dict[Parameter, float]:
    """A value for every parameter: the given one, checked, or else its default."""
    by_name = {parameter.name: parameter for parameter in PARAMETERS}
    values = {parameter: float(parameter.default) for parameter in PARAMETERS}
    for name, value in given.items():
        if name not in by_name:
            raise UserError(f"there is no setting {name!r}; {suggest(name, by_name)}")
        parameter = by_name[name]
        if value is None:
            continue
        if parameter.choices:
            values[parameter] = parameter.from_choice(str(value))
        elif isinstance(value, str) or not parameter.low <= value <= parameter.high:
            raise UserError(
                f"{name} must be a number from {parameter.low:g} to {parameter.high:g}, not {value}"
            )
        else:
            values[parameter] = float(value)
    return values
