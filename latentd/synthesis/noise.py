"""Band noise for what is not a partial: the hammer's thump, the room, a bow's hiss."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.shape import BAND_CENTRES_HZ, BAND_CORNER_HZ, N_BANDS, band_spectra
from latentd.synthesis.controls import SEGMENT_FRAMES

LOOP_SEGMENTS = 512  # 1.4 s at 48 kHz: long enough not to be heard as a loop.
_WARPED_CENTRES = np.log(BAND_CENTRES_HZ + BAND_CORNER_HZ).astype(np.float32)
_BAND_STEP = float(_WARPED_CENTRES[1] - _WARPED_CENTRES[0])


@lru_cache(maxsize=1)
def noise_loops(sample_rate: int) -> np.ndarray:
    """[segment, band, frame] seamless loops, each as strong as a unit sine, less what passes Nyquist."""
    n_frames = LOOP_SEGMENTS * SEGMENT_FRAMES
    bin_hz = sample_rate / n_frames
    power = band_spectra(np.arange(max(n_frames // 2, int(20_000 / bin_hz)) + 1) * bin_hz)
    size = np.sqrt(power / power.sum(axis=1, keepdims=True))[:, : n_frames // 2]
    spectrum = np.zeros(size.shape, np.complex64)
    used = size > 0
    spectrum[used] = size[used] * np.exp(2j * np.pi * np.random.default_rng(0).random(used.sum()))
    loops = np.fft.irfft(spectrum, n_frames) * (n_frames / 2)
    return np.ascontiguousarray(loops.reshape(N_BANDS, -1, SEGMENT_FRAMES).swapaxes(0, 1), np.float32)


def transpose_bands(amplitudes: jax.Array, pitch_ratio: jax.Array) -> jax.Array:
    """Moves the noise's spectrum with the pitch."""
    source_hz = BAND_CENTRES_HZ.astype(np.float32) / pitch_ratio
    sources = (jnp.log(source_hz + BAND_CORNER_HZ) - _WARPED_CENTRES[0]) / _BAND_STEP
    inside = jnp.clip(sources, 0, N_BANDS - 1)
    below = jnp.minimum(inside.astype(jnp.int32), N_BANDS - 2)
    low, high = (jnp.take(amplitudes, band, mode="clip") for band in (below, below + 1))
    fade = jnp.maximum(1 - jnp.abs(sources - inside) / 2, 0)
    return (low + (high - low) * (inside - below.astype(jnp.float32))) * fade
