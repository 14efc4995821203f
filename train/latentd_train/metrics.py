"""How close a sound is to a reference. The definitions are in docs/training.md."""

from typing import NamedTuple

import numpy as np
import soxr

from latentd.model.features import RATE, from_onset, mel_triangles

_LENGTH = round(3.5 * RATE)
_N_FFT, HOP = 2048, 512
RANGE_DB = 60


class Errors(NamedTuple):
    mel_db: float
    level_db: float
    attack_db: float


def compare(reference: np.ndarray, reference_rate: int, other: np.ndarray, other_rate: int) -> Errors:
    """Both sounds are mono."""
    first, second = _excerpt(reference, reference_rate), _excerpt(other, other_rate)
    wanted, got = (_mel_db(sound) for sound in (first, second))
    floor = wanted.max() - RANGE_DB
    heard = (wanted > floor) | (got > floor)
    return Errors(
        mel_db=float(np.abs(np.maximum(wanted, floor) - np.maximum(got, floor))[heard].mean()),
        level_db=abs(float(20 * np.log10(_rms(second) / _rms(first)))),
        attack_db=abs(_attack_db(second) - _attack_db(first)),
    )


def mel_spectrogram_db(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """[time, band], as `compare` sees it."""
    return _mel_db(_excerpt(samples, sample_rate))


def _excerpt(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    sound = from_onset(soxr.resample(samples.astype(np.float64), sample_rate, RATE))[:_LENGTH]
    return np.pad(sound, (0, _LENGTH - len(sound)))


def _rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.mean(sound**2))) + 1e-12


def _attack_db(sound: np.ndarray) -> float:
    return float(20 * np.log10(_rms(sound[: RATE // 50]) / _rms(sound[: RATE // 5])))


def _mel_db(sound: np.ndarray) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound / _rms(sound), _N_FFT // 2), _N_FFT)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_N_FFT + 1)[:-1])) ** 2
    return 10 * np.log10(power @ mel_triangles(_N_FFT).T + 1e-20)
