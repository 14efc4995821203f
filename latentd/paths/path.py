"""A path: places on the pad, each with a length in beats."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

MAX_STEPS = 16_384
SHORTEST_BEATS = 1 / 128
LONGEST_BEATS = 4096
GESTURE_NAME, DRAWN_NAME = "gesture", "drawn"  # Of the paths that have no file


class Motion(IntEnum):
    STEP = 0  # Strikes there, and stays.
    GLIDE = 1  # Strikes there, and morphs towards the next place.
    DRAG = 2  # Goes there as a finger would, and so strikes only on entering a region.
    REST = 3


class Step(NamedTuple):
    beats: float
    motion: Motion
    place: tuple[float, ...] = ()  # The axes that it sets, from the first
    region: str = ""  # The name that it was given by, which it follows into another model


@dataclass(frozen=True, eq=False)
class PadPath:
    """Arrays, so that the audio process can take one over or finish one without a loop."""

    name: str
    starts: np.ndarray  # [step + 1] in beats
    motions: np.ndarray  # [step]
    places: np.ndarray  # [step, axis]; NaN leaves an axis as it is.
    regions: np.ndarray  # [step] into `names`
    names: tuple[str, ...] = ("",)
    tempo: float | None = None

    @classmethod
    def of(cls, name: str, steps: Sequence[Step], tempo: float | None = None) -> "PadPath":
        places = np.full((len(steps), max(2, *(len(step.place) for step in steps))), np.nan)
        for row, step in zip(places, steps, strict=True):
            row[: len(step.place)] = step.place
        names, regions = np.unique([step.region for step in steps], return_inverse=True)
        starts = np.cumsum([0.0, *(step.beats for step in steps)])
        motions = np.array([step.motion for step in steps], np.uint8)
        return cls(name, starts, motions, places, regions, tuple(names.tolist()), tempo)

    @property
    def beats(self) -> float:
        return float(self.starts[-1])

    def __len__(self) -> int:
        return len(self.motions)

    def __getitem__(self, index: int) -> Step:
        place = tuple(value for value in self.places[index].tolist() if value == value)
        beats = float(self.starts[index + 1] - self.starts[index])
        return Step(beats, Motion(self.motions[index]), place, self.names[self.regions[index]])
