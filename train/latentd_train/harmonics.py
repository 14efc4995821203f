"""Numbers the partials of a single note, and refers them and its noise to middle C.

Harmonic k has the same slot at every pitch and in every timbre, so that a morph slides each one's level.
"""

from typing import NamedTuple

import numpy as np

from latentd.model import shape
from latentd.model.pitch import Pitch, harmonic_ratios, hz_of
from latentd.parameters import MIDDLE_C
from latentd.synthesis.listener import band_moves

N_HARMONICS = 192  # The first slots of a pitched model
MIDDLE_C_HZ = float(hz_of(MIDDLE_C))
_MAX_OVERTONES = 24  # Partials that are no harmonics: a bar's, a bell's, a body's
_ALWAYS_KEPT = 4  # However quiet, so that the decoder learns their tuning
_SALIENCE = 2.0  # Over the power between harmonics
_FITTING_STEPS = 6
_VIBRATO = 0.02  # What lies this near to a harmonic belongs to it.


class Partials(NamedTuple):
    """Every field is [partial]."""

    hz: np.ndarray
    strength: np.ndarray  # Its rough squared amplitude
    spread_hz: np.ndarray  # How far vibrato or a second player takes it
    numbers: np.ndarray  # From 1 for a harmonic, and otherwise 0

    def strongest(self, count: int) -> "Partials":
        rank = np.where((self.numbers > 0) & (self.numbers <= _ALWAYS_KEPT), np.inf, self.strength)
        kept = np.sort(np.argsort(-rank)[:count])
        return Partials(*(field[kept] for field in self))


def number_partials(peaks: Partials, power: np.ndarray, bin_hz: float, pitch: Pitch) -> Partials:
    """The harmonics of `pitch` in a power spectrum, and those of its `peaks` that lie between them."""
    fundamental_hz = float(hz_of(pitch.note))
    comb_hz = fundamental_hz * harmonic_ratios(np.arange(1, N_HARMONICS + 1), pitch.stretch)
    reaches_hz = np.minimum(3 + _VIBRATO * comb_hz, fundamental_hz / 4)
    found = []
    for number, (hz, reach_hz) in enumerate(zip(comb_hz, reaches_hz, strict=True), 1):
        if hz + reach_hz > min(20_000, (len(power) - 1) * bin_hz):
            break
        bins = np.arange(round((hz - reach_hz) / bin_hz), round((hz + reach_hz) / bin_hz) + 1)
        between = power[bins - round(fundamental_hz / 2 / bin_hz)]
        top = power[bins].max()
        if top > max(_SALIENCE * between.max(), 10 ** (shape.FLOOR_DB / 10 - 1)) or number <= _ALWAYS_KEPT:
            own = np.maximum(power[bins] - max(between.mean(), top / 100), 0) + 1e-30
            middle = np.average(bins, weights=own)
            spread = np.sqrt(np.average((bins - middle) ** 2, weights=own))
            found.append((middle * bin_hz, top, spread * bin_hz, number))
    harmonics = np.reshape(found, (-1, 4)).T
    taken = harmonics[3].astype(int) - 1
    apart = (np.abs(peaks.hz[:, None] - comb_hz[taken]) > reaches_hz[taken] + 2).all(axis=1)
    overtones = Partials(*(field[apart] for field in peaks)).strongest(_MAX_OVERTONES)
    return Partials(*np.c_[harmonics, np.array(overtones)]).strongest(shape.N_PARTIALS)


def hz_at_middle_c(partials: Partials, pitch: Pitch) -> np.ndarray:
    """Harmonics are put exactly on their series, so that the note is in tune with itself."""
    series = harmonic_ratios(partials.numbers, pitch.stretch)
    return MIDDLE_C_HZ * np.where(partials.numbers > 0, series, partials.hz / hz_of(pitch.note))


def bands_at_middle_c(table: np.ndarray, pitch: Pitch) -> np.ndarray:
    """[row, band] that gives `table` back once the engine has moved its noise up to the note."""
    ratio = hz_of(pitch.note) / MIDDLE_C_HZ
    wanted, measured = (np.log(shape.BAND_CENTRES_HZ * each + shape.BAND_CORNER_HZ) for each in (ratio, 1))
    moved = np.stack([np.interp(wanted, measured, row) for row in table])
    # For a high note, one band at middle C becomes several, and has to suit them all.
    moves = np.asarray(band_moves(ratio))
    for _ in range(_FITTING_STEPS):
        heard_db = 20 * np.log10(10 ** (moved[shape.HELD_ROWS] / 20) @ moves + 1e-9)
        misses = np.maximum(table[shape.HELD_ROWS], shape.FLOOR_DB) - np.maximum(heard_db, shape.FLOOR_DB)
        moved[shape.HELD_ROWS] += np.clip(misses, -3, 3) @ moves.T / np.maximum(moves.sum(axis=1), 1)
    return moved
