"""The one table of what a player can set. Every interface, patch and reference derives from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from latentd.errors import UserError, suggest
from latentd.key_names import KEY_NAMES, usual_key_name

MAX_AXES = 16
MAX_FINGERS = 16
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
    whole: bool = False  # A knob moves it in whole steps.
    lasting: bool = True  # It is an option, and part of a preset.
    spell: Callable[[str], str] = str.lower  # From what is typed to one of the choices

    @property
    def is_switch(self) -> bool:
        return self.whole and (self.low, self.high) == (0, 1)

    @cached_property
    def index(self) -> int:
        return PARAMETERS.index(self)

    def clamp(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        return round(value) if self.choices or self.is_switch else value

    def from_knob(self, turn: float) -> float:
        value = self.low + (self.high - self.low) * turn**self.curve
        return round(value) if self.choices or self.whole else value

    def from_choice(self, choice: str) -> float:
        if self.spell(choice) not in self.choices:
            raise UserError(f"there is no {self.name} {choice[:40]!r}; {suggest(choice, self.choices)}")
        return float(self.choices.index(self.spell(choice)))

    def read(self, value: float | str) -> float:
        """Checks a value that someone has written."""
        if self.choices:
            return self.from_choice(str(value))
        if isinstance(value, str) or not self.low <= value <= self.high:
            raise UserError(f"{self.name} must be a number from {self.low:g} to {self.high:g}, not {value}")
        return float(value)

    def shown(self, value: float) -> float | str:
        if self.choices:
            return self.choices[round(value)]
        return bool(value) if self.is_switch else round(value, 6)


MODE = Parameter("mode", "What moving on the pad does", 0, high=2, choices=("strike", "morph", "drone"))
SNAP = Parameter("snap", "0 plays the raw space with its blends, 1 only known sounds", 0.85)
GLIDE = Parameter("glide", "Seconds that a sounding note takes to follow a move", 0.08, high=4, curve=3, cc=5)
GAIN = Parameter("gain", "Output volume", 0.8, cc=7)
TRANSPOSE = Parameter("transpose", "Semitones added to every new note", 0, low=-36, high=36, whole=True)
TEMPO = Parameter("tempo", "Beats a minute of the sequencer", 100, low=20, high=300)
DIRECTION = Parameter(
    "direction", "Which way the path is played", 0, high=2, choices=("forwards", "backwards", "to-and-fro")
)
TRANSPORT = Parameter("transport", "Whether the sequencer runs", 0, whole=True)
GESTURE = Parameter("gesture", "1 records moves on the pad, and 0 loops them", 0, whole=True, lasting=False)
HARMONIZE = Parameter("harmonize", "Adds alto, tenor and bass to a melody", 0, whole=True, cc=102)
KEY = Parameter(
    "key",
    "The key of the melody to harmonise",
    0,
    high=len(KEY_NAMES),
    choices=("follow", *KEY_NAMES),
    spell=lambda text: "follow" if text.lower() == "follow" else usual_key_name(text),
)
AUTOPILOT = Parameter("autopilot", "A chorale without end plays the pad", 0, whole=True, cc=103)
ADVENTURE = Parameter("adventure", "How far the autopilot strays from the likeliest chords", 0.5, cc=104)

PARAMETERS = (
    *(MODE, SNAP, GLIDE, GAIN, TRANSPOSE),
    *(TEMPO, DIRECTION, TRANSPORT, GESTURE),
    *(HARMONIZE, KEY, AUTOPILOT, ADVENTURE),
)
SETTINGS = tuple(each for each in PARAMETERS if each.lasting)
SPARE_KNOBS = (SNAP, GLIDE, GAIN)  # What the knobs after a model's last axis control.


def setting_values(
    given: Mapping[str, float | str | None], usual_mode: str = "strike"
) -> dict[Parameter, float]:
    """A value for every setting: the given one, checked, or else its default."""
    by_name = {parameter.name: parameter for parameter in SETTINGS}
    values = {parameter: float(parameter.default) for parameter in SETTINGS}
    values[MODE] = MODE.from_choice(usual_mode)
    for name, value in given.items():
        if name not in by_name:
            raise UserError(f"there is no setting {name!r}; {suggest(name, by_name)}")
        if value is not None:
            values[by_name[name]] = by_name[name].read(value)
    return values
