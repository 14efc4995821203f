"""Gives every partial of a data set one of the model's slots, and lays the clips out as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latentd.model import shape
from latentd.model.shape import N_BANDS, N_PARTIALS, N_SLOTS
from latentd_train.analysis import Analysis
from latentd_train.harmonics import MIDDLE_C_HZ, N_HARMONICS

_CORNER_HZ = 600.0  # Slots are even in hertz below this and even in cents above it.
_SAME_PARTIAL = 0.0022  # On the warped axis: 1.6 Hz at 130 Hz, 6 Hz at 2 kHz.
_MAX_CENTS = 100.0


class Examples(NamedTuple):
    """What the VAE is trained on. The first axis is the clip."""

    features: np.ndarray
    level_db: np.ndarray
    hold_s: np.ndarray
    columns: np.ndarray  # [clip, N_PARTIALS + N_BANDS] slots, then bands; -1 where unused
    peaks_db: np.ndarray  # [clip, N_PARTIALS + N_BANDS]
    tables: np.ndarray  # [clip, N_ROWS, N_PARTIALS + N_BANDS]; float16 until taken, to halve their memory
    hz: np.ndarray  # [clip, N_PARTIALS]
    heard_db: np.ndarray  # [clip, time, mel band], if the analyses have it

    def take(self, clips: Any) -> "Examples":
        taken = Examples(*(array[clips] for array in self))
        return taken._replace(tables=taken.tables.astype(np.float32))


def choose_slots(clips: Sequence[Analysis]) -> np.ndarray:
    """[N_SLOTS] frequencies where the data has its partials, so that none straddles two slots."""
    n_harmonics, corner_hz = _axis_for(clips)
    places = np.log(np.concatenate([clip.hz[clip.numbers == 0] for clip in clips]) + corner_hz)
    peaks_db = np.concatenate([_peaks_db(clip.table)[: len(clip.hz)][clip.numbers == 0] for clip in clips])
    weights = np.maximum(peaks_db - shape.FLOOR_DB, 1) ** 3
    _, cell = np.unique(np.round(places / _SAME_PARTIAL * 4), return_inverse=True)
    mass = np.bincount(cell, weights)
    centres = np.bincount(cell, weights * places) / mass
    # Ward's method on a line: join the neighbours that lose least by it.
    while len(centres) > 1:
        gaps = np.diff(centres)
        costs = gaps**2 * mass[1:] * mass[:-1] / (mass[1:] + mass[:-1])
        if len(centres) <= N_SLOTS - n_harmonics or gaps.min() < _SAME_PARTIAL:
            costs = np.where(gaps < _SAME_PARTIAL, costs, np.inf)
        left = int(costs.argmin())
        if np.isinf(costs[left]):
            break
        centres[left] = np.average(centres[left : left + 2], weights=mass[left : left + 2])
        mass[left] += mass[left + 1]
        centres, mass = np.delete(centres, left + 1), np.delete(mass, left + 1)
    hz = np.r_[MIDDLE_C_HZ * np.arange(1, n_harmonics + 1), np.exp(centres) - corner_hz]
    return np.pad(hz, (0, N_SLOTS - len(hz)), constant_values=hz.max(initial=20_000)).astype(np.float32)


def make_examples(clips: Sequence[Analysis], slot_hz: np.ndarray) -> Examples:
    columns = np.full((len(clips), N_PARTIALS + N_BANDS), -1, np.int32)
    columns[:, N_PARTIALS:] = N_SLOTS + np.arange(N_BANDS)
    tables = np.zeros((len(clips), shape.N_ROWS, N_PARTIALS + N_BANDS), np.float16)
    peaks_db = np.full(columns.shape, shape.FLOOR_DB, np.float32)
    n_harmonics, corner_hz = _axis_for(clips)
    places = np.log(slot_hz[n_harmonics:].astype(np.float64) + corner_hz)
    borders = (places[1:] + places[:-1]) / 2
    for index, clip in enumerate(clips):
        nearest = n_harmonics + np.searchsorted(borders, np.log(clip.hz + corner_hz))
        slots, table = _fill_slots(clip, np.where(clip.numbers > 0, clip.numbers - 1, nearest), slot_hz)
        columns[index, : len(slots)] = slots
        tables[index, :, : len(slots)] = table
        tables[index, :, N_PARTIALS:] = clip.table[:, len(clip.hz) :]
        used = columns[index] >= 0
        peaks_db[index, used] = _peaks_db(tables[index][:, used].astype(np.float32))
    return Examples(
        features=np.stack([clip.features for clip in clips]),
        level_db=np.array([clip.level_db for clip in clips], np.float32),
        hold_s=np.array([clip.hold_s for clip in clips], np.float32),
        columns=columns,
        peaks_db=peaks_db,
        tables=tables,
        hz=slot_hz[columns[:, :N_PARTIALS]]
        * np.exp2(tables[:, shape.CENTS_ROW, :N_PARTIALS] / np.float32(1200)),
        heard_db=np.stack([clip.heard_db for clip in clips]),
    )


def _fill_slots(clip: Analysis, slots: np.ndarray, slot_hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Partials that share a slot pool their power, and the strongest gives the rest."""
    table = clip.table[:, : len(clip.hz)].copy()
    cents = 1200 * np.log2(clip.hz / slot_hz[slots])
    table[shape.CENTS_ROW] = np.where(clip.numbers > 0, cents, np.clip(cents, -_MAX_CENTS, _MAX_CENTS))
    order = np.argsort(-_peaks_db(table))
    used, strongest = np.unique(slots[order], return_index=True)
    pooled = table[:, order[strongest]]
    pooled[shape.HELD_ROWS] = 10 * np.log10(
        10 ** (table[shape.HELD_ROWS] / 10) @ (slots[:, None] == used) + 1e-20
    )
    return used, pooled


def _peaks_db(tables: np.ndarray) -> np.ndarray:
    """A column's mean power over the knots. They crowd at the attack, so this is close to its peak."""
    return 10 * np.log10(np.mean(10 ** (tables[..., shape.HELD_ROWS, :] / 10), axis=-2) + 1e-20) + 3


def _axis_for(clips: Sequence[Analysis]) -> tuple[int, float]:
    """How many slots are harmonics, and the corner for the rest. Those of notes are transposed far."""
    return (N_HARMONICS, 0.0) if any(clip.numbers.any() for clip in clips) else (0, _CORNER_HZ)
