"""Measures how strong each partial and noise band is at given times.

A window short enough to show an attack cannot separate a chord's partials. So each power spectrum is
explained as a sum of known shapes, one for each partial and band, starting from what the next longer
window found. Energy that several partials could own is shared out and never counted twice.
"""

from functools import lru_cache

import numpy as np
import scipy.fft
import scipy.sparse

from latentd.model.features import hann_power
from latentd.model.shape import N_BANDS, band_spectra
from latentd_train.harmonics import Partials

# A short window says little about who owns what, so it may move less from the longer one's answer.
_WINDOWS_S = (0.128, 0.064, 0.032, 0.016, 0.008)
_ITERATIONS = (12, 8, 4, 2, 1)
_LOBE_BINS = 12  # To each side. Beyond this a Hann window leaks less than -74 dB.
_WAVERING_BINS = 0.13
_TAIL = 8  # Degrees of freedom of the Student's t that such a partial looks like
_FLOOR = 1e-11


def track_power(
    sound: np.ndarray,
    sample_rate: int,
    partials: Partials,
    times_s: np.ndarray,
    longest_window_s: np.ndarray,
) -> np.ndarray:
    """[time, partial + band] squared amplitudes."""
    power = np.empty((len(times_s), len(partials.hz) + N_BANDS), np.float32)
    power[:] = np.r_[partials.strength, np.full(N_BANDS, 1e-5)]
    padding = round(_WINDOWS_S[0] * sample_rate)
    padded = np.pad(sound, (padding, padding + max(0, round(times_s.max() * sample_rate) - len(sound))))
    for window_s, n_iterations in zip(_WINDOWS_S, _ITERATIONS, strict=True):
        chosen = np.flatnonzero(longest_window_s < 2 * window_s if window_s < _WINDOWS_S[0] else times_s >= 0)
        if not len(chosen):
            break
        size = 2 * round(window_s * sample_rate / 2)
        window = np.hanning(size + 1)[:-1].astype(np.float32)
        starts = padding + np.round(times_s[chosen] * sample_rate).astype(int) - size // 2
        frames = padded[starts[:, None] + np.arange(size)] * window
        observed = np.abs(scipy.fft.rfft(frames) * (4 / size)).T ** 2
        centres, spreads = (hz * size / sample_rate for hz in (partials.hz, partials.spread_hz))
        shapes = scipy.sparse.hstack(
            [_partial_shapes(centres, spreads, size), _band_shapes(size, sample_rate)]
        )
        power[chosen] = _explain(observed, shapes.tocsr(), power[chosen].T, n_iterations).T
    return power


def _explain(
    observed: np.ndarray, shapes: scipy.sparse.csr_array, power: np.ndarray, n_iterations: int
) -> np.ndarray:
    """Non-negative factorisation with fixed shapes, by multiplicative updates."""
    transposed = shapes.T.tocsr()
    for _ in range(n_iterations):
        model = shapes @ power + _FLOOR
        # Quiet bins count nearly as much as loud ones, as they do for the ear.
        weight = model ** np.float32(-0.5)
        power = power * (transposed @ (observed / model * weight)) / (transposed @ weight + 1e-20)
        power = np.maximum(power, 1e-14)
    # A last step with even weights makes the parts add up to the energy that was there.
    share = transposed @ (observed / (shapes @ power + _FLOOR))
    return power * share / (transposed.sum(axis=1)[:, None] + 1e-20)


def _partial_shapes(centres: np.ndarray, spreads: np.ndarray, size: int) -> scipy.sparse.coo_array:
    bins = np.round(centres).astype(int)[:, None] + np.arange(-_LOBE_BINS, _LOBE_BINS + 1)
    inside = (bins >= 0) & (bins <= size // 2)
    columns = np.broadcast_to(np.arange(len(centres))[:, None], bins.shape)
    lobes = hann_power(bins - centres[:, None]) + hann_power(bins + centres[:, None])
    # A partial that wavers is wider than its window makes it, and now and then much wider.
    wavers = spreads > _WAVERING_BINS
    squares, variances = np.square(bins - centres[:, None])[wavers], spreads[wavers, None] ** 2 + 1 / 3
    bells = (1 + squares / variances / _TAIL) ** -(_TAIL / 2 + 0.5)
    lobes[wavers] = bells * lobes[wavers].sum(axis=1, keepdims=True) / bells.sum(axis=1, keepdims=True)
    entries = lobes[inside].astype(np.float32), (bins[inside], columns[inside])
    return scipy.sparse.coo_array(entries, (size // 2 + 1, len(centres)))


@lru_cache(maxsize=32)
def _band_shapes(size: int, sample_rate: int) -> scipy.sparse.coo_array:
    fine = 16
    spectra = band_spectra(
        np.arange(max(size // 2, 20_000 * size // sample_rate) * fine + 1) * sample_rate / size / fine
    )
    spectra /= spectra.sum(axis=1, keepdims=True)
    lobe = hann_power(np.arange(-3 * fine, 3 * fine + 1) / fine)
    heard = spectra[:, : size // 2 * fine + 1]
    smeared = np.stack([np.convolve(band, lobe, "same")[::fine] for band in heard], axis=1)
    # A band that lies mostly past Nyquist cannot be measured.
    return scipy.sparse.coo_array((smeared * (heard.sum(axis=1) > 0.3)).astype(np.float32))
