"""From files to analysed clips: cutting, slicing, the cache and all the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from latentd.errors import UserError
from latentd.inputs.audio_file import MAX_SECONDS, read_recording
from latentd.model.features import from_onset
from latentd.model.pitch import find_pitch, key_in_name
from latentd.progress import track
from latentd_train import corpus, onsets
from latentd_train.analysis import Analysis, analyse
from latentd_train.cache import Arrays, Cache

MAX_SLICED_S = 600
_CODE = (
    __name__,
    *(f"latentd_train.{name}" for name in ("analysis", "envelopes", "harmonics", "onsets")),
    *(
        f"latentd.{name}"
        for name in (
            "inputs.audio_file",
            "model.features",
            "model.pitch",
            "model.shape",
            "synthesis.listener",
        )
    ),
)


class Cutting(NamedTuple):
    max_seconds: float = MAX_SECONDS  # Of each sound, from its onset
    slices: bool = False
    pitched: bool = False
    detailed: bool = False  # For a model with further axes, which can tell one take from another


class Clip(NamedTuple):
    path: Path
    sample_rate: int
    analysis: Analysis


def analyse_files(paths: Sequence[Path], cutting: Cutting, say: Callable[[str], None]) -> list[Clip]:
    cache = Cache(cutting, *_CODE)
    cache.prune()
    pool = ThreadPoolExecutor(os.cpu_count())  # The FFTs and sparse products release the GIL.
    # Long recordings take turns, to bound memory, and share the cores out among their slices.
    over_files, over_sounds = (map, pool.map) if cutting.slices else (pool.map, map)

    def fetch(path: Path) -> tuple[Path, Arrays]:
        hint = key_in_name(path.stem) if cutting.pitched and not cutting.slices else None
        return path, cache.get(path, partial(_analyse_file, path, cutting, hint, over_sounds), hint)

    clips = []
    try:
        results: Any = track(over_files(partial(corpus.attempt, fetch), paths), len(paths), "Analysing")
        for path, arrays in corpus.without_failures(results, say):
            sample_rate, n_sounds, n_found, used_s, whole_s = arrays["facts"].tolist()
            if n_sounds < n_found:
                say(f"skipped: {path}: {n_found - n_sounds:.0f} of its {n_found:.0f} slices have no pitch")
            if used_s < whole_s - 0.01:
                hint = "" if cutting.slices else "; --slice finds the sounds in a long recording"
                say(f"cut short: {path}: {used_s:.1f} of its {whole_s:.1f} s are used{hint}")
            clips += [Clip(path, int(sample_rate), _unpack(arrays, index)) for index in range(int(n_sounds))]
    finally:
        pool.shutdown(cancel_futures=True)
    return clips


def _analyse_file(path: Path, cutting: Cutting, hint: int | None, over_sounds: Any) -> Arrays:
    samples, rate = read_recording(
        path, MAX_SLICED_S if cutting.slices else MAX_SECONDS + cutting.max_seconds
    )
    with path.open("rb") as file:
        unread_s = soundfile.info(file).duration - len(samples) / rate
    sounds = onsets.slices(samples, rate) if cutting.slices else [samples]
    if not sounds:
        raise UserError(f"{path} has no onset to slice at; train without --slice")
    kept = [each[: len(each) - len(from_onset(each)) + round(cutting.max_seconds * rate)] for each in sounds]
    used_s, read_s = (sum(map(len, each)) / rate for each in (kept, sounds))

    def analyse_one(sound: np.ndarray) -> Analysis | None:
        pitch = find_pitch(sound, rate, hint) if cutting.pitched else None
        return None if cutting.pitched and not pitch else analyse(sound, rate, pitch, cutting.detailed)

    analyses = [each for each in over_sounds(analyse_one, kept) if each]
    if not analyses:
        raise UserError(f"{path} has no pitch; train it without --pitched")
    arrays = {"facts": np.array([rate, len(analyses), len(kept), used_s, read_s + unread_s])}
    for index, analysis in enumerate(analyses):
        arrays |= {
            f"{index}/{name}": np.ascontiguousarray(value) for name, value in analysis._asdict().items()
        }
    return arrays


def _unpack(arrays: Arrays, index: int) -> Analysis:
    fields: dict[str, Any] = {name: arrays[f"{index}/{name}"] for name in Analysis._fields}
    return Analysis(**fields | {name: fields[name].item() for name in ("level_db", "peak", "hold_s", "note")})
