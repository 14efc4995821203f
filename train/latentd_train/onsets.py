"""Cuts a long recording where its sounds begin."""

import itertools

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
import soxr

_WINDOW_S, _HOP_S = 0.032, 0.004
_LOOK_BACK_HOPS = 5
_RANGE_DB = 45.0  # Under the loudest moment. What is quieter starts nothing.
_LEAST_NOVELTY = 0.12  # The share of the spectrum that was not there just before
_POWER = 0.5  # Near to loudness, so that new treble counts against old bass.
_FLOOR_DB = 70.0  # Under the peak. Hiss below it is always new, and means nothing.
_SHORTEST_S = 0.08
_FRAMES_AT_ONCE = 4096

# A long window, which tells a chord's partials from those of the one that still rings
_SOFT_RATE, _SOFT_SIZE, _SOFT_HOP = 8000, 1024, 160
_PAST_HOPS, _FUTURE_HOPS = 8, 12
_LEAST_SOFT_NOVELTY = 0.05
_SOFT_APART_S = 0.3
_SAME_ONSET_S = 0.25


def slices(samples: np.ndarray, sample_rate: int) -> list[np.ndarray]:
    starts = find_onsets(samples, sample_rate)
    pieces = [samples[start:end] for start, end in itertools.pairwise([*starts, len(samples)])]
    return [piece for piece in pieces if len(piece) >= _SHORTEST_S / 2 * sample_rate]


def find_onsets(samples: np.ndarray, sample_rate: int) -> list[int]:
    """By what is new in the spectrum, so that a chord is found even if it is softer than the one before."""
    struck, reach = np.array(_struck_onsets(samples, sample_rate), int), _SAME_ONSET_S * sample_rate
    soft = [at for at in _soft_onsets(samples, sample_rate) if not (np.abs(struck - at) < reach).any()]
    return sorted([*struck.tolist(), *soft])


def _struck_onsets(samples: np.ndarray, sample_rate: int) -> list[int]:
    """Where the spectrum changes within milliseconds."""
    size, hop = round(_WINDOW_S * sample_rate), round(_HOP_S * sample_rate)
    lead = size + _LOOK_BACK_HOPS * hop
    frames, peak = _frames(samples, lead, size, hop), np.abs(samples).max()
    rises, totals = [], []
    for first in range(0, len(frames) - _LOOK_BACK_HOPS, _FRAMES_AT_ONCE):
        sizes = _sizes(frames[first:][: _FRAMES_AT_ONCE + _LOOK_BACK_HOPS], peak)
        # Beats and vibrato move energy only to the next bin.
        before = scipy.ndimage.maximum_filter1d(sizes[:-_LOOK_BACK_HOPS], 3, axis=1)
        rises.append(np.maximum(sizes[_LOOK_BACK_HOPS:] - before, 0).sum(axis=1))
        totals.append(sizes[_LOOK_BACK_HOPS:].sum(axis=1))
    novelty = _novelty(np.concatenate(rises), np.concatenate(totals))
    usual = scipy.ndimage.median_filter(novelty, round(0.5 / _HOP_S))  # High in noise, where all is new.
    peaks, _ = scipy.signal.find_peaks(novelty - usual, _LEAST_NOVELTY, distance=_SHORTEST_S / _HOP_S)
    return [_sharpen(samples, sample_rate, peak * hop - size // 4) for peak in peaks.tolist()]


def _soft_onsets(samples: np.ndarray, sample_rate: int) -> list[int]:
    """Where partials begin that last: a bowed or sung note, or a quiet chord under a loud one."""
    low = soxr.resample(samples, sample_rate, _SOFT_RATE)
    sizes = _sizes(_frames(low, _SOFT_SIZE // 2, _SOFT_SIZE, _SOFT_HOP), np.abs(samples).max())
    gap = _SOFT_SIZE // 2 // _SOFT_HOP  # Nearer windows reach across the moment.
    padded = np.pad(sizes, ((gap, gap), (0, 0)))
    past = scipy.ndimage.maximum_filter(padded, (_PAST_HOPS, 3), origin=((_PAST_HOPS - 1) // 2, 0))[
        : -2 * gap
    ]
    future = scipy.ndimage.uniform_filter1d(padded, _FUTURE_HOPS, 0, origin=-_FUTURE_HOPS // 2)[2 * gap :]
    # Against what sounded before too, or a damper's thud would be a sound of its own.
    novelty = _novelty(np.maximum(future - past, 0).sum(axis=1), np.maximum(future, past).sum(axis=1))
    peaks, _ = scipy.signal.find_peaks(
        np.r_[0, novelty[: -2 * gap - _FUTURE_HOPS]],  # A recording that is cut off ends in a click.
        _LEAST_SOFT_NOVELTY,
        prominence=0.7 * _LEAST_SOFT_NOVELTY,
        distance=_SOFT_APART_S * _SOFT_RATE / _SOFT_HOP,
    )
    return [(peak - 1) * _SOFT_HOP * sample_rate // _SOFT_RATE for peak in peaks.tolist()]


def _frames(samples: np.ndarray, lead: int, size: int, hop: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(np.pad(samples, (lead, size)), size)[::hop]


def _sizes(frames: np.ndarray, peak: float) -> np.ndarray:
    """[frame, bin] over the floor of a recording with this `peak`."""
    size = frames.shape[1]
    sizes = np.abs(scipy.fft.rfft(frames * np.hanning(size).astype(np.float32)))
    return np.maximum(sizes - peak * size / 4 * 10 ** (-_FLOOR_DB / 20), 0) ** _POWER


def _novelty(rise: np.ndarray, total: np.ndarray) -> np.ndarray:
    return rise / (total + total.max() * 10 ** (-_POWER * _RANGE_DB / 20) + 1e-20)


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
