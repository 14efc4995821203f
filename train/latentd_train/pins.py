"""Layouts that are fixed before training: by the names in `source.json`, or by the timbres of single notes.

Left to itself, the encoder would put the pitch of a note, or the octave of a chord, on the pad.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentd.errors import UserError
from latentd.model.pad import CENTRE, Pad
from latentd.model.pitch import pitch_coordinate
from latentd.model.shape import N_FOURIER
from latentd.parameters import MAX_AXES
from latentd_train import corpus
from latentd_train.blends import Pins
from latentd_train.corpus import SOURCE_FILE, Source
from latentd_train.fit import Start

PLANE_SPAN = 3.5  # Of z across the pad, as in a layout of unit variance
_AXIS_SPAN, _REGISTER_STEP = 2.0, 2.0
_GENTLE_DETAIL = 0.5
_CENTRE_SHIFT = 1e-3  # The middle of an even grid, where playing starts, falls to the right and below.


class Pinned(NamedTuple):
    latents: np.ndarray  # [clip, dims]
    names: list[str]  # [clip] its region
    detail: float  # The least distance on the plane over which the sound changes


def start_from(pinned: Pinned, notes: Sequence[int] | None, seed: int) -> Start:
    """The decoder is given as much detail along each axis as the data has, and no more, so that it morphs."""
    latents = np.pad(pinned.latents, ((0, 0), (0, MAX_AXES - pinned.latents.shape[1])))
    random, detail = np.random.default_rng(seed), np.full((MAX_AXES, N_FOURIER), _GENTLE_DETAIL)
    detail[:2] = np.pi / pinned.detail * np.linspace(0.3, 1, N_FOURIER)
    if notes:
        latents[:, -1] = [pitch_coordinate(note) for note in notes]
        own = [np.unique(latents[np.array(pinned.names) == name, -1]) for name in set(pinned.names)]
        step = min((np.median(np.diff(each)) for each in own if len(each) > 1), default=1)
        detail[-1] = random.permutation(np.geomspace(1, max(np.pi / step, 1), N_FOURIER))
    frequencies = (detail * random.uniform(-1, 1, detail.shape)).astype(np.float32)
    return Start(pinned.latents, Pins.of(latents, pinned.names), frequencies, bool(notes))


def pin_by_name(source: Source, paths: Sequence[Path]) -> Pinned:
    points, latents, names = _grid(source), [], []
    for path in paths:
        words = corpus.words_of(path)
        names.append(_one_of(list(points), words, path, "region"))
        others = [
            span * (steps.index(_one_of(steps, words, path, axis)) / (len(steps) - 1) - CENTRE)
            for span, (axis, steps) in zip(_axis_spans(source), source.axes.items(), strict=True)
        ]
        latents.append([*PLANE_SPAN * (points[names[-1]] - CENTRE), *others])
    if missing := [name for name in points if name not in set(names)]:
        raise UserError(f"{SOURCE_FILE} puts {missing[0]} on the pad, but no sound has that name")
    cell = PLANE_SPAN / max(len(source.pad), *map(len, source.pad))
    return Pinned(np.array(latents, np.float32), names, cell)


def pad_by_name(source: Source, pinned: Pinned, levels_db: np.ndarray) -> Pad:
    """One known sound for each region, with the further axes at their middle."""
    grid, names = _grid(source), np.array(pinned.names)
    points = np.array(list(grid.values()), np.float32)
    return Pad(
        points + np.float32(_CENTRE_SHIFT) * np.array([-1, 1], np.float32),
        np.pad(PLANE_SPAN * (points - CENTRE), ((0, 0), (0, len(source.axes)))),
        np.arange(len(grid), dtype=np.int32),
        np.array([levels_db[names == name].mean() for name in grid], np.float32),
        np.array([PLANE_SPAN, PLANE_SPAN, *_axis_spans(source)], np.float32),
        tuple(grid),
        _octaves(source),
    )


def _grid(source: Source) -> dict[str, np.ndarray]:
    return {
        name: np.array([(column + 0.5) / len(row), 1 - (number + 0.5) / len(source.pad)])
        for number, row in enumerate(source.pad)
        for column, name in enumerate(row)
    }


def _octaves(source: Source) -> tuple[int, ...]:
    """The third axis is the register if its words are octaves, as in `G7@3`."""
    words = next(iter(source.axes.values()), [])
    return tuple(int(word[1:]) for word in words) if all(re.fullmatch("@[0-8]", w) for w in words) else ()


def _axis_spans(source: Source) -> list[float]:
    spans = [_AXIS_SPAN] * len(source.axes)
    if octaves := _octaves(source):
        spans[0] = _REGISTER_STEP * (len(octaves) - 1)
    return spans


def _one_of(choices: Sequence[str], words: Sequence[str], path: Path, what: str) -> str:
    if found := [word for word in words if word in choices]:
        return found[0]
    raise UserError(f"{path} names no {what}; {SOURCE_FILE} expects one of {', '.join(choices[:12])}")
