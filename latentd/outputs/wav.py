"""Writes sound to files as it comes, so that memory does not grow with length."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from latentd.errors import UserError
from latentd.files import written_atomically

MAX_WAV_BYTES = 4_000_000_000  # A WAV file counts its bytes in 32 bits.
FRAME_BYTES = 6  # 24-bit stereo
FORMATS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}


def write_audio(path: Path, blocks: Iterable[np.ndarray], sample_rate: int, n_frames: int) -> None:
    """Writes 24-bit stereo. `n_frames` is an estimate that picks RF64 where WAV would overflow."""
    import soundfile

    kind = FORMATS[path.suffix.lower()]
    if FRAME_BYTES * n_frames > MAX_WAV_BYTES and kind != "FLAC":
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
