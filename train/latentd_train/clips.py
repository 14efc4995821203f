"""From files to analysed clips, through the cache and on all the cores."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentd.errors import UserError
from latentd.model.pitch import find_pitch, key_in_name
from latentd.progress import progress_bars
from latentd_train import corpus
from latentd_train.analysis import Analysis, analyse
from latentd_train.cache import Arrays, Cache
from latentd_train.cuts import cut_file, say_if_cut_short
from latentd_train.plan import Cutting

_CODE = (
    __name__,
    *(f"latentd_train.{name}" for name in ("analysis", "cuts", "envelopes", "harmonics", "onsets")),
    *(f"latentd.model.{name}" for name in ("features", "pitch", "shape")),
    "latentd.inputs.audio_file",
    "latentd.synthesis.listener",
)
_Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


class Clip(NamedTuple):
    path: Path
    sample_rate: int
    analysis: Analysis


def analyse_files(paths: Sequence[Path], cutting: Cutting, say: Callable[[str], None]) -> list[Clip]:
    cache = Cache(cutting, *_CODE)
    cache.prune()
    pool = ThreadPoolExecutor(os.cpu_count())  # The FFTs and sparse products release the GIL.
    bars = progress_bars()
    task = bars.add_task("Analysing", total=len(paths), note="")

    def over_slices(work: Callable[[Any], Any], slices: Sequence[Any]) -> Iterable[Any]:
        for result in pool.map(work, slices):
            bars.advance(task, 1 / len(slices))
            yield result

    # Long recordings take turns, to bound memory, and share the cores out among their slices.
    over_files, over_sounds = (map, over_slices) if cutting.slices else (pool.map, map)

    def fetch(path: Path) -> tuple[Path, Arrays]:
        hint = key_in_name(path.stem) if cutting.pitched and not cutting.slices else None
        return path, cache.get(path, partial(_analyse_file, path, cutting, hint, over_sounds), hint)

    clips = []
    try:
        with bars:
            for n_done, result in enumerate(over_files(partial(corpus.attempt, fetch), paths), 1):
                for path, arrays in corpus.without_failures([result], say):
                    clips += _unpack(path, arrays, cutting, say)
                bars.update(task, completed=n_done)
    finally:
        pool.shutdown(cancel_futures=True)
    return clips


def _analyse_file(path: Path, cutting: Cutting, hint: int | None, over_sounds: _Map) -> Arrays:
    sounds, rate, used_s, whole_s = cut_file(path, cutting)

    def analyse_one(sound: np.ndarray) -> Analysis | None:
        pitch = find_pitch(sound, rate, hint) if cutting.pitched else None
        return None if cutting.pitched and not pitch else analyse(sound, rate, pitch, cutting.detailed)

    analyses = [each for each in over_sounds(analyse_one, sounds) if each]
    if not analyses:
        raise UserError(f"{path} has no pitch; train it without --pitched")
    arrays = {"facts": np.array([rate, len(analyses), len(sounds), used_s, whole_s])}
    for index, analysis in enumerate(analyses):
        arrays |= {
            f"{index}/{name}": np.ascontiguousarray(value) for name, value in analysis._asdict().items()
        }
    return arrays


def _unpack(path: Path, arrays: Arrays, cutting: Cutting, say: Callable[[str], None]) -> list[Clip]:
    sample_rate, n_sounds, n_found, used_s, whole_s = arrays["facts"].tolist()
    if n_sounds < n_found:
        say(f"skipped: {path}: {n_found - n_sounds:.0f} of its {n_found:.0f} slices have no pitch")
    say_if_cut_short(path, used_s, whole_s, cutting, say)
    clips = []
    for index in range(int(n_sounds)):
        fields: dict[str, Any] = {name: arrays[f"{index}/{name}"] for name in Analysis._fields}
        fields |= {name: fields[name].item() for name in ("level_db", "peak", "hold_s", "note")}
        clips.append(Clip(path, int(sample_rate), Analysis(**fields)))
    return clips
