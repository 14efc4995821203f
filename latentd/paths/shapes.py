"""The built-in paths, and finding any path by its name."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from latentd.errors import UserError, suggest
from latentd.files import typed_path
from latentd.model.pad import CENTRE, Pad
from latentd.paths.path import Motion, PadPath, Step
from latentd.paths.text import parse_path, read_path

SUFFIX = ".path"
_CHORD_TOURS = {
    # The paper found that neighbours in its latent space are a third apart, and so share two notes.
    "thirds": "C2 Em2 G2 Bdim2 Dm3 F3 Am3 C4 Dm2 F2 Am2 C3 Em3 G3 Bdim3 C4",
    "fifths": "C3 F3 Bdim2 Em3 Am2 Dm3 G2 C3",
}
# From the share of the way round, to a point as a complex number about the middle of the pad
_CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "circle": lambda way: 0.38 * np.exp(2j * np.pi * way),
    "eight": lambda way: 0.42 * np.sin(2 * np.pi * way) + 0.38j * np.sin(4 * np.pi * way),
    "spiral": lambda way: 0.48 * way * np.exp(6j * np.pi * way),
}
_CURVE_BEATS, _CURVE_POINTS = 16, 512
SHAPES = (*_CHORD_TOURS, *_CURVES, "regions")


def path_names(folder: Path) -> list[str]:
    return list(dict.fromkeys([*SHAPES, *_files_in(folder)]))


def path_by_name(name: str, pad: Pad, folder: Path | None = None) -> PadPath:
    """Safe for names from the network: the name is looked up, never joined to a folder."""
    files = _files_in(folder) if folder else {}
    if name in files:
        return read_path(files[name], pad)
    if name in _CHORD_TOURS:
        text = "".join(f"{chord} 2\n" for chord in _CHORD_TOURS[name].split())
        return parse_path(text, pad, name, f"the path {name}")
    if name in _CURVES:
        points = _CURVES[name](np.arange(_CURVE_POINTS) / _CURVE_POINTS) + CENTRE * (1 + 1j)
        beats = _CURVE_BEATS / _CURVE_POINTS
        return PadPath.of(name, [Step(beats, Motion.DRAG, (at.real, at.imag)) for at in points.tolist()])
    if name == "regions":
        return _tour_of_regions(pad)
    raise UserError(f"there is no path {name[:200]!r}; {suggest(name, [*SHAPES, *files])}")


def load_path(name_or_file: str | Path, pad: Pad, folder: Path | None = None) -> PadPath:
    file = typed_path(name_or_file)
    return read_path(file, pad) if file.is_file() else path_by_name(str(name_or_file), pad, folder)


def default_path(pad: Pad) -> PadPath:
    with contextlib.suppress(UserError):
        return path_by_name("thirds", pad)
    return _tour_of_regions(pad)


def _tour_of_regions(pad: Pad) -> PadPath:
    """Round the middle of the pad, so that each region is followed by one near it."""
    steps = [Step(2, Motion.STEP, pad.centre_of(region), name) for region, name in enumerate(pad.regions)]
    steps.sort(key=lambda step: np.arctan2(step.place[1] - CENTRE, step.place[0] - CENTRE))
    return PadPath.of("regions", steps)


def _files_in(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob(f"[!.]*{SUFFIX}"))}
