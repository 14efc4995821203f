"""A last axis for how the key comes up: early and sharply at one end, late and slowly at the other.

Left to itself, the decoder learns each take's hold by heart, and cannot reach a new one's. So training
sets this axis at random, and moves the targets with it.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import shape
from latentd_train.slots import Examples

_LEAST_DIMS = 5
_REACH, _SPREAD = 4.0, 1.8  # Of z, at most and as a standard deviation
_HOLD_PER_UNIT = 0.04  # Of the hold's logarithm
_SLOWING_PER_UNIT = 0.3
_IS_RELEASE = np.isin(np.arange(shape.N_ROWS), np.arange(shape.N_ROWS)[shape.RELEASE_ROWS])[:, None]


class ReleaseAxis(NamedTuple):
    number: int
    usual_log_hold: float

    @classmethod
    def for_clips(cls, clips: Examples, dims: int) -> "ReleaseAxis | None":
        """Only if there are axes to spare, and the sounds are not one-shots."""
        if dims < _LEAST_DIMS or clips.tables[:, shape.RELEASE_ROWS].any(axis=(1, 2)).mean() < 0.8:
            return None
        return cls(dims - 1, float(np.median(np.log(clips.hold_s))))

    def place_of(self, log_hold: jax.Array | np.ndarray) -> jax.Array:
        return jnp.clip((log_hold - self.usual_log_hold) / _HOLD_PER_UNIT, -_REACH, _REACH)

    def moved(self, z: jax.Array, noise: jax.Array) -> jax.Array:
        return z.at[:, self.number].set(_SPREAD * noise)

    def log_hold_at(self, z: jax.Array, own: jax.Array) -> jax.Array:
        return own + _HOLD_PER_UNIT * (z[:, self.number] - self.place_of(own))

    def at_usual_speed(self, z: jax.Array, tables: jax.Array) -> jax.Array:
        """Undoes the slowing that is wanted of the decoder, so that its tables compare with the clips'."""
        return tables * jnp.exp(_SLOWING_PER_UNIT * z[:, self.number, None, None] * _IS_RELEASE)
