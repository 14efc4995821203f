"""Turns the axes after the pad's two, so that the first changes the sound most and the last least."""

import dataclasses

import numpy as np

from latentd.model.file import Model
from latentd.synthesis.listener import RANGE_DB, spectrograms_db
from latentd_train.layout import axis_spans_of

_N_PROBES = 48


def with_ordered_axes(model: Model) -> Model:
    """The same sounds, from other coordinates: the principal axes of the changes that the decoder makes."""
    if model.card.dims <= 3 or len(model.pad.latents) <= model.card.dims:
        return model
    variances, directions = np.linalg.eigh(np.cov(model.pad.latents[:, 2:].T))
    white = _with_basis(model, directions * np.sqrt(np.maximum(variances, 1e-3 * variances.max() + 1e-9)))
    changes = _changes_db(white)
    turned = _with_basis(white, np.linalg.eigh(changes @ changes.T)[1])
    order = np.argsort(-np.abs(_changes_db(turned)).mean(axis=1))
    return _with_basis(turned, np.eye(len(order))[:, order])


def _changes_db(model: Model) -> np.ndarray:
    """[axis, cell] of the spectrograms of known sounds, from one end of each further axis to the other."""
    probes, changes = model.pad.latents[:_N_PROBES], []
    floors_db = spectrograms_db(model, probes).max(axis=(1, 2), keepdims=True) - RANGE_DB
    for reach in np.diag(model.pad.axis_spans / 2)[2:]:
        low, high = (np.maximum(spectrograms_db(model, probes + side), floors_db) for side in (-reach, reach))
        changes.append((high - low).ravel())
    return np.array(changes)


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
