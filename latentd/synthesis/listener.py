"""Finds the z of a recording: the encoder's guess, then the nearby z whose decoded sound fits best.

The encoder has seen a few hundred clips, and a new one can land beside its chord and not in it.
Asking the decoder mends that (semi-amortised inference).
"""

from functools import cache
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import features
from latentd.model.file import Model, Weights
from latentd.model.networks import Encoder, pad_latent
from latentd.model.shape import N_BANDS, N_PARTIALS, band_spectra
from latentd.parameters import MIDDLE_C
from latentd.synthesis import noise, sound

_N_CANDIDATES = 64
_ROUNDS = 3
_N_DESCENTS, _N_STEPS, _DAMPING = 8, 8, 0.05
_STEP_SIZES = np.array([0, 0.2, 0.5, 1, 2], np.float32)
RANGE_DB = 60.0
_LEVEL_WEIGHT = 0.12  # A recording made at another level still finds its sound.
_TIMES_S = np.arange(1, 61) * 0.064
_N_FFT = 2048
_BIN_HZ = features.RATE / _N_FFT


class _Decoder(NamedTuple):
    """At one key."""

    weights: Weights
    slot_hz: np.ndarray
    coordinate: float
    ratio: float

    @classmethod
    def of(cls, model: Model, note: float = MIDDLE_C) -> "_Decoder":
        coordinate = model.pitch_coordinate(note) if model.card.pitched else 0.0
        return cls(model.decoder, model.slot_hz, coordinate, 2 ** ((note - MIDDLE_C) / 12))

    def decode(self, z: jax.Array) -> sound.Sound:
        return sound.decode(self.weights, jnp.asarray(self.slot_hz), pad_latent(z, self.coordinate))


def find_latent(model: Model, samples: np.ndarray, sample_rate: int, note: float = MIDDLE_C) -> np.ndarray:
    """[dims] for mono samples. A pitched model needs to know their `note`."""
    heard = features.excerpt(samples, sample_rate)
    guess = np.asarray(_guess(model.encoder, features.encoder_features(heard)))
    decoder, target_db = jax.device_put((_Decoder.of(model, note), heard_db(heard)))

    def misfits(latents: np.ndarray) -> np.ndarray:
        return np.asarray(_misfits(decoder, latents.astype(np.float32), target_db))

    known = np.unique(model.pad.latents, axis=0)
    if model.card.axes:  # Its known sounds all lie in the middle of those axes.
        known[:, 2:] = guess[2:]
    known = known[np.argsort(np.square(known - guess).sum(axis=1))]
    tried = np.resize(np.r_[[guess], known], (2 * _N_CANDIDATES, len(guess)))
    scores = np.concatenate([misfits(half) for half in np.split(tried, 2)])
    if len(guess) > 2:  # Too many directions to try at random
        starts = tried[np.r_[0, np.argsort(scores[1:])[: _N_DESCENTS - 1] + 1]]
        ends = [_descend(decoder, z, model.pad.latent_bounds, target_db) for z in starts]
        return np.asarray(min(ends, key=lambda end: float(end[1]))[0])
    random = np.random.default_rng(0)
    for step in 0.04 * 0.5 ** np.arange(_ROUNDS):
        best = tried[np.argsort(scores)[:4]]
        near = np.resize(best, (_N_CANDIDATES, len(guess))) + step * random.normal(
            size=(_N_CANDIDATES, len(guess))
        )
        tried, scores = np.r_[tried, near], np.r_[scores, misfits(near)]
    return tried[scores.argmin()].astype(np.float32)


def usual_hold_s(model: Model, z: np.ndarray, note: float = MIDDLE_C) -> float:
    """How long the player held the key for sounds like this one."""
    return float(_hold_s(_Decoder.of(model, note), z))


def spectrograms_db(model: Model, latents: np.ndarray) -> np.ndarray:
    """[z, time, mel band] of decoded sounds, without synthesising them."""
    return np.asarray(_spectrograms_db(_Decoder.of(model), latents.astype(np.float32)))


@jax.jit
def band_moves(ratio: float) -> jax.Array:
    """[from, to] what transposing does to the amplitudes of the noise bands."""
    return jax.vmap(noise.transpose_bands, (0, None))(jnp.eye(N_BANDS), jnp.asarray(ratio))


@jax.jit
def _hold_s(decoder: _Decoder, z: jax.Array) -> jax.Array:
    return decoder.decode(z).hold_s


@jax.jit
def _guess(encoder: Weights, heard: jax.Array) -> jax.Array:
    dims = len(encoder["posterior"]["bias"]) // 2
    return cast(tuple[jax.Array, jax.Array], Encoder(dims).apply({"params": encoder}, heard))[0]


@jax.jit
def _spectrograms_db(decoder: _Decoder, latents: jax.Array) -> jax.Array:
    return jax.lax.map(lambda z: 10 * jnp.log10(heard_power(decoder.decode(z), decoder.ratio)), latents)


@jax.jit
def _misfits(decoder: _Decoder, latents: jax.Array, target_db: jax.Array) -> jax.Array:
    return jax.lax.map(lambda z: jnp.abs(_misses_db(decoder, z, target_db)).sum(), latents) / _n_heard(
        target_db
    )


@jax.jit
def _descend(
    decoder: _Decoder, z: jax.Array, bounds: jax.Array, target_db: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The best z near this one, and its misfit, by damped Gauss-Newton steps on the absolute error."""

    def step(z: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        misses, slope = jax.linearize(lambda z: _misses_db(decoder, z, target_db), z)
        slopes = jax.vmap(slope)(jnp.eye(len(z)))
        weighted = slopes / jnp.maximum(jnp.abs(misses), 1) / _n_heard(target_db)
        move = jnp.linalg.solve(weighted @ slopes.T + _DAMPING * jnp.eye(len(z)), weighted @ misses)
        tried = jnp.clip(z - _STEP_SIZES[:, None] * move, *bounds)
        scores = _misfits(decoder, tried, target_db)
        return tried[scores.argmin()], scores.min()

    z, scores = jax.lax.scan(step, z, length=_N_STEPS)
    return z, scores[-1]


def _misses_db(decoder: _Decoder, z: jax.Array, target_db: jax.Array) -> jax.Array:
    """How far each cell is from the target's at equal level, and last, how far the level is."""
    power, floor_db = heard_power(decoder.decode(z), decoder.ratio), target_db.max() - RANGE_DB
    louder_db = 10 * jnp.log10(power.sum() / jnp.sum(10 ** (target_db / 10)))
    apart = jnp.maximum(10 * jnp.log10(power) - louder_db, floor_db) - jnp.maximum(target_db, floor_db)
    return jnp.append(apart, _LEVEL_WEIGHT * _n_heard(target_db) * louder_db)


def _n_heard(target_db: jax.Array) -> jax.Array:
    return jnp.sum(target_db > target_db.max() - RANGE_DB, dtype=jnp.float32)


def heard_power(decoded: sound.Sound, ratio: float = 1.0) -> jax.Array:
    """[time, mel band] as `heard_db` would show the sound."""

    def levels_db(time_s: jax.Array) -> jax.Array:
        at = sound.moment(time_s, jnp.maximum(time_s - decoded.hold_s, 0))
        return sound.levels_db(decoded.peaks_db, lambda row: decoded.table[row], at)

    sizes = 10 ** (jnp.maximum(jax.vmap(levels_db)(jnp.asarray(_TIMES_S, jnp.float32)), -200) / 20)
    partial_responses, band_responses = _responses()
    hz = jnp.round(decoded.hz * ratio).astype(jnp.int32)
    partials = jnp.square(sizes[:, :N_PARTIALS]) @ jnp.take(partial_responses, hz, axis=0, mode="clip")
    return partials + jnp.square(sizes[:, N_PARTIALS:] @ band_moves(ratio)) @ band_responses + 1e-12


def heard_db(heard: np.ndarray) -> np.ndarray:
    """[time, mel band] of an excerpt."""
    starts = np.round(_TIMES_S * features.RATE).astype(int) - _N_FFT // 2
    frames = heard[starts[:, None] + np.arange(_N_FFT)] * np.hanning(_N_FFT)
    power = np.abs(np.fft.rfft(frames) * (4 / _N_FFT)) ** 2
    return (10 * np.log10(power @ features.mel_triangles(_N_FFT).T + 1e-20)).astype(np.float32)


@cache
def _responses() -> tuple[np.ndarray, np.ndarray]:
    """What `heard_db` shows of a sine at each whole hertz, and of each noise band."""
    hz = np.arange(features.RATE // 2 + 1)
    bins = np.round(hz / _BIN_HZ).astype(int)[:, None] + np.arange(-4, 5)
    lobes = features.hann_power(bins - hz[:, None] / _BIN_HZ).astype(np.float32)
    triangles = features.mel_triangles(_N_FFT).T.astype(np.float32)
    sines = np.einsum("fb,fbm->fm", lobes, triangles[bins.clip(0, _N_FFT // 2)])
    bands = band_spectra(np.arange(20_000))
    return sines, ((bands / bands.sum(axis=1, keepdims=True))[:, hz] @ sines).astype(np.float32)
