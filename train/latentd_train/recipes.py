"""What is played for each bundled data set."""

import itertools
from typing import NamedTuple

import numpy as np

_C_MAJOR = (48, 50, 52, 53, 55, 57, 59)
_TRIAD_NAMES = ("C", "Dm", "Em", "F", "G", "Am", "Bdim")
_VELOCITIES = {"f": 108, "m": 78, "p": 50}


class Note(NamedTuple):
    key: int
    velocity: int
    down_s: float
    up_s: float


class Clip(NamedTuple):
    file_name: str
    notes: list[Note]


def chords(n_takes: int, seed: int) -> list[Clip]:
    """The Latent Chords recipe: C major's triads from C2 to C4, in Ableton's octaves, held for 3 s."""
    scale = [key + 12 * octave for octave in range(3) for key in _C_MAJOR]
    random = np.random.default_rng(seed)
    clips = []
    for take, degree, dynamic in itertools.product(range(n_takes), range(15), _VELOCITIES):
        # A hand strikes a chord's keys with one force and at one time, but only nearly.
        force, up_s = _VELOCITIES[dynamic] + random.normal(0, 4), 3 + random.normal(0, 0.03)
        notes = [
            Note(
                key,
                int(np.clip(round(force + random.normal(0, 3)), 1, 127)),
                abs(random.normal(0, 0.004)),
                up_s + random.normal(0, 0.008),
            )
            for key in scale[degree : degree + 5 : 2]
        ]
        clips.append(Clip(f"piano_{_TRIAD_NAMES[degree % 7]}{2 + degree // 7}_{dynamic}_{take}.wav", notes))
    return clips


RECIPES = {"chords": chords}
