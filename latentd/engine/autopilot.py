"""Composes a chorale without end, and finds the place on the pad for each of its beats."""

from functools import lru_cache

import numpy as np

from latentd.chorale.composer import Composer, Frame
from latentd.model.pad import CENTRE, Pad

STEPS_PER_BEAT = 4
_TEMPERATURES = (0.4, 1.5)  # From a plain hymn to wilder than Bach
_STEP_WEIGHTS = np.array([0.35, 0.25, 0.2, 0.2])  # What comes later in a beat is more often a passing note.
_ROOT_IN_BASS = 0.05
_PER_OCTAVE_AWAY = 0.02  # Too little to prefer a wrong chord
_CIRCLE_RADIUS = 0.35


class Autopilot:
    """It is a beat ahead, so that it judges a chord by all its notes, and composes one step at a time."""

    def __init__(self, composer: Composer) -> None:
        self._composer = composer
        self._ahead: list[Frame] = []
        self._fill(STEPS_PER_BEAT, 0.5)

    def step(self, in_beat: int, pad: Pad, adventure: float) -> tuple[float, float] | None:
        """Where to strike, if a beat begins on which any voice moves."""
        place = None
        if in_beat == 0:
            self._fill(STEPS_PER_BEAT, adventure)
            notes, struck = map(np.array, zip(*self._ahead, strict=True))
            place = nearest_place(pad, notes) if struck.any() else None
            self._ahead.clear()
        self._fill(in_beat + 1, adventure)
        return place

    def _fill(self, n_steps: int, adventure: float) -> None:
        low, high = _TEMPERATURES
        while len(self._ahead) < n_steps:
            self._ahead.append(self._composer.step(low + (high - low) * adventure))


def nearest_place(pad: Pad, notes: np.ndarray) -> tuple[float, float]:
    """`notes` is [step, voice] of one beat, with the bass last."""
    shares = np.bincount(notes.ravel() % 12, _STEP_WEIGHTS.repeat(notes.shape[1]), 12)
    bass = notes[0, -1] % 12
    templates, lowest_keys = chord_table(pad)
    if not templates.any():  # With no chords to go by, the pad is a circle of fifths.
        angle = 2 * np.pi * 7 * bass / 12
        return CENTRE + _CIRCLE_RADIUS * np.sin(angle), CENTRE + _CIRCLE_RADIUS * np.cos(angle)
    fits = templates @ shares / np.linalg.norm(shares) + _ROOT_IN_BASS * (lowest_keys % 12 == bass)
    fits -= _PER_OCTAVE_AWAY * np.abs(lowest_keys + 4 - notes.mean()) / 12
    return pad.centre_of(int(fits.argmax()))


@lru_cache(maxsize=4)
def chord_table(pad: Pad) -> tuple[np.ndarray, np.ndarray]:
    """[region, pitch class] of length 1, or 0 where a region is no chord; and each region's root."""
    templates = np.zeros((len(pad.regions), 12))
    for template, keys in zip(templates, pad.region_keys, strict=True):
        template[np.array(keys) % 12] = (len(keys) > 1) / len(keys) ** 0.5
    return templates, np.array([keys[0] for keys in pad.region_keys])
