"""Turns chorales into the steps that the default network learns from."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentd.chorale.music.frames import Chorale
from latentd.chorale.network import features
from latentd.chorale.network.echo import Echo
from latentd.chorale.network.features import AGAIN, MAX_SHIFT, MAX_WAIT, SILENT

# How often each cue is withheld, so that one network serves with and without it.
_HIDDEN = ((features.BEAT, 0.12), (features.KEY, 0.15), (features.PHRASE, 0.35), (features.AHEAD, 0.45))


class Steps(NamedTuple):
    """One row for each chord, and a last one that only says how long the final chord is."""

    first: np.ndarray  # Whether a piece starts here
    heard: np.ndarray  # [STEP_SIZES] the chord before
    offer: np.ndarray  # [6] the echo's
    moment: np.ndarray  # [MOMENT_SIZES]
    tonic: np.ndarray
    voices: np.ndarray  # [4, VOICE_SIZES]
    wait: np.ndarray  # The answer in frames; 0 where there is none to give
    tokens: np.ndarray  # [4] the answers in ORDER; -1 where there are none


class Example:
    """A chorale's chords, from which steps are made in any key."""

    def __init__(self, chorale: Chorale) -> None:
        self._chorale = chorale
        edges = np.union1d(np.flatnonzero(chorale.changes().any(axis=1)), [0, len(chorale)])
        self._frames = np.concatenate([np.arange(*span, MAX_WAIT) for span in pairwise(edges)])
        self._waits = np.diff(self._frames, prepend=0, append=len(chorale))
        echo = Echo.empty()
        offers = [echo.offer()]
        for chord, wait in zip(features.to_tokens(chorale.pitches[self._frames]), self._waits, strict=False):
            echo = echo.after(chord[None], wait[None])
            offers.append(echo.offer())
        self._offers = np.concatenate(offers)

    def as_written(self) -> Steps:
        """With nothing told of the notes to come."""
        return self.steps(features.cues_of(self._chorale, look_ahead=False))

    def varied(self, random: np.random.Generator) -> Steps:
        """In any key, with some cues withheld. A chorale with no key is bare notes, and gets no cues."""
        notes = self._chorale.pitches[self._chorale.pitches >= 0]
        lowest, highest = features.LOWEST - notes.min(), features.HIGHEST - notes.max()
        shift = int(random.integers(max(lowest, -MAX_SHIFT), min(highest, MAX_SHIFT) + 1))
        annotated = self._chorale.key is not None
        cues = features.cues_of(self._chorale.transposed(shift), look_ahead=annotated)
        cues[:, features.SHIFT] += shift  # Told, so that transposing does not blur the voices' ranges.
        for column, share in _HIDDEN if annotated else ():
            cues[:, column] *= random.random() >= share
        return self.steps(cues, shift)

    def steps(self, cues: np.ndarray, shift: int = 0) -> Steps:
        chords = features.to_tokens(self._chorale.transposed(shift).pitches[self._frames])
        silence = np.full((1, 4), SILENT)
        before = np.concatenate([silence, chords])
        tokens = np.where(self._chorale.struck[self._frames] & (chords == before[:-1]), AGAIN, chords)
        offers = self._offers.copy()
        offers[1:, :4] += shift * (offers[1:, :4] != SILENT)
        moments = np.column_stack([cues[np.append(self._frames, -1)], self._waits])
        heard = np.column_stack([features.chord_inputs(before[:-1], tokens), moments[:-1]])
        opening = np.column_stack([features.chord_inputs(silence, silence), moments[:1]])
        padded = np.concatenate([tokens, silence])
        return Steps(
            first=np.arange(len(before)) == 0,
            heard=np.concatenate([opening, heard]),
            offer=offers,
            moment=moments,
            tonic=features.tonic_token(moments),
            voices=np.stack([features.voice_inputs(before, padded, slot, offers) for slot in range(4)], 1),
            wait=self._waits,
            tokens=np.concatenate([tokens[:, features.ORDER], np.full((1, 4), -1)]),
        )
