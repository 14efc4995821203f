"""Writes sound to files as it comes, so that memory does not grow with length."""

import itertools
import wave
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from latentd.errors import UserError
from latentd.files import written_atomically

MAX_TAKE_BYTES = 4_000_000_000  # A WAV file counts its bytes in 32 bits.
FORMATS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}


def write_audio(path: Path, blocks: Iterable[np.ndarray], sample_rate: int, n_frames: int) -> None:
    """Writes 24-bit stereo. `n_frames` is an estimate that picks RF64 where WAV would overflow."""
    import soundfile

    kind = FORMATS[path.suffix.lower()]
    if 6 * n_frames > MAX_TAKE_BYTES and kind != "FLAC":
        if kind != "WAV":
            raise UserError(f"{path} would pass 4 GB, which AIFF cannot; write a .wav or a .flac")
        kind = "RF64"
    try:
        with written_atomically(path) as draft:
            draft.touch()  # Says why a path cannot be written, which libsndfile does not.
            with soundfile.SoundFile(draft, "w", sample_rate, 2, "PCM_24", format=kind) as file:
                for block in blocks:
                    file.write(block)
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path} cannot be written ({error.error_string}); is the disk full?") from error


class Take:
    """One recording. It takes the first free number, and its header is right after every write."""

    def __init__(self, wanted: Path, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.path, self._file = _create_unused(wanted)
        self._wave = wave.open(self._file, "wb")  # noqa: SIM115
        self._wave.setparams((2, 3, sample_rate, 0, "NONE", ""))

    @property
    def full(self) -> bool:
        return self._wave.tell() * 6 >= MAX_TAKE_BYTES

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
