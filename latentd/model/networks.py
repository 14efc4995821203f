"""The modal VAE's two networks. Training and playing both run these definitions."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.shape import (
    ENCODER_WIDTH,
    ENVELOPE_RANK,
    FLOOR_DB,
    N_BANDS,
    N_CURVES,
    N_FOURIER,
    N_ROWS,
    N_SLOTS,
    N_VARIANTS,
    TRUNK_WIDTHS,
)
from latentd.parameters import MAX_AXES

_DB_PER_UNIT = 20.0  # Keeps the weights of order 1 while the outputs span 80 dB.


class Encoder(nn.Module):
    dims: int

    @nn.compact
    def __call__(self, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        """[..., N_FEATURES] to the mean and the log standard deviation of z, each [..., dims]."""
        hidden = features
        for layer in range(2):
            hidden = nn.gelu(nn.Dense(ENCODER_WIDTH, name=f"hidden_{layer}")(hidden))
        posterior = nn.Dense(2 * self.dims, name="posterior", kernel_init=nn.initializers.zeros)(hidden)
        return posterior[..., : self.dims], posterior[..., self.dims :] - 4.0


class Outline(NamedTuple):
    """The part of a sound that has no time axis."""

    peaks_db: jax.Array  # [..., N_SLOTS + N_BANDS], relative to level_db
    level_db: jax.Array  # [...]
    hold_s: jax.Array  # [...] how long the player held the key
    style: jax.Array  # [..., ENVELOPE_RANK] what `Decoder.table` needs to know of z


class Decoder(nn.Module):
    """Decodes in two stages, so that envelopes are computed only for the slots that sound."""

    def setup(self) -> None:
        self.fourier = self.param("fourier", _fourier_frequencies)
        self.trunk = [nn.Dense(width) for width in TRUNK_WIDTHS]
        self.head = nn.Dense(N_SLOTS + N_BANDS + 2 + ENVELOPE_RANK, kernel_init=nn.initializers.normal(0.01))
        self.columns = self.param("columns", nn.initializers.normal(0.05), (N_SLOTS + N_BANDS, ENVELOPE_RANK))
        self.curves = self.param("curves", _cosine_curves)
        self.mean_curve = self.param("mean_curve", nn.initializers.zeros, (N_ROWS, 1))

    def __call__(self, z: jax.Array) -> Outline:
        """z is [..., MAX_AXES], with zeros after the model's own dimensions."""
        angles = z @ jax.lax.stop_gradient(self.fourier)
        hidden = jnp.concatenate([z, jnp.sin(angles), jnp.cos(angles)], axis=-1)
        for layer in self.trunk:
            hidden = nn.gelu(layer(hidden))
        peaks, level, hold, style = jnp.split(self.head(hidden), N_SLOTS + N_BANDS + np.arange(3), axis=-1)
        return Outline(
            peaks_db=FLOOR_DB + _DB_PER_UNIT * peaks,
            level_db=_DB_PER_UNIT * (level[..., 0] - 1),
            hold_s=jnp.exp(hold[..., 0]),
            style=style + (np.arange(ENVELOPE_RANK) < N_CURVES),
        )

    def table(self, style: jax.Array, columns: jax.Array) -> jax.Array:
        """[..., N_ROWS, column] for the given slots and bands. Held levels are relative to each peak."""
        variants = jnp.take(self.columns, columns, axis=0, mode="clip") * style[..., None, :]
        weights = sum(jnp.split(variants, N_VARIANTS, axis=-1))
        return _DB_PER_UNIT * (jnp.einsum("rk,...ck->...rc", self.curves, weights) + self.mean_curve)


def pad_latent(z: jax.Array, pitch: jax.Array | float = 0.0) -> jax.Array:
    """[..., MAX_AXES]. A pitched decoder is told the note's coordinate on the last."""
    return jnp.pad(z, [(0, 0)] * (z.ndim - 1) + [(0, MAX_AXES - z.shape[-1])]).at[..., -1].add(pitch)


def _fourier_frequencies(key: jax.Array) -> jax.Array:
    """Fine detail on the pad's two axes, where sounds lie side by side; gentle change on the others."""
    detail = np.geomspace(0.5, 20.0, N_FOURIER) * np.where(np.arange(MAX_AXES) < 2, 1.0, 0.1)[:, None]
    return jax.random.normal(key, (MAX_AXES, N_FOURIER)) * detail.astype(np.float32)


def _cosine_curves(_key: jax.Array) -> jax.Array:
    row, order = np.arange(N_ROWS)[:, None] + 0.5, np.arange(N_CURVES)
    return jnp.asarray(np.cos(np.pi * row * order / N_ROWS) / np.sqrt(4 + order), jnp.float32)
