"""How well a network predicts whole pieces."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from latentd.chorale.music.frames import Chorale
from latentd.chorale.network.weights import Weights
from latentd_train.chorale.examples import Example
from latentd_train.chorale.literal import LiteralExample
from latentd_train.chorale.networks import NETWORKS, fresh_state
from latentd_train.chorale.sketches import SketchExample

EXAMPLES: dict[str, type[Example | LiteralExample | SketchExample]] = {
    "chords": Example,
    "bachbot": LiteralExample,
    "sketch": SketchExample,
}


class Scorer:
    """The default network's token is one voice in one frame. BachBot's are the literal ones."""

    def __init__(self, arch: str, chorales: list[Chorale]) -> None:
        self._arch = arch
        self._steps = joined([EXAMPLES[arch](chorale).as_written() for chorale in chorales])
        voice_tokens = sum(chorale.pitches.size for chorale in chorales)
        self._n_tokens = voice_tokens if arch == "chords" else len(self._steps.first)

    def nats_per_token(self, arrays: dict[str, Any]) -> float:
        return float(np.sum(_nats(self._arch, arrays, self._steps), dtype=float)) / self._n_tokens

    def check(self, weights: Weights) -> None:
        expected = jax.eval_shape(lambda: first_weights(self._arch, self._steps, jax.random.key(0)))
        weights.require({name: array.shape for name, array in expected.items()})


def first_weights(arch: str, steps: Any, key: jax.Array) -> dict[str, Any]:
    network = NETWORKS[arch]()
    sample = _one_row(jax.tree.map(lambda array: array[:1], steps))
    return dict(network.init(key, sample, fresh_state(network, 1))["params"])


def joined(pieces: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *pieces)


@partial(jax.jit, static_argnums=0)
def _nats(arch: str, arrays: dict[str, Any], steps: Any) -> jax.Array:
    network = NETWORKS[arch]()
    return network.apply({"params": arrays}, _one_row(steps), fresh_state(network, 1))[0]


def _one_row(steps: Any) -> Any:
    return jax.tree.map(lambda array: array[:, None], steps)
