"""The paper's features, GANSynth's log mel power and instantaneous frequency, and their inverse."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.features import RATE
from latentd.model.paper.shape import N_FRAMES, N_MELS, N_SAMPLES

_N_FFT, _HOP = 2048, 512
_OVERLAP = _N_FFT // _HOP
_LEAD = (N_FRAMES - 1) * _HOP + _N_FFT - N_SAMPLES  # Zeros in front
_FLOOR = 1e-6
_SCALE = 13.82  # Takes the floor to -1, where the decoder's tanh ends.
_NARROWEST_BINS = 1.5
_MEL_CORNER_HZ = 700.0
_WINDOW = np.hanning(_N_FFT + 1)[:-1].astype(np.float32)


def to_spectrogram(sound: jax.Array | np.ndarray) -> jax.Array:
    """[N_SAMPLES] to [N_FRAMES, N_MELS, 2], from -1 to 1."""
    hops = jnp.pad(sound, (_LEAD, 0)).reshape(-1, _HOP)
    frames = jnp.concatenate([hops[at : at + N_FRAMES] for at in range(_OVERLAP)], axis=1)
    spectra = jnp.fft.rfft(frames * _WINDOW)[:, 1:]
    power = jnp.square(jnp.abs(spectra)) @ _to_mel()
    # Steps are projected, not their sums: it comes to the same, and keeps float32's precision.
    half_turns = _wrap(jnp.diff(jnp.angle(spectra) / np.pi, axis=0, prepend=0)) @ _to_mel()
    return jnp.stack([jnp.log(power + _FLOOR) / _SCALE, _wrap(half_turns)], axis=-1)


def to_sound(spectrogram: jax.Array) -> jax.Array:
    """[N_FRAMES, N_MELS, 2] to [N_SAMPLES]."""
    power = jnp.maximum(jnp.exp(spectrogram[..., 0] * _SCALE) - _FLOOR, 0) @ _from_mel()
    phase = np.pi * jnp.cumsum(spectrogram[..., 1], axis=0) @ _from_mel()
    spectra = jnp.pad(jnp.sqrt(power) * jnp.exp(1j * phase), [(0, 0), (1, 0)])
    frames = jnp.fft.irfft(spectra) * (_WINDOW * _HOP / np.square(_WINDOW).sum())
    quarters = jnp.split(frames, _OVERLAP, axis=1)
    hops = jnp.stack([jnp.pad(each, [(at, _OVERLAP - 1 - at), (0, 0)]) for at, each in enumerate(quarters)])
    return hops.sum(axis=0).reshape(-1)[_LEAD:]


def _wrap(half_turns: jax.Array) -> jax.Array:
    return (half_turns + 1) % 2 - 1


@cache
def _to_mel() -> np.ndarray:
    """[bin, band] HTK triangles of peak 1. Low ones are widened, or some would fall between two bins."""
    corners = np.geomspace(_MEL_CORNER_HZ, RATE / 2 + _MEL_CORNER_HZ, N_MELS + 2)
    centres = corners[1:-1]
    narrowest = np.exp(np.arcsinh(_NARROWEST_BINS * RATE / _N_FFT / 2 / centres))
    ratios = np.maximum(corners[1] / corners[0], narrowest)
    bins = np.fft.rfftfreq(_N_FFT, 1 / RATE)[1:, None] + _MEL_CORNER_HZ
    rising = (bins - centres / ratios) / (centres - centres / ratios)
    falling = (centres * ratios - bins) / (centres * ratios - centres)
    return np.maximum(np.minimum(rising, falling), 0).astype(np.float32)


@cache
def _from_mel() -> np.ndarray:
    """[band, bin] the transpose, scaled so that a flat spectrum comes back as it was."""
    to_mel = _to_mel()
    return to_mel.T / np.maximum(to_mel @ to_mel.sum(axis=0), 1e-8)
