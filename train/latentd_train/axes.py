"""Turns the axes after the pad's two, so that the first changes the sound most and the last least."""

import dataclasses

import numpy as np

from latentd.model.file import Model
from latentd.synthesis.listener import RANGE_DB, spectrograms_db
from latentd_train.layout import axis_spans_of

_N_PROBES = 48
_N_FRAMES = 44  # 2.8 s. When the key comes up is for the player to say.
_TAPER, _LEAST_TAPER = 0.87, 0.3  # Of each axis's travel, against the one before


def with_ordered_axes(model: Model) -> Model:
    """The same sounds, from other coordinates: the principal axes of the changes that the decoder makes."""
    if model.card.dims <= 3 or len(model.pad.latents) <= model.card.dims:
        return model
    variances, directions = np.linalg.eigh(np.cov(model.pad.latents[:, 2:].T))
    white = _with_basis(model, directions * np.sqrt(np.maximum(variances, 1e-3 * variances.max() + 1e-9)))
    changes = _changes_db(white)
    turned = _with_basis(white, np.linalg.eigh(changes @ changes.T)[1])
    order = np.argsort(-np.abs(_changes_db(turned)).mean(axis=1))
    ordered = _with_basis(turned, np.eye(len(order))[:, order])
    # Axes that change the sound about equally would be in another order elsewhere on the pad.
    taper = np.r_[1, 1, _TAPER ** np.arange(len(order))].clip(_LEAST_TAPER).astype(np.float32)
    pad = dataclasses.replace(ordered.pad, axis_spans=ordered.pad.axis_spans * taper)
    return dataclasses.replace(ordered, pad=pad)


def _changes_db(model: Model) -> np.ndarray:
    """[axis, cell] of known sounds' spectrograms at equal level, from end to end of each further axis."""

    def heard_db(latents: np.ndarray) -> np.ndarray:
        cells_db = spectrograms_db(model, latents)[:, :_N_FRAMES]
        cells_db = cells_db - 10 * np.log10(np.sum(10 ** (cells_db / 10), axis=(1, 2), keepdims=True))
        return np.maximum(cells_db, cells_db.max(axis=(1, 2), keepdims=True) - RANGE_DB).ravel()

    probes, reaches = model.pad.latents[:_N_PROBES], np.diag(model.pad.axis_spans / 2)[2:]
    return np.array([heard_db(probes + reach) - heard_db(probes - reach) for reach in reaches])


def _with_basis(model: Model, basis: np.ndarray) -> Model:
    """Each column of `basis` is a new axis. Both networks meet z in a linear layer, so this is exact."""
    dims = model.card.dims
    to_old = np.eye(dims, dtype=np.float32)
    to_old[2:, 2:] = basis
    to_new = np.linalg.inv(to_old)

    def taking_z(kernel: np.ndarray) -> np.ndarray:
        return np.concatenate([to_old.T @ kernel[:dims], kernel[dims:]])

    def giving_z(array: np.ndarray) -> np.ndarray:
        # Only training samples z, so the deviations may stay as they are.
        return np.concatenate([array[..., :dims] @ to_new.T, array[..., dims:]], axis=-1)

    decoder, first = model.decoder, model.decoder["trunk_0"]
    decoder = decoder | {
        "fourier": taking_z(decoder["fourier"]),
        "trunk_0": first | {"kernel": taking_z(first["kernel"])},
    }
    posterior = {name: giving_z(array) for name, array in model.encoder["posterior"].items()}
    latents = giving_z(model.pad.latents)
    pad = dataclasses.replace(model.pad, latents=latents, axis_spans=axis_spans_of(latents))
    return dataclasses.replace(
        model, encoder=model.encoder | {"posterior": posterior}, decoder=decoder, pad=pad
    )
