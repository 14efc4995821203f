"""Finds the z of a recording: the encoder's guess, then the nearby z whose decoded sound fits best.

The encoder has seen a few hundred clips, and a new one can land beside its chord and not in it.
Asking the decoder mends that (semi-amortised inference).
"""

from functools import cache
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import features
from latentd.model.file import Model, Weights
from latentd.model.networks import Encoder, pad_latent
from latentd.model.shape import N_PARTIALS, band_spectra
from latentd.synthesis import sound

_N_CANDIDATES = 64
_ROUNDS = 3
_RANGE_DB = 60.0
_LEVEL_WEIGHT = 0.12  # A recording made at another level still finds its sound.
_TIMES_S = np.arange(1, 61) * 0.064
_N_FFT = 2048
_BIN_HZ = features.RATE / _N_FFT


def find_latent(model: Model, samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """[dims] for mono samples."""
    heard = features.excerpt(samples, sample_rate)
    guess = np.asarray(_guess(model.encoder, features.encoder_features(heard)))
    target_db = _spectrogram_db(heard)

    def misfits(latents: np.ndarray) -> np.ndarray:
        return np.asarray(_misfits(model.decoder, model.slot_hz, latents.astype(np.float32), target_db))

    known = model.pad.latents[np.argsort(np.square(model.pad.latents - guess).sum(axis=1))]
    tried = np.resize(np.r_[[guess], known], (2 * _N_CANDIDATES, len(guess)))
    scores = np.concatenate([misfits(half) for half in np.split(tried, 2)])
    random = np.random.default_rng(0)
    for step in 0.04 * 0.5 ** np.arange(_ROUNDS):
        best = tried[np.argsort(scores)[:4]]
        near = np.resize(best, (_N_CANDIDATES, len(guess))) + step * random.normal(
            size=(_N_CANDIDATES, len(guess))
        )
        tried, scores = np.r_[tried, near], np.r_[scores, misfits(near)]
    return tried[scores.argmin()].astype(np.float32)


def usual_hold_s(model: Model, z: np.ndarray) -> float:
    """How long the player held the key for sounds like this one."""
    return float(_hold_s(model.decoder, model.slot_hz, z))


@jax.jit
def _hold_s(decoder: Weights, slot_hz: jax.Array, z: jax.Array) -> jax.Array:
    return sound.decode(decoder, slot_hz, pad_latent(z)).hold_s


@jax.jit
def _guess(encoder: Weights, heard: jax.Array) -> jax.Array:
    dims = len(encoder["posterior"]["bias"]) // 2
    return cast(tuple[jax.Array, jax.Array], Encoder(dims).apply({"params": encoder}, heard))[0]


@jax.jit
def _misfits(decoder: Weights, slot_hz: jax.Array, latents: jax.Array, target_db: jax.Array) -> jax.Array:
    partial_responses, band_responses = _responses()

    def misfit(z: jax.Array) -> jax.Array:
        decoded = sound.decode(decoder, slot_hz, pad_latent(z))

        def levels_db(time_s: jax.Array) -> jax.Array:
            released_s = jnp.maximum(time_s - decoded.hold_s, 0)
            return sound.levels_db(
                decoded.peaks_db, lambda row: decoded.table[row], sound.moment(time_s, released_s)
            )

        power = 10 ** (jnp.maximum(jax.vmap(levels_db)(jnp.asarray(_TIMES_S, jnp.float32)), -200) / 10)
        responses = jnp.take(partial_responses, jnp.round(decoded.hz).astype(jnp.int32), axis=0, mode="clip")
        spectrogram = power[:, :N_PARTIALS] @ responses + power[:, N_PARTIALS:] @ band_responses + 1e-20
        louder_db = 10 * jnp.log10(spectrogram.sum() / jnp.sum(10 ** (target_db / 10)))
        floor_db = target_db.max() - _RANGE_DB
        apart = jnp.maximum(10 * jnp.log10(spectrogram) - louder_db, floor_db) - jnp.maximum(
            target_db, floor_db
        )
        return jnp.abs(apart).sum() / jnp.sum(target_db > floor_db) + _LEVEL_WEIGHT * jnp.abs(louder_db)

    return jax.lax.map(misfit, latents)


def _spectrogram_db(heard: np.ndarray) -> np.ndarray:
    starts = np.round(_TIMES_S * features.RATE).astype(int) - _N_FFT // 2
    frames = heard[starts[:, None] + np.arange(_N_FFT)] * np.hanning(_N_FFT)
    power = np.abs(np.fft.rfft(frames) * (4 / _N_FFT)) ** 2
    return (10 * np.log10(power @ features.mel_triangles(_N_FFT).T + 1e-20)).astype(np.float32)


@cache
def _responses() -> tuple[np.ndarray, np.ndarray]:
    """What `_spectrogram_db` shows of a sine at each whole hertz, and of each noise band."""
    hz = np.arange(features.RATE // 2 + 1)
    bins = np.round(hz / _BIN_HZ).astype(int)[:, None] + np.arange(-4, 5)
    lobes = features.hann_power(bins - hz[:, None] / _BIN_HZ).astype(np.float32)
    triangles = features.mel_triangles(_N_FFT).T.astype(np.float32)
    sines = np.einsum("fb,fbm->fm", lobes, triangles[bins.clip(0, _N_FFT // 2)])
    bands = band_spectra(np.arange(20_000))
    return sines, ((bands / bands.sum(axis=1, keepdims=True))[:, hz] @ sines).astype(np.float32)
