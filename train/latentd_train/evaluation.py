"""Scores a model: how well it gives back recordings, and how playable its pad is."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import scipy.ndimage

from latentd.errors import UserError
from latentd.inputs.audio_file import read_recording
from latentd.instrument import LENGTH_S, Instrument
from latentd.model.file import Model
from latentd.progress import track
from latentd_train.corpus import attempt, label_of, without_failures
from latentd_train.metrics import Errors, compare

_GRID = 32


def score(instrument: Instrument, paths: Sequence[Path], say: Callable[[str], None]) -> dict[str, float]:
    def score_one(path: Path) -> tuple[Errors, str | None, str]:
        samples, sample_rate = read_recording(path)
        encoding = instrument.encode(samples, sample_rate)
        decoded = instrument.reconstruct(encoding.z, LENGTH_S, sample_rate).mean(axis=1)
        return compare(samples, sample_rate, decoded, sample_rate), label_of(path), encoding.region

    results = list(
        without_failures((attempt(score_one, path) for path in track(paths, len(paths), "Scoring")), say)
    )
    if not results:
        raise UserError("none of the recordings could be read")
    mel_db, level_db, attack_db = np.array([errors for errors, _, _ in results]).T
    figures = {
        "clips": len(results),
        "mel_error_db": mel_db.mean(),
        "worst_mel_error_db": mel_db.max(),
        "median_level_error_db": np.median(level_db),
        "median_attack_error_db": np.median(attack_db),
    }
    if right := [label == region for _, label, region in results if label in instrument.regions]:
        figures["right_region"] = np.mean(right)
    return {name: value if name == "clips" else round(float(value), 3) for name, value in figures.items()}


def map_quality(model: Model) -> dict[str, float]:
    centres, others = (np.arange(_GRID) + 0.5) / _GRID, [0.5] * (model.card.dims - 2)
    grid = np.array([[model.pad.locate([x, y, *others], 1)[1] for x in centres] for y in centres])
    regions = range(len(model.card.regions))
    pieces = [scipy.ndimage.label(grid == region, np.ones((3, 3)))[1] for region in regions]
    return {
        "regions": len(regions),
        "regions_in_one_piece": pieces.count(1),
        "smallest_region_share": round(min(float(np.mean(grid == region)) for region in regions), 3),
    }
