"""Gives every clip the name of its region, from its file's name or else from the group that it falls into."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sklearn.cluster

from latentd_train import corpus

MAX_UNNAMED_REGIONS = 32
_KIT_SIZE = 16
_WORD = re.compile(r"[^\W\d_]{3,24}")


def name_clips(latents: np.ndarray, paths: Sequence[Path], seed: int) -> list[str]:
    """So few sounds as a drum kit has are all meant to be told apart, and each gets a region."""
    labels, words = [*map(corpus.label_of, paths)], [*map(corpus.words_of, paths)]
    return name_the_rest(latents, labels, words, seed, len(paths) if len(paths) <= _KIT_SIZE else 0)


def name_the_rest(
    points: np.ndarray,
    names: Sequence[str | None],
    words: Sequence[Sequence[str]],
    seed: int,
    n_groups: int = 0,
) -> list[str]:
    """Groups the clips without a name. A group is called by a word that most of its files have."""
    unnamed = np.flatnonzero([name is None for name in names])
    named, taken = [name or "" for name in names], set(names)
    if not len(unnamed):
        return named
    n_distinct = len(np.unique(points[unnamed].round(4), axis=0))
    n_groups = min(MAX_UNNAMED_REGIONS, n_distinct, n_groups or round(len(unnamed) ** 0.5) + 1)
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
