"""Lays single notes out by their timbre, whatever their pitch."""

from collections.abc import Sequence

import numpy as np
import sklearn.decomposition

from latentd.model import shape
from latentd_train import layout
from latentd_train.analysis import Analysis
from latentd_train.pins import PLANE_SPAN, Pinned
from latentd_train.regions import name_the_rest

_N_DESCRIBED = 12  # Harmonics
_KNOTS = [4, 8, 14, 20, 28, 39, 50]
_TREND_SEMITONES = 9.0
_OWN_SHARE = 0.15  # Of the way to the next timbre, that the notes of one may stray
_MAX_COMPARED = 1024


def pin_by_timbre(
    clips: Sequence[Analysis],
    names: Sequence[str | None],
    words: Sequence[Sequence[str]],
    dims: int,
    seed: int,
    old_places: np.ndarray | None,
) -> Pinned:
    """Each timbre has one place. Around it, only what tells two takes of one note apart is spread out."""
    described, notes = np.array([_describe(clip) for clip in clips]), np.round([clip.note for clip in clips])
    trend = np.exp(-0.5 * np.square((notes[:, None] - notes[:_MAX_COMPARED]) / _TREND_SEMITONES)) + 1e-12
    timbres = described - trend @ described[:_MAX_COMPARED] / trend.sum(axis=1, keepdims=True)
    named = name_the_rest(timbres, names, words, seed)
    regions, labels = np.unique(named, return_inverse=True)

    goals = _means(_components(timbres, 2, seed), labels)
    if old_places is not None:
        goals = _means(old_places, labels[: len(old_places)], len(regions))
    centres = PLANE_SPAN * (layout.nearest_even_points(goals) - 0.5)
    apart = PLANE_SPAN / np.sqrt(max(len(regions), 2))
    _, takes = np.unique(np.c_[labels, notes], axis=0, return_inverse=True)
    own = _components(described - _means(described, takes)[takes], dims, seed)
    own /= np.abs(own).max() + 1e-6
    own[:, :2] = centres[labels] + _OWN_SHARE * apart * own[:, :2]
    return Pinned(own.astype(np.float32), named, 2 * _OWN_SHARE * apart)


def _describe(clip: Analysis) -> np.ndarray:
    """How strong its harmonics are, how it dies away, and its level."""
    power = 10 ** (clip.table[shape.HELD_ROWS] / 10)
    harmonics = (clip.numbers == np.arange(1, _N_DESCRIBED + 1)[:, None]) @ power[:, : len(clip.hz)].mean(0)
    return np.r_[harmonics**0.2, power[_KNOTS].sum(axis=1) ** 0.2, clip.level_db / 15]


def _means(rows: np.ndarray, labels: np.ndarray, count: int = 0) -> np.ndarray:
    sums = np.stack([np.bincount(labels, column, count) for column in rows.T], axis=1)
    return sums / np.maximum(np.bincount(labels, minlength=count), 1)[:, None]


def _components(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """[row, count] along the directions in which the rows differ most."""
    found = np.zeros((len(rows), count))
    if np.ptp(rows, axis=0).max() > 1e-6:
        some = min(count, len(rows))
        found[:, :some] = sklearn.decomposition.PCA(some, random_state=seed).fit_transform(rows)
    return found
