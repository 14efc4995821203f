"""Scores a model: how well it gives back recordings, and how playable its pad is."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from threadpoolctl import threadpool_limits

from latentd.errors import UserError
from latentd.inputs.audio_file import read_recording
from latentd.instrument import LENGTH_S, Instrument
from latentd.model.file import Model
from latentd.progress import track
from latentd_train.corpus import attempt, label_of, without_failures, words_of
from latentd_train.metrics import Errors, compare

_GRID = 32


class Scored(NamedTuple):
    path: Path
    errors: Errors
    region: str  # Where it lands


def round_trip(instrument: Instrument, path: Path) -> tuple[np.ndarray, np.ndarray, int, str]:
    """A recording and the model's version, both mono; their rate; and its region."""
    samples, sample_rate = read_recording(path)
    note = instrument.note_of(samples, sample_rate, path.stem)
    encoding = instrument.encode(samples, sample_rate, note)
    decoded = instrument.reconstruct(encoding.z, LENGTH_S, sample_rate, note).mean(axis=1)
    return samples, decoded, sample_rate, encoding.region


@threadpool_limits.wrap(1)  # BLAS's threads would spin, on cores that JAX needs.
def score_each(instrument: Instrument, paths: Sequence[Path], say: Callable[[str], None]) -> list[Scored]:
    def score_one(path: Path) -> Scored:
        samples, decoded, sample_rate, region = round_trip(instrument, path)
        return Scored(path, compare(samples, sample_rate, decoded, sample_rate), region)

    results = list(
        without_failures((attempt(score_one, path) for path in track(paths, len(paths), "Scoring")), say)
    )
    if not results:
        raise UserError("none of the recordings could be read")
    return results


def summarise(instrument: Instrument, results: Sequence[Scored]) -> dict[str, float]:
    mel_db, level_db, attack_db = np.array([each.errors for each in results]).T
    figures = {
        "clips": len(results),
        "mel_error_db": mel_db.mean(),
        "worst_mel_error_db": mel_db.max(),
        "median_level_error_db": np.median(level_db),
        "median_attack_error_db": np.median(attack_db),
    }
    named = [
        ({label_of(path), *words_of(path)} & set(instrument.regions), region) for path, _, region in results
    ]
    if right := [region in names for names, region in named if names]:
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
