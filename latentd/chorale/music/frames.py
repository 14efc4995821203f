"""A chorale as the networks see it: four voices on a grid of 16th notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.music.keys import Key

SOPRANO, ALTO, TENOR, BASS = range(4)
RANGES = np.array([(60, 81), (53, 74), (48, 69), (36, 62)])  # MIDI notes, both ends included
REST, MASKED = -1, -2  # In place of a pitch. A masked note is one that is still to be written.
QUARTER = 4  # Frames


def octaves_into(pitches: np.ndarray | int, low: int, high: int) -> np.ndarray:
    """The semitones, in as few whole octaves as will do, that bring each pitch between `low` and `high`."""
    return 12 * (np.maximum(low - pitches + 11, 0) // 12 - np.maximum(pitches - high + 11, 0) // 12)


class Metre(NamedTuple):
    beats: int = 4
    unit: int = 4

    @property
    def bar_frames(self) -> int:
        return max(4 * QUARTER * self.beats // self.unit, 1)

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}"


class Section(NamedTuple):
    """Bars of one metre, from `frame`, which is `position` frames into its bar."""

    frame: int = 0
    metre: Metre = Metre()
    position: int = 0


@dataclass(frozen=True, eq=False)
class Chorale:
    pitches: np.ndarray  # [frames, 4] MIDI notes, REST or MASKED
    struck: np.ndarray  # [frames, 4] whether a note starts here
    fermatas: np.ndarray  # [frames]
    key: Key | None = None
    sections: tuple[Section, ...] = (Section(),)

    def __len__(self) -> int:
        return len(self.pitches)

    def transposed(self, semitones: int) -> "Chorale":
        pitches = np.where(self.pitches < 0, self.pitches, self.pitches + semitones)
        return replace(self, pitches=pitches, key=self.key and self.key.moved(semitones))

    def masked(self, voices: Sequence[int]) -> "Chorale":
        hidden = np.isin(range(len(VOICES)), voices)
        return replace(self, pitches=np.where(hidden, MASKED, self.pitches), struck=self.struck & ~hidden)

    def bar_grid(self) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, its position in the bar and that bar's length."""
        positions, lengths = np.zeros((2, len(self)), int)
        for frame, metre, position in self.sections:
            lengths[frame:] = metre.bar_frames
            positions[frame:] = (position + np.arange(len(self) - frame)) % metre.bar_frames
        return positions, lengths

    def changes(self) -> np.ndarray:
        """[frames, 4] whether a note or a rest starts here."""
        return self.struck | (np.diff(self.pitches, axis=0, prepend=REST) != 0)
