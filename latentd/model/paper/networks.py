"""The paper's two networks. At FULL_WIDTH they have its parameters."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.paper.shape import BLOCK_FACTORS, SMALLEST, SQUARE_KERNEL, WIDE_KERNEL

LEAKY_SLOPE = 0.3
_convolution = partial(nn.Conv, kernel_size=SQUARE_KERNEL)
_leaky = partial(nn.leaky_relu, negative_slope=LEAKY_SLOPE)


class Encoder(nn.Module):
    dims: int
    width: int

    @nn.compact
    def __call__(self, spectrograms: jax.Array) -> tuple[jax.Array, jax.Array]:
        """[clip, N_FRAMES, N_MELS, 2] to the mean and the log variance of z, each [clip, dims]."""
        hidden = nn.Dense(self.width, name="inlet")(spectrograms)
        for block, factor in enumerate(BLOCK_FACTORS):
            for layer in ("first", "second"):
                hidden = _leaky(_convolution(self.width * factor, name=f"{layer}_{block}")(hidden))
            n_clips, n_frames, n_bands, _ = hidden.shape
            hidden = hidden.reshape(n_clips, n_frames // 2, 2, n_bands // 2, 2, -1).mean(axis=(2, 4))
        posterior = nn.Dense(2 * self.dims, name="posterior")(hidden.reshape(len(hidden), -1))
        return posterior[:, : self.dims], posterior[:, self.dims :]


class Decoder(nn.Module):
    """At a stride of 1, the paper's transposed convolutions are plain ones with the kernel turned round."""

    width: int

    @nn.compact
    def __call__(self, z: jax.Array) -> jax.Array:
        """[clip, dims] to [clip, N_FRAMES, N_MELS, 2]."""
        size = (*SMALLEST, self.width * BLOCK_FACTORS[-1])
        hidden = nn.Dense(int(np.prod(size)), name="inlet")(z).reshape(-1, *size)
        for block, factor in enumerate(reversed(BLOCK_FACTORS)):
            for layer, kind in (("first", Enlargement), ("second", _convolution)):
                hidden = _leaky(kind(self.width * factor, name=f"{layer}_{block}")(hidden))
                hidden = nn.LayerNorm(epsilon=1e-3, name=f"{layer}_norm_{block}")(hidden)
        return jnp.tanh(nn.Dense(2, name="outlet")(hidden))


class Enlargement(nn.Module):
    """Nearest upsampling by 2 and then a WIDE_KERNEL convolution, as one convolution of the small picture.

    Taps that would read copies of one cell are added up first, which saves almost half the arithmetic.
    """

    channels: int

    @nn.compact
    def __call__(self, small: jax.Array) -> jax.Array:
        n_clips, n_frames, n_bands, n_inputs = small.shape
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (*WIDE_KERNEL, n_inputs, self.channels))
        bias = self.param("bias", nn.initializers.zeros, (self.channels,))
        (down, padding_down), (across, padding_across) = map(_cells_read, WIDE_KERNEL)
        merged = jnp.einsum("pta,qfb,tfio->abipqo", down, across, kernel)
        quarters = jax.lax.conv_general_dilated(
            small,
            merged.reshape(*merged.shape[:3], -1),
            (1, 1),
            (padding_down, padding_across),
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        rows = quarters.reshape(n_clips, n_frames, n_bands, 2, -1).swapaxes(2, 3)
        return rows.reshape(n_clips, 2 * n_frames, 2 * n_bands, -1) + bias


def _cells_read(n_taps: int) -> tuple[np.ndarray, tuple[int, int]]:
    """[even or odd output, tap, cell] with a 1 where the tap reads the cell, and the padding that needs."""
    offsets = (np.arange(2)[:, None] + np.arange(n_taps) - n_taps // 2) // 2
    first, last = int(offsets.min()), int(offsets.max())
    return (offsets[..., None] == np.arange(first, last + 1)).astype(np.float32), (-first, last)
