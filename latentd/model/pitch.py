"""The pitch of a single note, found from its sound."""

import re
from typing import NamedTuple

import numpy as np

from latentd.model.chord_names import readings_of
from latentd.model.features import from_onset
from latentd.parameters import MIDDLE_C

SEMITONES_PER_UNIT = 24  # On the last axis of a pitched decoder
_WINDOW_S = 0.4
_FRAME_CENTRES_S = np.arange(0.05, 1.5, 0.1)
_NOTES = np.arange(19, 112, 0.125)
_ROUGH_STRETCHES = (0, *np.geomspace(1e-4, 1e-2, 7))
_STRETCHES = np.r_[0, np.geomspace(2e-6, 3e-2, 140)]
_N_PEAKS = 40
_N_HARMONICS = 96
_SALIENCE_DB, _RANGE_DB = 14.0, 60.0
_CLEAR_DB = 4.0  # Over the salience. Noise has no peak so sharp.
_LONE_WEIGHT = 0.25
_HINT_BONUS = 1.8


class Pitch(NamedTuple):
    note: float  # As a MIDI key, with its fraction
    stretch: float  # Of a stiff string's harmonics; see `harmonic_ratios`.


def hz_of(note: float | np.ndarray) -> np.ndarray:
    return 440 * np.exp2((np.asarray(note) - 69) / 12)


def pitch_coordinate(note: float) -> float:
    return (round(note) - MIDDLE_C) / SEMITONES_PER_UNIT


def harmonic_ratios(numbers: np.ndarray, stretch: float | np.ndarray) -> np.ndarray:
    return numbers * np.sqrt(1 + stretch * (numbers**2 - 1.0))


def find_pitch(samples: np.ndarray, sample_rate: int, hint: int | None = None) -> Pitch | None:
    """None for noise. `hint` is the key in a file's name: it settles a doubt, and may be an octave out."""
    power, bin_hz = _spectrum(from_onset(samples), sample_rate)
    hz, powers, clear_db = _peaks(power, bin_hz)
    if clear_db.max(initial=0) < _CLEAR_DB:
        return None
    # The knock of a piano's top notes has louder peaks than the string, but blunter and lower ones.
    sizes = powers**0.25 * np.minimum(clear_db, 30) * np.maximum(hz / 1000, 1) ** 0.5
    scores = np.max([_scores(hz, sizes, stretch) for stretch in _ROUGH_STRETCHES], axis=0)
    if hint is not None:
        scores *= np.where(np.abs(_NOTES - hint - np.c_[[-12, 0, 12]]).min(axis=0) < 0.7, _HINT_BONUS, 1)
    pitch = _refine(power, bin_hz, float(hz_of(_NOTES[scores.argmax()])))
    # A bass string has next to no fundamental, and its odd harmonics show only once the stretch is known.
    lower_hz = float(hz_of(pitch.note - 12)) / np.sqrt(1 + 0.75 * pitch.stretch)
    numbers, matches = _matches(hz / lower_hz, pitch.stretch / 4)
    odd = matches * (numbers % 2)
    return (
        _refine(power, bin_hz, lower_hz) if odd.sum() > 3 and odd @ sizes > 0.2 * matches @ sizes else pitch
    )


def key_in_name(stem: str) -> int | None:
    """The key that a name like `A#3`, `cello_Eb1_f` or NSynth's `flute_acoustic_002-072-100` spells."""
    if match := re.search(r"\d{3}-(\d{3})-\d{3}$", stem):
        return int(match[1])
    if match := re.search(r"(?<![A-Za-z])([A-Ga-g][#b♯♭]?)(\d)(?!\d)", stem):
        return readings_of(match[1])[0].root + 12 * (int(match[2]) + 1)
    return None


def _spectrum(sound: np.ndarray, sample_rate: int) -> tuple[np.ndarray, float]:
    size = round(_WINDOW_S * sample_rate)
    n_fft = 2 << size.bit_length()
    padded = np.pad(sound[: 2 * sample_rate], (size // 2, 2 * sample_rate))
    frames = np.stack([padded[round(at_s * sample_rate) :][:size] for at_s in _FRAME_CENTRES_S])
    power = np.abs(np.fft.rfft(frames * np.hanning(size).astype(np.float32), n_fft)) ** 2
    return power.sum(axis=0, dtype=float) + 1e-20, sample_rate / n_fft


def _peaks(power: np.ndarray, bin_hz: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frequency and power of the strongest peaks that stand out, and by how many dB they do."""
    bins = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    bins = bins[(bins * bin_hz > 20) & (power[bins] > power.max() * 10 ** (-_RANGE_DB / 10))]
    kept: dict[int, float] = {}
    for at in bins[np.argsort(-power[bins])][: 20 * _N_PEAKS].tolist():
        # Vibrato and unison strings split one partial into several peaks.
        if len(kept) < _N_PEAKS and all(abs(at - other) > 6 / bin_hz + 0.012 * at for other in kept):
            reach = round(40 / bin_hz + 0.05 * at)
            around = np.sort(power[max(at - reach, 0) : at + reach])
            if (clear_db := 10 * np.log10(power[at] / around[len(around) * 3 // 10]) - _SALIENCE_DB) > 0:
                kept[at] = clear_db
    return np.array(list(kept)) * bin_hz, power[list(kept)], np.array(list(kept.values()))


def _matches(ratios: np.ndarray, stretch: float) -> tuple[np.ndarray, np.ndarray]:
    """The harmonic nearest to each ratio, and how well it fits, from 0 to 1."""
    numbers = np.arange(1, _N_HARMONICS + 1)
    nearest = np.round(np.interp(ratios, harmonic_ratios(numbers, stretch), numbers)).astype(int)
    misses = (ratios - harmonic_ratios(nearest, stretch)) / np.minimum(0.01 + 0.01 * nearest, 0.12)
    return nearest, np.exp(-0.5 * misses**2)


def _scores(hz: np.ndarray, sizes: np.ndarray, stretch: float) -> np.ndarray:
    """[note] how much of the peaks its harmonics explain."""
    nearest, matches = _matches(hz / hz_of(_NOTES)[:, None], stretch)
    notes = np.arange(len(_NOTES))[:, None]
    present = np.zeros((len(_NOTES), _N_HARMONICS + 3))
    np.maximum.at(present, (notes, nearest), matches)
    # Every harmonic of a note is also one of each note under it, but there it has no neighbours.
    beside = [present[notes, nearest + step] * (abs(step) == 1 or nearest % 2) for step in (-2, -1, 1, 2)]
    support = np.where(nearest == 1, 1, np.clip(np.max(beside, axis=0), _LONE_WEIGHT, 1))
    return (matches * support * nearest**-0.25) @ sizes


def _refine(power: np.ndarray, bin_hz: float, rough_hz: float) -> Pitch:
    """Lays combs over the spectrum for the stretch, and takes the pitch from the harmonics that lead."""
    numbers, bins = np.arange(1, _N_HARMONICS + 1), np.arange(len(power))
    fundamentals = rough_hz / bin_hz * 2 ** (np.arange(-30, 31) / 1200)
    combs = fundamentals[:, None, None] * harmonic_ratios(numbers, _STRETCHES[:, None])
    fits = np.take(np.r_[power**0.25, 0], np.round(combs).astype(int), mode="clip").sum(axis=2)
    # Stretch has to earn its place, or a sound with one partial would get any.
    fits *= 1 - 0.04 * (_STRETCHES > 0) - 0.02 * np.linspace(0, 1, len(_STRETCHES))
    best, stretch = np.unravel_index(fits.argmax(), fits.shape)
    leading = combs[best, stretch, :6]
    nearest = leading[np.abs(bins[:, None] - leading).argmin(axis=1)]
    on_comb = np.abs(bins - nearest) < 2 / _WINDOW_S / bin_hz + 0.015 * nearest
    ratio = np.average((bins / nearest)[on_comb], weights=power[on_comb] ** 2) if on_comb.any() else 1
    return Pitch(float(69 + 12 * np.log2(leading[0] * ratio * bin_hz / 440)), float(_STRETCHES[stretch]))
