"""From files to the 4 s sounds that the paper's networks take."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentd.inputs.audio_file import MAX_SECONDS, read_recording
from latentd.model.features import RATE, excerpt, from_onset
from latentd.model.paper.shape import N_SAMPLES
from latentd.progress import track
from latentd_train import corpus, onsets
from latentd_train.clips import MAX_SLICED_S, Cutting


class Sound(NamedTuple):
    path: Path
    sample_rate: int  # Of the file
    samples: np.ndarray  # [N_SAMPLES] at RATE, from the onset


def read_sounds(paths: Sequence[Path], cutting: Cutting, say: Callable[[str], None]) -> list[Sound]:
    kept_s = min(cutting.max_seconds, N_SAMPLES / RATE)

    def read(path: Path) -> list[Sound]:
        samples, rate = read_recording(path, MAX_SLICED_S if cutting.slices else MAX_SECONDS + kept_s)
        whole = [from_onset(each) for each in (onsets.slices(samples, rate) if cutting.slices else [samples])]
        if not whole:
            say(f"skipped: {path} has no onset to slice at; train without --slice")
        elif max(map(len, whole)) / rate > kept_s + 0.01:
            say(f"cut short: {path}: {kept_s:.1f} s from an onset are used")
        return [Sound(path, rate, excerpt(each[: round(kept_s * rate)], rate)) for each in whole]

    results = (corpus.attempt(read, path) for path in track(paths, len(paths), "Reading"))
    return [sound for sounds in corpus.without_failures(results, say) for sound in sounds]
