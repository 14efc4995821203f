"""Attention with nothing to learn: finds the earlier passage that is most like the last few chords.

What came next there is offered to the network, which learns how far to trust it.
"""

from typing import NamedTuple

import numpy as np

LEVELS = 12
_REACH_CHORDS = 160
_MEMORY = 0.7


class Echo(NamedTuple):
    past: np.ndarray  # [rows, 5, chords] newest first: four pitch tokens, and the wait before them
    likeness: np.ndarray  # [rows, chords] of the present to the music 1, 2, ... chords ago

    @classmethod
    def empty(cls) -> "Echo":
        return cls(np.full((1, 5, _REACH_CHORDS), -1, np.int8), np.zeros((1, _REACH_CHORDS), np.float32))

    def after(self, chord: np.ndarray, wait: np.ndarray) -> "Echo":
        newest = np.concatenate([chord, wait[:, None]], axis=1).astype(np.int8)[..., None]
        shared = (self.past == newest).sum(axis=1, dtype=np.float32) / 5
        likeness = _MEMORY * self.likeness + (1 - _MEMORY) * np.square(shared)
        return Echo(np.concatenate([newest, self.past[..., :-1]], axis=2), likeness)

    def offer(self) -> np.ndarray:
        """[rows, 6] the chord, the wait before it, and how good the match is, below LEVELS."""
        rows, lag = np.arange(len(self.past)), self.likeness.argmax(axis=1)
        offer = np.empty((len(rows), 6), int)
        offer[:, :5] = np.maximum(self.past[rows, :, lag], 0)
        offer[:, 5] = np.minimum(self.likeness[rows, lag] * LEVELS, LEVELS - 1)
        return offer
