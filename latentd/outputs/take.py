"""A live recording's file. Unlike one from libsndfile, it opens even if it was never closed."""

import itertools
import wave
from pathlib import Path
from typing import BinaryIO

import numpy as np

from latentd.outputs.wav import FRAME_BYTES, MAX_WAV_BYTES


class Take:
    """One recording. It takes the first free number, and its header is right after every write."""

    def __init__(self, wanted: Path, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.path, self._file = _create_unused(wanted)
        self._wave = wave.open(self._file, "wb")  # noqa: SIM115
        self._wave.setparams((2, 3, sample_rate, 0, "NONE", ""))

    @property
    def full(self) -> bool:
        return self._wave.tell() * FRAME_BYTES >= MAX_WAV_BYTES

    def write(self, audio: np.ndarray) -> None:
        words = np.round(audio * 0x7FFFFF).astype("<i4")
        self._wave.writeframes(words.view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self._wave.close()


def _create_unused(wanted: Path) -> tuple[Path, BinaryIO]:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted
        try:
            return path, path.open("xb")
        except FileExistsError:
            continue
    raise AssertionError
