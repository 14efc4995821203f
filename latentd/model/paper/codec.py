"""From a sound to its z and back, through the paper's features and networks."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.file import Weights
from latentd.model.paper.networks import Decoder, Encoder
from latentd.model.paper.spectrogram import to_sound, to_spectrogram


def encode(encoder: Weights, sound: np.ndarray) -> np.ndarray:
    """[dims] the mean of z, for a `features.excerpt`."""
    return np.asarray(_encode(encoder, sound))


def decode(decoder: Weights, z: np.ndarray) -> np.ndarray:
    """[N_SAMPLES]. Axes of z after the model's own are ignored."""
    return np.asarray(_decode(decoder, z[: len(decoder["inlet"]["kernel"])].astype(np.float32)))


# At a GPU's default precision, phases would differ from those that the CPU decodes live.
@jax.jit
@jax.default_matmul_precision("highest")
def _encode(encoder: Weights, sound: jax.Array) -> jax.Array:
    network = Encoder(dims=len(encoder["posterior"]["bias"]) // 2, width=len(encoder["inlet"]["bias"]))
    posterior: Any = network.apply({"params": encoder}, to_spectrogram(sound)[None])
    return _finite(posterior[0][0])


@jax.jit
@jax.default_matmul_precision("highest")
def _decode(decoder: Weights, z: jax.Array) -> jax.Array:
    drawn: Any = Decoder(width=len(decoder["outlet"]["kernel"])).apply({"params": decoder}, z[None])
    return _finite(to_sound(drawn[0]))


def _finite(values: jax.Array) -> jax.Array:
    """Weights that pass a file's checks can still overflow, over so many layers."""
    return jnp.where(jnp.abs(values) < 1e6, values, 0)
