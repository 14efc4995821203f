"""Composes a chorale without end, and plays it: as places on the pad, or on a pitched model as notes."""

import itertools
from functools import lru_cache

import numpy as np

from latentd.chorale.live.composer import Composer, Frame
from latentd.engine.keyboard import Key
from latentd.engine.performer import Performer
from latentd.events import BEATS_PER_BAR
from latentd.model.pad import CENTRE, Pad
from latentd.parameters import ADVENTURE

STEPS_PER_BEAT = 4
_TEMPERATURES = (0.4, 1.5)  # From a plain hymn to wilder than Bach
_STEP_WEIGHTS = np.array([0.35, 0.25, 0.2, 0.2])  # What comes later in a beat is more often a passing note.
_ROOT_IN_BASS = 0.05
_PER_OCTAVE_AWAY = 0.02  # Too little to prefer a wrong chord
_CIRCLE_RADIUS = 0.35
_CHANNEL = -2  # No input has it, so no pedal or bend of the player's reaches its notes.
_VELOCITY = 0.65


class Autopilot:
    """It is a beat ahead, so that it judges a chord by all its notes, and composes one step at a time."""

    def __init__(self, composer: Composer, performer: Performer) -> None:
        self._composer, self._performer = composer, performer
        self._ahead: list[Frame] = []
        self._held: set[int] = set()
        self._fill(STEPS_PER_BEAT)
        self._beat = self._ahead

    def step(self, frame: int, in_beat: int, beat_in_bar: int | None) -> None:
        """Under another's clock, it repeats a beat until its bars begin with that clock's."""
        model = self._performer.model
        if in_beat == 0:
            self._fill(STEPS_PER_BEAT)
            self._beat = self._ahead
            if beat_in_bar in (None, (self._composer.position // STEPS_PER_BEAT - 1) % BEATS_PER_BAR):
                self._ahead = []
        pitches, struck = self._beat[in_beat]
        if model.card.pitched:
            self._sing(frame, set(pitches), set(itertools.compress(pitches, struck)))
        elif in_beat == 0:
            self.lift(frame)
            if any(any(each.struck) for each in self._beat):
                notes = np.array([each.pitches for each in self._beat])
                self._performer.step_to(frame, nearest_place(model.pad, notes))
        self._fill(in_beat + 1)

    def lift(self, frame: int) -> None:
        self._sing(frame, set(), set())

    def _sing(self, frame: int, notes: set[int], struck: set[int]) -> None:
        for note in self._held - notes:
            self._performer.lift_key(frame, Key(_CHANNEL, note))
        for note in struck | (notes - self._held):
            self._performer.play_key(frame, Key(_CHANNEL, note), _VELOCITY)
        self._held = notes

    def _fill(self, n_steps: int) -> None:
        low, high = _TEMPERATURES
        temperature = low + (high - low) * self._performer.settings[ADVENTURE.index]
        while len(self._ahead) < n_steps:
            self._ahead.append(self._composer.step(temperature))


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
