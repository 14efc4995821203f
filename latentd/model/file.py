"""A model, and the safetensors file that holds it. Needs no JAX, so the control process can check one."""

import hashlib
import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from latentd.errors import UserError
from latentd.files import written_atomically
from latentd.model import shape
from latentd.model.features import N_FEATURES
from latentd.model.pad import Pad
from latentd.model.paper import shape as paper
from latentd.model.pitch import pitch_coordinate
from latentd.parameters import MAX_AXES

FORMAT_VERSION = 1
MAX_FILE_BYTES = 256 << 20
MAX_KNOWN_SOUNDS = 4096
_MAX_METADATA_CHARS = 1 << 20
_MAX_WEIGHT = 1e6  # Far above anything trained, and far enough below overflow.

Weights = dict[str, Any]  # Arrays, nested as Flax nests them.
_Name = Annotated[str, pydantic.StringConstraints(min_length=1, max_length=80, pattern=r"^\P{Cc}+$")]
_Width = Annotated[int, pydantic.Field(ge=paper.MIN_WIDTH, le=paper.FULL_WIDTH)]
_Octave = Annotated[int, pydantic.Field(ge=0, le=8)]


class Card(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    """What a model says about itself."""

    arch: Literal["modal", "paper"] = "modal"
    width: _Width = paper.FULL_WIDTH  # Of a paper model
    dims: int = pydantic.Field(ge=2, le=MAX_AXES)
    sample_rate: int = pydantic.Field(ge=1_000, le=768_000)  # Of the training data; any rate plays.
    output_gain: float = pydantic.Field(gt=0, le=1e6)  # Brings the loud training clips to full scale.
    regions: tuple[_Name, ...] = pydantic.Field(min_length=1, max_length=MAX_KNOWN_SOUNDS)
    pitched: bool = False  # The decoder is told the note, on the last of its axes.
    note_range: tuple[float, float] = (0, 127)  # The notes that it has learnt. Others borrow their timbre.
    axes: tuple[_Name, ...] = pydantic.Field(default=(), max_length=MAX_AXES)  # Those after the pad's two
    octaves: tuple[_Octave, ...] = pydantic.Field(default=(), max_length=9)  # Along a third axis of register
    credit: str = ""
    licence: str = ""
    training: dict[str, int | float | str] = {}


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    encoder: Weights
    decoder: Weights
    slot_hz: np.ndarray  # [N_SLOTS] each slot's frequency when played at middle C; empty in a paper model
    pad: Pad
    stand_ins: Weights = field(default_factory=dict)  # A paper model's `sounds`, decoded from its `latents`

    @property
    def usual_mode(self) -> str:
        return "morph" if self.card.pitched else "strike"

    @property
    def voice_gain(self) -> float:
        """Three notes of a pitched model are as loud as one chord of another."""
        return self.card.output_gain / (3**0.5 if self.card.pitched else 1)

    def pitch_coordinate(self, note: float) -> float:
        """What a pitched decoder is told of a note."""
        low, high = self.card.note_range
        return pitch_coordinate(min(max(note, low), high))


def write_model(model: Model, path: Path) -> None:
    pad = {
        name: getattr(model.pad, name) for name in ("points", "latents", "labels", "levels_db", "axis_spans")
    }
    tree = {"encoder": model.encoder, "decoder": model.decoder, "slot_hz": model.slot_hz, "pad": pad}
    tree["stand_ins"] = model.stand_ins
    arrays = {name: np.ascontiguousarray(array, _dtype(name)) for name, array in flatten(tree).items()}
    with written_atomically(path) as draft:
        draft.write_bytes(pack(arrays, model.card.model_dump()))


def pack(arrays: dict[str, np.ndarray], card: dict[str, Any]) -> bytes:
    header = {"format_version": FORMAT_VERSION, "card": card, "sha256": _checksum(arrays, card)}
    return safetensors.numpy.save(arrays, {"latentd": json.dumps(header)})


def read_model(path: Path) -> Model:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB for a model file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = _read_header(path, file.metadata() or {})
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header.sha256 != _checksum(arrays, header.card):
            raise ValueError("its checksum does not match")
        card = Card.model_validate(header.card)
        _check_arrays(arrays, card)
    except (safetensors.SafetensorError, ValueError, TypeError, AttributeError) as error:
        reason = str(error)
        if isinstance(error, pydantic.ValidationError):
            first = error.errors()[0]
            reason = f"{'.'.join(map(str, first['loc'])) or 'metadata'}: {first['msg']}"
        raise UserError(
            f"{path} is damaged or is not a latentd model ({reason}); copy it again or retrain it"
        ) from error
    tree = nest(arrays)
    pad = Pad(**tree["pad"], regions=card.regions, octaves=card.octaves, axis_names=card.axes)
    return Model(
        path.stem, card, tree["encoder"], tree["decoder"], tree["slot_hz"], pad, tree.get("stand_ins", {})
    )


class _Header(pydantic.BaseModel):
    format_version: int = pydantic.Field(ge=1)
    card: dict[str, Any] = {}
    sha256: str = ""


def _read_header(path: Path, metadata: dict[str, str]) -> _Header:
    if "latentd" not in metadata:
        raise ValueError("it has no latentd metadata")
    if len(metadata["latentd"]) > _MAX_METADATA_CHARS:
        raise ValueError("its metadata is over the limit of 1 MB")
    header = _Header.model_validate_json(metadata["latentd"])
    if header.format_version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {header.format_version}, and this latentd reads up to "
            f"{FORMAT_VERSION}; upgrade latentd"
        )
    return header


def _checksum(arrays: dict[str, np.ndarray], card: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(card, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _check_arrays(arrays: dict[str, np.ndarray], card: Card) -> None:
    n_sounds = len(arrays.get("pad/labels", ()))
    expected = _pad_shapes(card.dims, n_sounds) | (
        _modal_shapes(card.dims)
        if card.arch == "modal"
        else paper.array_shapes(card.dims, card.width, len(card.regions))
    )
    if odd := sorted(arrays.keys() ^ expected.keys()):
        raise ValueError(f"array {odd[0]!r} is {'missing' if odd[0] in expected else 'unknown'}")
    for name, array in arrays.items():
        if (array.shape, array.dtype) != (expected[name], _dtype(name)):
            raise ValueError(f"{name} is {array.dtype}{array.shape}, not {_dtype(name)}{expected[name]}")
        if not (np.abs(array) < _MAX_WEIGHT).all():
            raise ValueError(f"{name} holds numbers that are huge or not finite")
    if n_sounds > MAX_KNOWN_SOUNDS or set(arrays["pad/labels"].tolist()) != set(range(len(card.regions))):
        raise ValueError("its pad and its regions do not agree")
    if np.abs(arrays["pad/points"] - 0.5).max() > 0.5 or arrays["pad/axis_spans"].min() <= 0:
        raise ValueError("its pad is out of range")
    if card.dims + card.pitched > MAX_AXES or len(card.octaves) == 1 or (card.octaves and card.dims < 3):
        raise ValueError("its axes do not agree")
    if card.pitched and card.arch == "paper":
        raise ValueError("a paper model cannot be pitched")


def _pad_shapes(dims: int, n_sounds: int) -> dict[str, tuple[int, ...]]:
    return {
        "pad/points": (n_sounds, 2),
        "pad/latents": (n_sounds, dims),
        "pad/labels": (n_sounds,),
        "pad/levels_db": (n_sounds,),
        "pad/axis_spans": (dims,),
    }


def _modal_shapes(dims: int) -> dict[str, tuple[int, ...]]:
    n_columns = shape.N_SLOTS + shape.N_BANDS
    shapes: dict[str, tuple[int, ...]] = {
        "decoder/fourier": (MAX_AXES, shape.N_FOURIER),
        "decoder/columns": (n_columns, shape.ENVELOPE_RANK),
        "decoder/curves": (shape.N_ROWS, shape.N_CURVES),
        "decoder/mean_curve": (shape.N_ROWS, 1),
        "slot_hz": (shape.N_SLOTS,),
    }
    trunk = itertools.pairwise((MAX_AXES + 2 * shape.N_FOURIER, *shape.TRUNK_WIDTHS))
    layers = {
        "encoder/hidden_0": (N_FEATURES, shape.ENCODER_WIDTH),
        "encoder/hidden_1": (shape.ENCODER_WIDTH, shape.ENCODER_WIDTH),
        "encoder/posterior": (shape.ENCODER_WIDTH, 2 * dims),
        "decoder/head": (shape.TRUNK_WIDTHS[-1], n_columns + 2 + shape.ENVELOPE_RANK),
    } | {f"decoder/trunk_{i}": widths for i, widths in enumerate(trunk)}
    for name, widths in layers.items():
        shapes |= {f"{name}/kernel": widths, f"{name}/bias": widths[1:]}
    return shapes


def _dtype(name: str) -> np.dtype:
    return np.dtype(np.int32 if name == "pad/labels" else np.float32)


def flatten(tree: Weights, prefix: str = "") -> dict[str, np.ndarray]:
    flat: dict[str, np.ndarray] = {}
    for name, branch in tree.items():
        flat |= flatten(branch, f"{prefix}{name}/") if isinstance(branch, dict) else {prefix + name: branch}
    return flat


def nest(flat: dict[str, np.ndarray]) -> Weights:
    tree: Weights = {}
    for path, array in flat.items():
        *parents, leaf = path.split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = array
    return tree
