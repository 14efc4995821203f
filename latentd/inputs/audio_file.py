"""Reads recordings."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from latentd.errors import UserError

MAX_SECONDS = 30  # Only the first seconds after the onset are used, so nothing later is read.
MAX_SAMPLES = 1 << 26
_SHORTEST_S = 0.01
_SILENCE = 1e-5


def read_recording(path: Path, max_seconds: float = MAX_SECONDS) -> tuple[np.ndarray, int]:
    """Mono float32 samples and their rate."""
    with path.open("rb") as raw:
        return decode_recording(raw, str(path), max_seconds)


def decode_recording(raw: BinaryIO, name: str, max_seconds: float = MAX_SECONDS) -> tuple[np.ndarray, int]:
    try:
        with soundfile.SoundFile(raw) as file:
            n_frames = min(round(max_seconds * file.samplerate), MAX_SAMPLES // file.channels)
            samples, sample_rate = file.read(n_frames, "float32"), file.samplerate
    except soundfile.LibsndfileError as error:
        raise UserError(f"{name} cannot be read as audio ({error.error_string}); save it as WAV") from error
    return to_mono(samples, sample_rate, name), sample_rate


def to_mono(samples: np.ndarray, sample_rate: int, name: str) -> np.ndarray:
    """Takes [frame] or [frame, channel], and refuses what holds no sound."""
    if not 4_000 <= sample_rate <= 768_000:
        raise UserError(f"{name} has a sample rate of {sample_rate} Hz; resample it to 48000")
    if samples.ndim not in (1, 2) or len(samples) < _SHORTEST_S * sample_rate:
        raise UserError(f"{name} is too short: it needs {_SHORTEST_S} s or more, as frames by channels")
    if not np.abs(samples).max() < 1e10:
        raise UserError(f"{name} holds samples that are not finite; export it again")
    mono = samples.reshape(len(samples), -1).mean(axis=1, dtype=np.float32)
    mono -= mono.mean()  # An offset would pass for an onset.
    if np.abs(mono).max() < _SILENCE:
        raise UserError(f"{name} is silent, or its channels cancel in mono")
    return mono
