"""The training loss: the negative ELBO of each clip, and a term that fills the space between clips."""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import shape
from latentd.model.file import Weights
from latentd.model.networks import Decoder, Encoder, Outline, pad_latent
from latentd.model.shape import FLOOR_DB
from latentd_train.blends import Blend, dense_peaks
from latentd_train.harmonics import N_HARMONICS
from latentd_train.slots import Examples

# The likelihood is Laplace in dB. Its scale is wide because neighbouring cells say much the same.
_SCALE_DB = 100.0
_PEAK_WEIGHT = 12.0
_LEVEL_WEIGHT = 200.0
_HOLD_WEIGHT = 20_000.0
_TOTAL_WEIGHT = 4.0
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


def elbo_terms(
    weights: Weights, dims: int, batch: Examples, key: jax.Array, pinned: jax.Array | None, pitched: bool
) -> Terms:
    """`pinned` is [clip, MAX_AXES]. It takes the place of the encoder's mean, which learns to follow it."""
    feature_key, z_key = jax.random.split(key)
    features = batch.features + _FEATURE_NOISE * jax.random.normal(feature_key, batch.features.shape)
    mean, log_std = encode(weights, dims, features)
    astray = jnp.zeros(())
    if pinned is not None:
        mean, astray = pinned[:, :dims], _PIN_WEIGHT * jnp.square(mean - pinned[:, :dims]).sum(axis=-1)
    z = mean + jnp.exp(log_std) * jax.random.normal(z_key, mean.shape)
    outline = _outline(weights, pad_latent(z, 0.0 if pinned is None else pinned[:, -1]))
    error = _outline_error(outline, dense_peaks(batch), batch.level_db, jnp.log(batch.hold_s))
    error += _table_error(weights, outline, batch, pitched) + astray
    return Terms(error.mean() / _SCALE_DB, kl_from_prior(mean, log_std).mean())


def kl_from_prior(mean: jax.Array, log_std: jax.Array) -> jax.Array:
    return jnp.sum(0.5 * (mean**2 + jnp.exp(2 * log_std) - 1) - log_std, axis=-1)


def blend_loss(weights: Weights, blend: Blend, pitched: bool) -> jax.Array:
    outline = _outline(weights, blend.z)
    error = _outline_error(outline, blend.peaks_db, blend.level_db, blend.log_hold)
    error += _table_error(weights, outline, blend.neighbours, pitched, own_peaks=False)
    return error.mean() / _SCALE_DB


def encode(weights: Weights, dims: int, features: jax.Array | np.ndarray) -> tuple[jax.Array, jax.Array]:
    return cast(tuple[jax.Array, jax.Array], Encoder(dims).apply({"params": weights["encoder"]}, features))


def _outline(weights: Weights, z: jax.Array) -> Outline:
    return cast(Outline, Decoder().apply({"params": weights["decoder"]}, z))


def _outline_error(
    outline: Outline, peaks_db: jax.Array, level_db: jax.Array | np.ndarray, log_hold: jax.Array
) -> jax.Array:
    return (
        _PEAK_WEIGHT * _floored_error(outline.peaks_db, peaks_db, FLOOR_DB + 0.01).sum(axis=-1)
        + _LEVEL_WEIGHT * jnp.abs(outline.level_db - level_db)
        + _HOLD_WEIGHT * jnp.abs(jnp.log(outline.hold_s) - log_hold)
    )


def _table_error(
    weights: Weights, outline: Outline, batch: Examples, pitched: bool, own_peaks: bool = True
) -> jax.Array:
    table = Decoder().apply({"params": weights["decoder"]}, outline.style, batch.columns, method="table")
    peaks_db = jnp.asarray(batch.peaks_db)
    if own_peaks:
        # Where a partial comes and goes between takes, its peak is in doubt and its shape is not.
        decoded = jnp.take_along_axis(outline.peaks_db, batch.columns, axis=1, mode="clip")
        peaks_db = jnp.clip(decoded, peaks_db - 6, peaks_db + 6)
    guess = cast(jax.Array, table) + _IS_HELD * peaks_db[:, None]
    error = _floored_error(guess, batch.tables, np.where(_IS_HELD, FLOOR_DB, -np.inf).astype(np.float32))
    loudness = jnp.where(
        batch.columns >= 0, jnp.clip((batch.peaks_db - FLOOR_DB) / _FULL_WEIGHT_DB, 0.05, 1), 0
    )
    # Medians of the parts add up to less than the whole, most in the attack, so the whole is fitted too.
    whole = jnp.abs(_total_db(guess, batch.columns) - _total_db(batch.tables, batch.columns)).sum(axis=-1)
    total = (error * _ROW_WEIGHTS * loudness[:, None]).sum(axis=(1, 2)) + _TOTAL_WEIGHT * whole
    if pitched:  # The low harmonics give a note its pitch.
        tuning = ((batch.columns >= 0) & (batch.columns < N_HARMONICS)) / jnp.maximum(batch.columns + 1, 1)
        total += _TUNING_WEIGHT * (error[:, shape.CENTS_ROW] * tuning).sum(axis=-1)
    return total


def _total_db(tables: jax.Array | np.ndarray, columns: np.ndarray) -> jax.Array:
    power = jnp.exp(jnp.clip(tables[:, shape.HELD_ROWS], -120, 40) * float(np.log(10) / 10))
    return 10 * jnp.log10(jnp.einsum("brc,bc->br", power, (columns >= 0).astype(np.float32)))


def _floored_error(guess: jax.Array, truth: jax.Array | np.ndarray, floor: float | np.ndarray) -> jax.Array:
    """Under the floor, any guess that is also under it is right."""
    return jnp.where(truth > floor, jnp.abs(guess - truth), jax.nn.relu(guess - floor + 3))
