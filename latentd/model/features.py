"""What the encoder hears of a recording: three spectra on a pitch axis, its contour and its level."""

from functools import cache

import numpy as np
import soxr

RATE = 16_000  # Fixed, so that a recording's own sample rate does not move it on the pad.
_N_FFT = 16_384
_SPANS_S = ((0.0, 0.1), (0.0, 1.0), (1.0, 2.0))
_N_PITCHES = 192  # Quarter tones from 30 Hz.
_LENGTH_S, _N_CONTOUR = 4, 80
N_FEATURES = len(_SPANS_S) * _N_PITCHES + _N_CONTOUR + 1
BODY = slice(_N_PITCHES, 2 * _N_PITCHES)  # The spectrum that tells best which notes sound.


def from_onset(samples: np.ndarray) -> np.ndarray:
    """Drops what comes before the first sample above 1/20 of the peak."""
    size = np.abs(samples)
    return samples[np.argmax(size > size.max() / 20) :]


def level_db(samples: np.ndarray, sample_rate: int) -> float:
    """The level of the loudest tenth of a second or so."""
    hop = sample_rate // 20
    padded = np.pad(samples, (0, -len(samples) % hop + hop))
    power = np.square(padded, dtype=np.float64).reshape(-1, hop).mean(axis=1)
    return float(10 * np.log10(((power[1:] + power[:-1]) / 2).max() + 1e-20))


def excerpt(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """The first seconds of a mono sound from its onset, at RATE."""
    sound = soxr.resample(
        from_onset(samples)[: _LENGTH_S * sample_rate].astype(np.float32), sample_rate, RATE
    )
    return np.pad(sound, (0, _LENGTH_S * RATE))[: _LENGTH_S * RATE]


def encoder_features(sound: np.ndarray) -> np.ndarray:
    """[N_FEATURES] for an `excerpt`."""
    level = level_db(sound, RATE)
    spectra = []
    for start_s, end_s in _SPANS_S:
        part = sound[round(start_s * RATE) : round(end_s * RATE)] / 10 ** (level / 20)
        power = np.abs(np.fft.rfft(part * np.hanning(len(part)), _N_FFT)) ** 2 / (len(part) * _N_FFT)
        # The fourth root is close to loudness: it keeps weak partials and ignores the noise floor.
        spectra.append((_pitch_filters() @ power.astype(np.float32)) ** 0.25)
    contour_db = 10 * np.log10(
        np.square(sound).reshape(_N_CONTOUR, -1).mean(axis=1) / 10 ** (level / 10) + 1e-6
    )
    return np.r_[np.concatenate(spectra) * 3, contour_db / 40 + 0.5, level / 10 + 2].astype(np.float32)


def hann_power(bins: np.ndarray) -> np.ndarray:
    """How much of a sine's power a Hann window shows at a distance."""
    return (np.sinc(bins) + (np.sinc(bins - 1) + np.sinc(bins + 1)) / 2) ** 2


@cache
def mel_triangles(n_fft: int) -> np.ndarray:
    """[band, bin] 128 HTK mel triangles of peak 1, from 30 to 7,600 Hz."""
    corners = np.geomspace(30 + 700, 7600 + 700, 128 + 2) - 700
    hz = np.fft.rfftfreq(n_fft, 1 / RATE)
    return np.stack([np.interp(hz, corners[band : band + 3], [0, 1, 0]) for band in range(128)])


@cache
def _pitch_filters() -> np.ndarray:
    hz = np.fft.rfftfreq(_N_FFT, 1 / RATE)
    quarter_tones = 24 * np.log2(np.maximum(hz, 1) / 30)
    distance = np.abs(quarter_tones - np.arange(_N_PITCHES)[:, None])
    return np.maximum(0, 1 - distance / 1.5).astype(np.float32)
