"""A bank of sine oscillators. Phase is a uint32 fraction of a turn, so it wraps exactly and never drifts."""

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.shape import LOWEST_HZ
from latentd.synthesis.controls import SEGMENT_FRAMES

_NYQUIST_FADE = 0.04  # Of the sample rate: a bent partial fades out before it could alias.


def _fit_sine() -> list[float]:
    """sin(pi x) = x (1 - x^2) p(x^2), to within -100 dB."""
    x = np.cos(np.linspace(0.01, np.pi / 2 - 0.01, 200))
    terms = (x * (1 - x**2))[:, None] * np.vander(x**2, 4)
    return np.linalg.lstsq(terms, np.sin(np.pi * x))[0].tolist()


_SINE_COEFFICIENTS = _fit_sine()


def sine(phase: jax.Array) -> jax.Array:
    """A polynomial, because XLA vectorises it on the CPU and does not vectorise `jnp.sin`."""
    x = jax.lax.bitcast_convert_type(phase, jnp.int32).astype(jnp.float32) * 2.0**-31
    square = x * x
    series = jnp.full_like(x, _SINE_COEFFICIENTS[0])
    for coefficient in _SINE_COEFFICIENTS[1:]:
        series = series * square + coefficient
    return x * (1 - square) * series


def audible(hz: jax.Array, sample_rate: int) -> jax.Array:
    """A gain that silences what would be rumble or would pass Nyquist."""
    return jnp.clip((0.5 - hz / sample_rate) / _NYQUIST_FADE, 0, 1) * jnp.clip(hz / LOWEST_HZ * 4 - 3, 0, 1)


def phase_steps(hz: jax.Array, sample_rate: int) -> jax.Array:
    return (jnp.clip(hz / sample_rate, 0, 0.4999) * 2.0**32).astype(jnp.int32).astype(jnp.uint32)


def oscillate(phases: jax.Array, steps: jax.Array) -> jax.Array:
    """One segment of each partial, as [partial, frame]."""
    return sine(phases[:, None] + steps[:, None] * np.arange(SEGMENT_FRAMES, dtype=np.uint32))


def scramble(seed: jax.Array) -> jax.Array:
    """A well-mixed uint32 for each uint32."""
    for multiplier in (0x9E3779B1, 0x85EBCA77):
        seed = (seed ^ (seed >> 15)) * np.uint32(multiplier)
    return seed ^ (seed >> 16)
