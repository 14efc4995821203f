"""Pictures: a model's map, and a recording's spectrogram beside the model's."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentd.files import written_atomically
from latentd.model.features import RATE
from latentd.model.file import Model
from latentd.model.pad_picture import label_places, loudness, region_colours, region_grid
from latentd_train.metrics import HOP, RANGE_DB, mel_spectrogram_db

_MOST_IN_LEGEND, _MOST_IN_A_COLUMN = 96, 30
_SIZES = 8, 70  # Of the softest and the loudest clip, in square points
_PLAIN_TEXT: Any = {"text.parse_math": False, "svg.fonttype": "none"}


@matplotlib.rc_context(_PLAIN_TEXT)
def draw_map(model: Model, raw: bool, file: Path) -> None:
    pad, colours = model.pad, np.array(region_colours(model.pad))
    is_crowded = len(pad.regions) > _MOST_IN_A_COLUMN
    figure = Figure((14, 9) if is_crowded else (9, 7), layout="constrained")
    axes = figure.subplots()
    if raw:
        points = pad.latents[:, :2]
        names_at = [np.median(points[pad.labels == region], axis=0) for region in range(len(pad.regions))]
        axes.set(
            title=f"{model.name}: the latent space",
            xlabel="z1",
            ylabel="z2",
            aspect="equal",
            adjustable="datalim",
        )
    else:
        points, names_at = pad.points, list(np.array(label_places(pad)))
        axes.imshow(colours[region_grid(pad, 256)], extent=(0, 1, 0, 1), alpha=0.3)
        axes.set(title=f"{model.name}: the pad", xlabel="x", ylabel="y")
    axes.scatter(
        points[:, 0], points[:, 1], np.interp(loudness(pad), (0, 1), _SIZES), colours[pad.labels], lw=0
    )
    for name, (x, y) in zip(pad.regions, names_at, strict=True):
        axes.text(
            x, y, name, ha="center", va="center", bbox={"fc": "white", "alpha": 0.75, "lw": 0, "pad": 2}
        )
    entries: list[tuple[str, Any, float]] = [
        (name, colour, 50) for name, colour in zip(pad.regions[:_MOST_IN_LEGEND], colours, strict=False)
    ]
    entries += [("softest clip", "grey", _SIZES[0]), ("loudest clip", "grey", _SIZES[1])]
    handles = [Line2D([], [], marker="o", ls="", color=colour, ms=size**0.5) for _, colour, size in entries]
    labels = [name for name, _, _ in entries]
    figure.legend(
        handles,
        labels,
        loc="outside right center",
        frameon=False,
        ncols=len(entries) // _MOST_IN_A_COLUMN + 1,
    )
    _save(figure, file)


@matplotlib.rc_context(_PLAIN_TEXT)
def draw_side_by_side(original: np.ndarray, decoded: np.ndarray, sample_rate: int, file: Path) -> None:
    """As the mel error sees them."""
    pictures = [mel_spectrogram_db(each, sample_rate) for each in (original, decoded)]
    top_db, figure = pictures[0].max(), Figure((9, 2.4), layout="constrained")
    for axes, picture, title in zip(figure.subplots(1, 2), pictures, ("recording", "model"), strict=True):
        extent = 0, len(picture) * HOP / RATE, 0, picture.shape[1]
        axes.imshow(
            picture.T,
            "magma",
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=top_db - RANGE_DB,
            vmax=top_db,
        )
        axes.set(title=title, xlabel="seconds", ylabel="mel band")
    _save(figure, file)


def _save(figure: Figure, file: Path) -> None:
    with written_atomically(file) as draft:
        figure.savefig(draft, dpi=110, format=file.suffix[1:].lower())
