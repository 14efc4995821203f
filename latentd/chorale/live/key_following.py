"""Which key a melody is in so far: a hidden Markov model's filter, over the moves from note to note."""

from typing import NamedTuple

import numpy as np

from latentd.chorale.music.key_finding import FIRST_DEGREES, PROFILES, in_every_key
from latentd.chorale.music.keys import Key

# [mode, from, to] how often the sopranos of the training split move between degrees, in semitones.
_MOVES = np.array(
    [
        [
            [298, 0, 363, 0, 57, 27, 0, 104, 0, 44, 9, 291],
            [0, 2, 15, 0, 0, 0, 0, 0, 0, 0, 0, 0],
            [454, 11, 193, 0, 507, 27, 0, 61, 0, 13, 4, 15],
            [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
            [109, 3, 571, 0, 162, 387, 40, 38, 0, 44, 0, 8],
            [3, 0, 45, 0, 488, 48, 0, 224, 0, 5, 0, 0],
            [0, 0, 0, 0, 0, 0, 2, 70, 2, 0, 0, 0],
            [132, 0, 66, 0, 88, 305, 30, 303, 0, 259, 2, 7],
            [0, 0, 0, 0, 0, 0, 0, 0, 1, 6, 0, 0],
            [12, 0, 28, 0, 16, 19, 2, 315, 4, 105, 18, 178],
            [0, 0, 0, 0, 0, 0, 0, 2, 0, 31, 0, 0],
            [245, 1, 4, 0, 15, 0, 0, 46, 0, 188, 0, 49],
        ],
        [
            [247, 1, 369, 75, 0, 42, 0, 94, 11, 1, 224, 95],
            [3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
            [528, 0, 121, 446, 7, 13, 0, 59, 1, 2, 13, 23],
            [39, 2, 629, 180, 1, 327, 0, 59, 8, 0, 25, 0],
            [0, 0, 0, 0, 0, 13, 0, 1, 0, 0, 0, 0],
            [39, 0, 42, 424, 7, 120, 0, 272, 9, 0, 27, 4],
            [0, 0, 0, 0, 0, 0, 0, 23, 0, 0, 0, 0],
            [115, 0, 37, 76, 0, 395, 23, 279, 134, 75, 62, 2],
            [4, 0, 3, 0, 0, 19, 0, 202, 14, 0, 57, 0],
            [2, 0, 0, 0, 0, 0, 1, 67, 0, 9, 79, 12],
            [135, 0, 5, 58, 0, 15, 0, 74, 122, 80, 72, 1],
            [110, 0, 4, 2, 0, 0, 0, 15, 0, 3, 2, 6],
        ],
    ]
)
# Other tunes leap more than hymns, so each row gets further moves: mostly by step or within the tonic chord.
_FURTHER_MOVES, _STEP_ODDS, _TRIAD_ODDS = 200, 3, 2
_CHANGE_CHANCE = 0.003  # From one note to the next
_CHANGE_CHANCE_AFTER_A_PAUSE = 0.5
_CHANGE_ODDS = 1.5  # Less evidence than this leaves the key as it is.
# Players favour major keys with few accidentals.
_USUAL_KEYS = np.array([0.65 ** abs(key.sharps) * (1 - key.minor / 2) for key in map(Key.at, range(24))])
_USUAL_KEYS /= _USUAL_KEYS.sum()


def _further_moves() -> np.ndarray:
    semitones = np.abs((np.arange(12) - np.arange(12)[:, None] + 6) % 12 - 6)
    triads = np.array([np.isin(range(12), (0, third, 7)) for third in (4, 3)])
    odds = PROFILES[:, None] * np.where(np.isin(semitones, (1, 2)), _STEP_ODDS, 1)
    odds *= np.where(triads[:, None] & triads[..., None] & (semitones > 0), _TRIAD_ODDS, 1)
    return _FURTHER_MOVES * odds / odds.sum(axis=-1, keepdims=True)


_MOVE_CHANCES, _FIRST_CHANCES = in_every_key(_MOVES + _further_moves()), in_every_key(FIRST_DEGREES)


class KeyBelief(NamedTuple):
    chances: np.ndarray = _USUAL_KEYS  # By Key.number
    key: Key = Key()
    last_note: int | None = None  # None at the start of a tune

    def after(self, note: int) -> "KeyBelief":
        if self.last_note is None:
            odds, margin = self.chances * _FIRST_CHANCES[:, note % 12], 1.0
        else:
            odds, margin = self.chances * _MOVE_CHANCES[:, self.last_note % 12, note % 12], _CHANGE_ODDS
        key = Key.at(odds.argmax()) if odds.max() > margin * odds[self.key.number] else self.key
        return KeyBelief(_doubted(odds / odds.sum(), _CHANGE_CHANCE), key, note)

    def after_a_pause(self) -> "KeyBelief":
        return KeyBelief(_doubted(self.chances, _CHANGE_CHANCE_AFTER_A_PAUSE), self.key)


def _doubted(chances: np.ndarray, change_chance: float) -> np.ndarray:
    return (1 - change_chance) * chances + change_chance * _USUAL_KEYS
