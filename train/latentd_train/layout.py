"""Where sounds lie: a first layout for the encoder to start from, and the even spread of the pad."""

from collections.abc import Sequence

import numpy as np
import scipy.fft
import scipy.optimize
import scipy.sparse
import scipy.spatial
import sklearn.cluster
import sklearn.manifold
import sklearn.neighbors
import sklearn.preprocessing

from latentd.model.features import BODY
from latentd.model.pad import Pad
from latentd.model.shape import HELD_ROWS, KNOT_TIMES_S, N_KNOTS
from latentd_train.slots import Examples

_GROUP_SIZE = 21
_AUDIBLE_DB = -62.0
_SPREAD = 0.6
_ROUNDING_STEPS = 20


def first_layout(known: Examples, dims: int, seed: int, old_places: np.ndarray | None) -> np.ndarray:
    """[clip, dims] with similar sounds together. From a random start, a 2-D VAE tears chords apart."""
    features, described = known.features, describe(known.features)
    layout = np.zeros((len(features), dims))
    if old_places is not None:
        layout[:, :2] = nearest_even_points(old_places)
    elif len(features) >= 8:
        perplexity = min(30, len(features) / 4)
        layout[:, :2] = sklearn.manifold.TSNE(perplexity=perplexity, random_state=seed).fit_transform(
            described
        )
    else:
        layout[:, :2] = _even_points(len(features))
    layout[:, :2] = _standardised(layout[:, :2])
    # t-SNE packs takes of one sound too tightly for the decoder to tell apart.
    layout[:, :2] += _SPREAD * (3.5 * (_spread_evenly(layout[:, :2], described) - 0.5) - layout[:, :2])
    if dims > 2:
        layout[:, 2:] = _further_axes(known, described, layout[:, :2], dims - 2, seed)
    return _standardised(layout).astype(np.float32)


def _standardised(points: np.ndarray) -> np.ndarray:
    """Two clips lie on a line, and have no spread across it."""
    return (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9)


def _further_axes(
    known: Examples, described: np.ndarray, plane: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """What the place on the pad leaves unexplained, within each group of similar sounds.

    Two chords vary in different partials, so principal axes of the whole set would each serve only a few.
    """
    axes, n_groups = np.zeros((len(plane), count)), max(len(plane) // _GROUP_SIZE, 1)
    n_groups = min(n_groups, len(np.unique(described, axis=0)))
    groups = sklearn.cluster.KMeans(n_groups, n_init=8, random_state=seed).fit_predict(described)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        heard, traits = _as_heard(known.take(own))
        placed = np.c_[np.ones(len(own)), plane[own]][:, : 3 if len(own) > count + 2 else 1]
        unexplained = np.eye(len(own)) - placed @ np.linalg.pinv(placed)
        variances, scores = np.linalg.eigh(unexplained @ (heard @ heard.T) @ unexplained)
        scores = (scores * np.maximum(variances, 0) ** 0.25)[:, ::-1][:, :count]
        # Turned to agree with the same plain traits, an axis means much the same in every group.
        traits = sklearn.preprocessing.normalize(unexplained @ traits, axis=0) @ np.eye(
            traits.shape[1], count
        )
        left, _, right = np.linalg.svd(scores.T @ traits, full_matrices=False)
        axes[own] = scores @ left @ right / (scores.std() + 1e-9)
    return axes


def _as_heard(clips: Examples) -> tuple[np.ndarray, np.ndarray]:
    """[clip, cell] the levels that can be heard; and [clip, trait] their broad shape in time and pitch."""
    slots, places = np.unique(clips.columns, return_inverse=True)
    levels = np.zeros((len(places), len(slots), N_KNOTS), np.float32)
    audible = np.maximum(clips.tables[:, HELD_ROWS] - _AUDIBLE_DB, 0).swapaxes(1, 2)
    levels[np.arange(len(places))[:, None], places] = audible * (clips.columns >= 0)[..., None]
    levels = (levels - levels.mean(axis=0)) * np.sqrt(np.gradient(KNOT_TIMES_S) / 0.07)
    traits = scipy.fft.dctn(levels, axes=(1, 2))[:, :8, :2].reshape(len(places), -1)
    return levels.reshape(len(places), -1), traits


def make_pad(
    latents: np.ndarray,
    described: np.ndarray,
    names: Sequence[str],
    levels_db: np.ndarray,
    old_places: np.ndarray | None,
) -> Pad:
    """Clips that are close in `described` stay together."""
    regions, labels = np.unique(names, return_inverse=True)
    points = (
        _spread_evenly(latents[:, :2], described) if old_places is None else nearest_even_points(old_places)
    )
    return Pad(
        points, latents, labels.astype(np.int32), levels_db, axis_spans_of(latents), tuple(regions.tolist())
    )


def axis_spans_of(latents: np.ndarray) -> np.ndarray:
    return np.maximum(4 * latents.std(axis=0), 1e-3)


def describe(features: np.ndarray) -> np.ndarray:
    """Coordinates in which the same notes are close, however hard they were played."""
    body = features[:, BODY] ** 2
    return np.c_[body / np.linalg.norm(body, axis=1, keepdims=True), 0.05 * features[:, -1]]


def _spread_evenly(plane: np.ndarray, described: np.ndarray) -> np.ndarray:
    """Gives every clip the same area of the unit square, by optimal transport."""
    goals = 0.5 + 0.29 * _standardised(plane)
    n_alike = int(np.clip(len(plane) // 12, 1, 30))
    alike = sklearn.neighbors.kneighbors_graph(described, n_alike, include_self=True)
    alike = alike.multiply(alike.T)  # Only where each counts the other among its nearest.
    alike = sklearn.preprocessing.normalize(alike + 1e-3 * scipy.sparse.eye(len(plane)), "l1")
    own_offsets = goals - alike @ goals
    # Transport alone leaves thin strips. Pulling alike clips together rounds them into patches to aim at.
    for _ in range(_ROUNDING_STEPS):
        placed = nearest_even_points(goals)
        goals = alike @ (alike @ (alike @ placed)) + 0.05 * own_offsets
    return placed


def nearest_even_points(goals: np.ndarray) -> np.ndarray:
    points = _even_points(len(goals))
    # Products would give the same answer, but take the solver ten times as long.
    costs = scipy.spatial.distance.cdist(goals, points, "sqeuclidean")
    return points[scipy.optimize.linear_sum_assignment(costs)[1]]


def _even_points(count: int) -> np.ndarray:
    """[count, 2] in rows, as close to a square grid as the count allows."""
    points = []
    for row in np.array_split(np.arange(count), round(count**0.5)):
        y = (row.mean() + 0.5) / count
        points += [((place + 0.5) / len(row), y) for place in range(len(row))]
    return np.array(points, np.float32)
