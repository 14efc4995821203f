"""The rules of part-writing, as costs in nats that are taken off what the network thinks of a note.

Costs, and not bans, so that there is always an answer, even where the given voices break a rule.
"""

import itertools
from typing import NamedTuple

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.music.frames import BASS, MASKED, RANGES, REST
from latentd.chorale.network.features import HIGHEST, LOWEST

CANDIDATES = np.array([*range(LOWEST, HIGHEST + 1), REST])  # The pitch of each token but AGAIN
NEVER = 1e5
_PARALLEL = 2000.0
_WRONG_CHORD = 60.0
_CROSSING = 150.0
_CONTRARY_FIFTHS = 6.0
_GAP = 4.0  # For more than an octave between two of the upper voices
_LEAP = 4.0  # For more than an octave in one step
_CLASH = 30.0

CLASHES = np.isin(range(12), (1, 2, 6, 10, 11))  # By semitones: seconds, sevenths and the tritone
_SOUNDS = CANDIDATES >= 0
RANGE_COSTS = np.float32(NEVER) * ((CANDIDATES < RANGES[:, :1]) | (CANDIDATES > RANGES[:, 1:]))  # noqa: SIM300
REST_COSTS = NEVER * _SOUNDS
_PAIRS = list(itertools.combinations(range(len(VOICES)), 2))
_N_CHORDS = 1 << 12


Figures = dict[tuple[int, ...], float]  # Semitones above the bass, within the octave, and their cost


class Harmony:
    """What a chord must be, as a figured bass. `degrees` are voices' costs by semitones from the tonic."""

    def __init__(self, figures: Figures, degrees: dict[int, dict[int, float]] | None = None) -> None:
        # [voices still to come, intervals so far as bits] the cheapest chord that can yet be reached
        self.chord_costs = np.full((len(VOICES), _N_CHORDS), _WRONG_CHORD, np.float32)
        for intervals, cost in figures.items():
            self.chord_costs[0, sum(1 << interval for interval in {0, *intervals})] = cost
        for left in range(1, len(VOICES)):
            added = np.arange(_N_CHORDS) | 1 << np.arange(12)[:, None]
            self.chord_costs[left] = self.chord_costs[left - 1, added].min(axis=0)
        self._by_degree = np.zeros((len(VOICES), 12), np.float32)
        for voice, costs in (degrees or {}).items():
            self._by_degree[voice] = [costs.get(degree, _WRONG_CHORD) for degree in range(12)]
        # [tonic, voice, CANDIDATES]
        self.place_costs = RANGE_COSTS + np.stack(
            [self._by_degree[:, (CANDIDATES - tonic) % 12] for tonic in range(12)]
        )

    def fits(self, tonic: int, given: np.ndarray) -> bool:
        """Whether the MASKED voices of a chord can make it this harmony."""
        basses = np.arange(12) if given[BASS] < 0 else given[BASS, None]
        sung = np.bitwise_or.reduce(_BITS[basses[:, None], given], axis=1) | 1
        costs = self.chord_costs[np.count_nonzero(given[:BASS] == MASKED), sung]
        return bool((costs + self._by_degree[BASS, (basses - tonic) % 12]).min() < _WRONG_CHORD)


# The costs below are looked up, since a live chord has a fraction of a millisecond. Each takes [rows, 4]
# pitches, in which the voice itself and those still to come are MASKED, and gives [rows, CANDIDATES].


def harmony_costs(harmony: Harmony, voice: int, chord: np.ndarray, n_left: int) -> np.ndarray:
    """Nothing can be said of a soprano that is chosen before the bass."""
    costs, bass = harmony.chord_costs[n_left], chord[:, BASS]
    if voice == BASS:
        return costs.take(np.bitwise_or.reduce(_BITS_OVER_CANDIDATES[chord], axis=1) | 1)
    sung = np.bitwise_or.reduce(_BITS[bass[:, None], chord], axis=1, keepdims=True)
    return costs.take(sung | _BITS_OF_CANDIDATES[bass])


def clash_costs(pitch_classes: list[int]) -> np.ndarray:
    """[CANDIDATES] for adding a discord to a chord that somebody else plays."""
    clashes = CLASHES[(np.arange(12) - np.array(pitch_classes)[:, None]) % 12].any(axis=0)
    clashes[pitch_classes] = False
    return _CLASH * clashes[CANDIDATES % 12]


def spacing_costs(voice: int, chord: np.ndarray) -> np.ndarray:
    return np.add.reduce(_SPACING[voice][_EACH_VOICE, chord], axis=1)


def motion_costs(voice: int, before: np.ndarray, chord: np.ndarray) -> np.ndarray:
    start = before[:, voice, None]
    repeats = _REPEATS[_PERFECT[start, before], chord]
    return np.add.reduce(repeats * _TOGETHER[_WAYS[before, chord], start], axis=1) + _LEAPS[start[:, 0]]


def _spacing_table() -> np.ndarray:
    """[voice, other voice, its pitch, candidate]"""
    table = np.zeros((len(VOICES), len(VOICES), *_STEPS.shape), np.float32)
    for voice, other in itertools.permutations(range(len(VOICES)), 2):
        apart = _STEPS * np.sign(other - voice)
        neighbours = abs(voice - other) == 1 and BASS not in (voice, other)
        # Room is left for the voices between, which are chosen later.
        crossing = _CROSSING * (apart < 0) + _WRONG_CHORD * (apart < 3 * (abs(voice - other) - 1))
        table[voice, other] = _BOTH_SOUND * (crossing + _GAP * (neighbours & (apart > 12)))
    return table


def _perfect(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """1 for an octave or a unison, 2 for a fifth, and otherwise 0."""
    semitones = np.abs(one - other) % 12
    return ((semitones == 0) + 2 * (semitones == 7)) * ((one >= 0) & (other >= 0))


_PITCHES = np.array([*range(128), MASKED, REST])[:, None]  # So that both are their own index
_EACH_VOICE = np.arange(len(VOICES))
_BOTH_SOUND = _SOUNDS & (_PITCHES >= 0)
_STEPS = (CANDIDATES - _PITCHES) * _BOTH_SOUND
_BITS = ((_PITCHES >= 0) & (_PITCHES.T >= 0)) << (_PITCHES.T - _PITCHES) % 12  # [bass, pitch]
_BITS_OF_CANDIDATES, _BITS_OVER_CANDIDATES = _BITS[:, CANDIDATES], _BITS[CANDIDATES].T.copy()
_SPACING = _spacing_table()
_PERFECT = _perfect(_PITCHES, _PITCHES.T)
_REPEATS = np.array([(_PERFECT[:, CANDIDATES] == kind) & (kind > 0) for kind in range(3)], np.float32)
_WAYS = np.sign(_PITCHES.T - _PITCHES)
# [the other voice's way: 0, 1 or -1; this voice's pitch; candidate]
_TOGETHER = np.array([0, _PARALLEL, _CONTRARY_FIFTHS], np.float32)[
    np.array([0, 1, -1])[:, None, None] * np.sign(_STEPS)
]
_LEAPS = np.float32(_LEAP) * (np.abs(_STEPS) > 12)


class Parallel(NamedTuple):
    frame: int
    voices: tuple[int, int]
    interval: str


def find_parallels(pitches: np.ndarray) -> list[Parallel]:
    """Fifths and octaves, compound ones and unisons too, with both voices moving the same way."""
    found, steps = [], np.diff(pitches, axis=0)
    for high, low in _PAIRS:
        kinds = _perfect(pitches[:, high], pitches[:, low])
        parallel = (kinds[1:] > 0) & (kinds[1:] == kinds[:-1]) & (steps[:, high] * steps[:, low] > 0)
        found += [
            Parallel(frame, (high, low), "fifths" if kinds[frame] == 2 else "octaves")
            for frame in (1 + np.flatnonzero(parallel)).tolist()
        ]
    return sorted(found)
