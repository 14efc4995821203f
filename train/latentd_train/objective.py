"""The training loss: the negative ELBO of each clip, and a term that fills the space between clips."""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from latentd.errors import UserError
from latentd.model import shape
from latentd.model.features import N_FEATURES
from latentd.model.file import Weights
from latentd.model.networks import Decoder, Encoder, Outline, pad_latent
from latentd.model.shape import FLOOR_DB
from latentd.synthesis.listener import RANGE_DB, heard_power
from latentd.synthesis.sound import Sound
from latentd_train.blends import Blend, dense_peaks
from latentd_train.harmonics import N_HARMONICS
from latentd_train.release_axis import ReleaseAxis
from latentd_train.slots import Examples

# The likelihood is Laplace in dB. Its scale is wide because neighbouring cells say much the same.
_SCALE_DB = 100.0
_PEAK_WEIGHT = 12.0
_LOUD_PEAK_WEIGHT, _LOUD_RANGE_DB = 10.0, 45.0
_LEVEL_WEIGHT = 200.0
_HOLD_WEIGHT = 20_000.0
_TOTAL_WEIGHT = 4.0
_SPECTROGRAM_WEIGHT = 6.0
_TUNING_WEIGHT = 40.0
_PIN_WEIGHT = 5000.0
_FULL_WEIGHT_DB = 28.0  # Above the floor. Weaker partials count for less.
_KNOT_WEIGHTS = np.clip(np.gradient(shape.KNOT_TIMES_S) / 0.07, 0.4, None)
_ROW_WEIGHTS = np.r_[_KNOT_WEIGHTS, [0.7] * shape.N_RELEASE_KNOTS, 1.0, 2.0].astype(np.float32)[:, None]
_IS_HELD = (np.arange(shape.N_ROWS) < shape.N_KNOTS)[:, None]
_FEATURE_NOISE = 0.005


class Terms(NamedTuple):
    """Each in nats a clip."""

    reconstruction: jax.Array
    kl: jax.Array

    def __str__(self) -> str:
        return f"reconstruction {self.reconstruction:.1f}, KL {self.kl:.1f}"

    def check(self, step: int) -> None:
        if not np.isfinite(np.array(self)).all():
            raise UserError(f"training diverged by step {step}; try another --seed or a smaller --beta")


class Noise(NamedTuple):
    """Each is [clip, ...], of unit variance."""

    features: jax.Array
    z: jax.Array

    @classmethod
    def draw(cls, n_clips: int, dims: int, key: jax.Array) -> "Noise":
        keys = jax.random.split(key)
        return cls(
            jax.random.normal(keys[0], (n_clips, N_FEATURES)), jax.random.normal(keys[1], (n_clips, dims))
        )


class Aims(NamedTuple):
    dims: int
    pitched: bool = False
    release: ReleaseAxis | None = None


def elbo_terms(
    weights: Weights, aims: Aims, batch: Examples, noise: Noise, pinned: jax.Array | None
) -> Terms:
    """`pinned` is [clip, MAX_AXES]. It takes the place of the encoder's mean, which learns to follow it."""
    mean, log_std = encode(weights, aims.dims, batch.features + _FEATURE_NOISE * noise.features)
    astray = jnp.zeros(())
    if pinned is not None:
        astray = _PIN_WEIGHT * jnp.square(mean - pinned[:, : aims.dims]).sum(axis=-1)
        mean = pinned[:, : aims.dims]
    z = pad_latent(mean + jnp.exp(log_std) * noise.z, 0.0 if pinned is None else pinned[:, -1])
    if aims.release:
        z, mean, log_std = aims.release.moved(z, noise.z[:, -1]), mean[:, :-1], log_std[:, :-1]
    outline, table = _decode(weights, aims, z, batch.columns)
    log_hold = _log_hold(aims, z, jnp.log(batch.hold_s))
    error = _outline_error(outline, dense_peaks(batch), batch.level_db, log_hold) + astray
    peaks_db = jnp.take_along_axis(outline.peaks_db, batch.columns, axis=1, mode="clip")
    # Where a partial comes and goes between takes, its peak is in doubt and its shape is not.
    error += _table_error(table, jnp.clip(peaks_db, batch.peaks_db - 6, batch.peaks_db + 6), batch, aims)
    if batch.heard_db.size:
        error += _spectrogram_error(table, peaks_db + outline.level_db[:, None], batch)
    return Terms(error.mean() / _SCALE_DB, kl_from_prior(mean, log_std).mean())


def kl_from_prior(mean: jax.Array, log_std: jax.Array) -> jax.Array:
    return jnp.sum(0.5 * (mean**2 + jnp.exp(2 * log_std) - 1) - log_std, axis=-1)


def blend_loss(weights: Weights, aims: Aims, blend: Blend) -> jax.Array:
    outline, table = _decode(weights, aims, blend.z, blend.neighbours.columns)
    error = _outline_error(outline, blend.peaks_db, blend.level_db, _log_hold(aims, blend.z, blend.log_hold))
    error += _table_error(table, jnp.asarray(blend.neighbours.peaks_db), blend.neighbours, aims)
    return error.mean() / _SCALE_DB


def encode(weights: Weights, dims: int, features: jax.Array | np.ndarray) -> tuple[jax.Array, jax.Array]:
    return cast(tuple[jax.Array, jax.Array], Encoder(dims).apply({"params": weights["encoder"]}, features))


def _decode(weights: Weights, aims: Aims, z: jax.Array, columns: np.ndarray) -> tuple[Outline, jax.Array]:
    decoder = Decoder().bind({"params": weights["decoder"]})
    outline = decoder(z)
    table = decoder.table(outline.style, jnp.asarray(columns))
    return outline, aims.release.at_usual_speed(z, table) if aims.release else table


def _log_hold(aims: Aims, z: jax.Array, own: jax.Array) -> jax.Array:
    return aims.release.log_hold_at(z, own) if aims.release else own


def _outline_error(
    outline: Outline, peaks_db: jax.Array, level_db: jax.Array | np.ndarray, log_hold: jax.Array
) -> jax.Array:
    # A wrong note is one loud slot among a thousand.
    louder_db = jax.lax.stop_gradient(jnp.maximum(outline.peaks_db, peaks_db))
    weights = _PEAK_WEIGHT * (1 + _LOUD_PEAK_WEIGHT * jnp.clip(1 + louder_db / _LOUD_RANGE_DB, 0, 1))
    return (
        (weights * _floored_error(outline.peaks_db, peaks_db, FLOOR_DB + 0.01)).sum(axis=-1)
        + _LEVEL_WEIGHT * jnp.abs(outline.level_db - level_db)
        + _HOLD_WEIGHT * jnp.abs(jnp.log(outline.hold_s) - log_hold)
    )


def _table_error(table: jax.Array, peaks_db: jax.Array, batch: Examples, aims: Aims) -> jax.Array:
    guess = table + _IS_HELD * peaks_db[:, None]
    error = _floored_error(guess, batch.tables, np.where(_IS_HELD, FLOOR_DB, -np.inf).astype(np.float32))
    loudness = jnp.where(
        batch.columns >= 0, jnp.clip((batch.peaks_db - FLOOR_DB) / _FULL_WEIGHT_DB, 0.05, 1), 0
    )
    # Medians of the parts add up to less than the whole, most in the attack, so the whole is fitted too.
    whole = jnp.abs(_total_db(guess, batch.columns) - _total_db(batch.tables, batch.columns)).sum(axis=-1)
    total = (error * _ROW_WEIGHTS * loudness[:, None]).sum(axis=(1, 2)) + _TOTAL_WEIGHT * whole
    if aims.pitched:  # The low harmonics give a note its pitch.
        tuning = ((batch.columns >= 0) & (batch.columns < N_HARMONICS)) / jnp.maximum(batch.columns + 1, 1)
        total += _TUNING_WEIGHT * (error[:, shape.CENTS_ROW] * tuning).sum(axis=-1)
    return total


def _spectrogram_error(table: jax.Array, peaks_db: jax.Array, batch: Examples) -> jax.Array:
    """Against the recording itself, which makes up for some of what the analysis missed."""
    peaks_db = jnp.where(batch.columns >= 0, peaks_db, -200)
    slots, hz, hold_s = map(jnp.asarray, (batch.columns, batch.hz, batch.hold_s))
    guess = 10 * jnp.log10(jax.vmap(heard_power)(Sound(slots, hz, peaks_db, table, hold_s)))
    truth = batch.heard_db.astype(np.float32)
    floor = truth.max(axis=(1, 2), keepdims=True) - RANGE_DB - 2
    return _SPECTROGRAM_WEIGHT * jnp.abs(jnp.maximum(guess, floor) - jnp.maximum(truth, floor)).sum(
        axis=(1, 2)
    )


def _total_db(tables: jax.Array | np.ndarray, columns: np.ndarray) -> jax.Array:
    power = jnp.exp(jnp.clip(tables[:, shape.HELD_ROWS], -120, 40) * float(np.log(10) / 10))
    return 10 * jnp.log10(jnp.einsum("brc,bc->br", power, (columns >= 0).astype(np.float32)))


def _floored_error(guess: jax.Array, truth: jax.Array | np.ndarray, floor: float | np.ndarray) -> jax.Array:
    """Under the floor, any guess that is also under it is right."""
    return jnp.where(truth > floor, jnp.abs(guess - truth), jax.nn.relu(guess - floor + 3))
