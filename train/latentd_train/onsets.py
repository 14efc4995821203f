"""Cuts a long recording where its sounds begin."""

import itertools

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

_WINDOW_S, _HOP_S = 0.032, 0.004
_LOOK_BACK_HOPS = 5
_RANGE_DB = 45.0  # Under the loudest moment. What is quieter starts nothing.
_LEAST_NOVELTY = 0.12  # The share of the spectrum that was not there just before
_POWER = 0.5  # Near to loudness, so that new treble counts against old bass.
_FLOOR_DB = 70.0  # Under the peak. Hiss below it is always new, and means nothing.
_SHORTEST_S = 0.08
_FRAMES_AT_ONCE = 4096


def slices(samples: np.ndarray, sample_rate: int) -> list[np.ndarray]:
    starts = find_onsets(samples, sample_rate)
    pieces = [samples[start:end] for start, end in itertools.pairwise([*starts, len(samples)])]
    return [piece for piece in pieces if len(piece) >= _SHORTEST_S / 2 * sample_rate]


def find_onsets(samples: np.ndarray, sample_rate: int) -> list[int]:
    """By what is new in the spectrum, so that a chord is found even if it is softer than the one before."""
    size, hop = round(_WINDOW_S * sample_rate), round(_HOP_S * sample_rate)
    lead = size + _LOOK_BACK_HOPS * hop
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (lead, size)), size)[::hop]
    window = np.hanning(size).astype(np.float32)
    floor = np.abs(samples).max() * size / 4 * 10 ** (-_FLOOR_DB / 20)
    rises, totals = [], []
    for first in range(0, len(frames) - _LOOK_BACK_HOPS, _FRAMES_AT_ONCE):
        sizes = np.abs(scipy.fft.rfft(frames[first:][: _FRAMES_AT_ONCE + _LOOK_BACK_HOPS] * window))
        sizes = np.maximum(sizes - floor, 0) ** _POWER
        # Beats and vibrato move energy only to the next bin.
        before = scipy.ndimage.maximum_filter1d(sizes[:-_LOOK_BACK_HOPS], 3, axis=1)
        rises.append(np.maximum(sizes[_LOOK_BACK_HOPS:] - before, 0).sum(axis=1))
        totals.append(sizes[_LOOK_BACK_HOPS:].sum(axis=1))
    rise, total = np.concatenate(rises), np.concatenate(totals)
    novelty = rise / (total + total.max() * 10 ** (-_POWER * _RANGE_DB / 20))
    usual = scipy.ndimage.median_filter(novelty, round(0.5 / _HOP_S))  # High in noise, where all is new.
    peaks, _ = scipy.signal.find_peaks(novelty - usual, _LEAST_NOVELTY, distance=_SHORTEST_S / _HOP_S)
    return [_sharpen(samples, sample_rate, peak * hop - size // 4) for peak in peaks.tolist()]


def _sharpen(samples: np.ndarray, sample_rate: int, near: int) -> int:
    """Just before the treble grows most, so that no attack is left in the slice before."""
    reach, span = round(0.02 * sample_rate), round(0.005 * sample_rate)
    first = max(near - reach - span, 0)
    energy = np.cumsum(
        np.square(np.diff(samples[first : near + reach + span], prepend=samples[first]), dtype=float)
    )
    if first == 0 or len(energy) <= 2 * span:
        return first
    windows = energy[span:] - energy[:-span] + 1e-4 * energy[-1] + 1e-20
    return first + span + int(np.argmax(windows[span:] / windows[:-span])) - sample_rate // 500
