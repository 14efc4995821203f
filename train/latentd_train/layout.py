"""Where sounds lie: a first layout for the encoder to start from, and the even spread of the pad."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.spatial
import sklearn.cluster
import sklearn.decomposition
import sklearn.manifold
import sklearn.neighbors
import sklearn.preprocessing

from latentd.model.features import BODY
from latentd.model.pad import Pad

MAX_UNNAMED_REGIONS = 32
_SPREAD = 0.6
_ROUNDING_STEPS = 20
_WORD = re.compile(r"[^\W\d_]{3,24}")


def first_layout(features: np.ndarray, dims: int, seed: int, old_places: np.ndarray | None) -> np.ndarray:
    """[clip, dims] with similar sounds together. From a random start, a 2-D VAE tears chords apart."""
    described = describe(features)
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
    layout[:, :2] = (layout[:, :2] - layout[:, :2].mean(axis=0)) / layout[:, :2].std(axis=0)
    # t-SNE packs takes of one sound too tightly for the decoder to tell apart.
    layout[:, :2] += _SPREAD * (3.5 * (_spread_evenly(layout[:, :2], described) - 0.5) - layout[:, :2])
    if (n_more := min(dims, len(features)) - 2) > 0:
        # The other axes start with what the place on the pad leaves unexplained.
        _, near = scipy.spatial.KDTree(layout).query(layout, min(20, len(features)))
        unexplained = features - features[near].mean(axis=1)
        layout[:, 2 : 2 + n_more] = sklearn.decomposition.PCA(n_more, random_state=seed).fit_transform(
            unexplained
        )
    return ((layout - layout.mean(axis=0)) / (layout.std(axis=0) + 1e-9)).astype(np.float32)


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
    goals = 0.5 + 0.29 * (plane - plane.mean(axis=0)) / (plane.std(axis=0) + 1e-9)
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
    return points[scipy.optimize.linear_sum_assignment(goals @ points.T, maximize=True)[1]]


def _even_points(count: int) -> np.ndarray:
    """[count, 2] in rows, as close to a square grid as the count allows."""
    points = []
    for row in np.array_split(np.arange(count), round(count**0.5)):
        y = (row.mean() + 0.5) / count
        points += [((place + 0.5) / len(row), y) for place in range(len(row))]
    return np.array(points, np.float32)


def name_the_rest(
    points: np.ndarray, names: Sequence[str | None], words: Sequence[Sequence[str]], seed: int
) -> list[str]:
    """Groups the clips without a name. A group is called by a word that most of its files have."""
    unnamed = np.flatnonzero([name is None for name in names])
    named, taken = [name or "" for name in names], set(names)
    if not len(unnamed):
        return named
    n_distinct = len(np.unique(points[unnamed].round(4), axis=0))
    n_groups = min(MAX_UNNAMED_REGIONS, n_distinct, round(len(unnamed) ** 0.5) + 1)
    clusters = sklearn.cluster.KMeans(n_groups, random_state=seed).fit_predict(points[unnamed])
    stems = [dict.fromkeys(_WORD.findall(" ".join(each).casefold()), 1) for each in words]
    everywhere = Counter(word for each in stems for word in each)
    for cluster in range(n_groups):
        own = unnamed[clusters == cluster]
        counts = Counter(word for index in own for word in stems[index])
        telling = [
            word for word, n in counts.most_common() if 2 * n > len(own) and everywhere[word] < len(names)
        ]
        word = min(telling, key=lambda word: (-counts[word], everywhere[word]), default="sound")
        tries = (f"{word}{number}" if number > 1 or not telling else word for number in itertools.count(1))
        taken.add(name := next(each for each in tries if each not in taken))
        for index in own:
            named[index] = name
    return named
