"""From a file to the sounds in it: the whole of it or its slices, each no longer than allowed."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from latentd.errors import UserError
from latentd.inputs.audio_file import MAX_SECONDS, read_recording
from latentd.model.features import from_onset
from latentd_train import onsets
from latentd_train.plan import Cutting

_MAX_SLICED_S = 600


class Cut(NamedTuple):
    sounds: list[np.ndarray]
    sample_rate: int
    used_s: float
    whole_s: float


def cut_file(path: Path, cutting: Cutting) -> Cut:
    samples, rate = read_recording(
        path, _MAX_SLICED_S if cutting.slices else MAX_SECONDS + cutting.max_seconds
    )
    with path.open("rb") as file:
        unread_s = soundfile.info(file).duration - len(samples) / rate
    sounds = onsets.slices(samples, rate) if cutting.slices else [samples]
    if not sounds:
        raise UserError(f"{path} has no onset to slice at; train without --slice")
    kept = [each[: len(each) - len(from_onset(each)) + round(cutting.max_seconds * rate)] for each in sounds]
    used_s, read_s = (sum(map(len, each)) / rate for each in (kept, sounds))
    return Cut(kept, rate, used_s, read_s + unread_s)


def say_if_cut_short(
    path: Path, used_s: float, whole_s: float, cutting: Cutting, say: Callable[[str], None]
) -> None:
    if used_s < whole_s - 0.01:
        hint = "" if cutting.slices else "; --slice finds the sounds in a long recording"
        say(f"cut short: {path}: {used_s:.1f} of its {whole_s:.1f} s are used{hint}")
