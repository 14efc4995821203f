"""From files to the 4 s sounds that the paper's networks take."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentd.model.features import RATE, excerpt
from latentd.model.paper.shape import N_SAMPLES
from latentd.progress import track
from latentd_train import corpus
from latentd_train.cuts import cut_file, say_if_cut_short
from latentd_train.plan import Cutting


class Sound(NamedTuple):
    path: Path
    sample_rate: int  # Of the file
    samples: np.ndarray  # [N_SAMPLES] at RATE, from the onset


def read_sounds(paths: Sequence[Path], cutting: Cutting, say: Callable[[str], None]) -> list[Sound]:
    cutting = cutting._replace(max_seconds=min(cutting.max_seconds, N_SAMPLES / RATE))

    def read(path: Path) -> list[Sound]:
        sounds, rate, used_s, whole_s = cut_file(path, cutting)
        say_if_cut_short(path, used_s, whole_s, cutting, say)
        return [Sound(path, rate, excerpt(each, rate)) for each in sounds]

    results = (corpus.attempt(read, path) for path in track(paths, len(paths), "Reading"))
    return [sound for sounds in corpus.without_failures(results, say) for sound in sounds]
