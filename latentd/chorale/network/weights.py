"""A chorale network's weights, and the safetensors file that holds them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from latentd.errors import UserError
from latentd.files import written_atomically

FORMAT_VERSION = 1
MAX_BYTES = 16 << 20
BUNDLED = Path(__file__).with_name("bach.safetensors")
_METADATA = "latentd_chorale"


class Card(pydantic.BaseModel, frozen=True):
    """What the weights say about themselves."""

    format_version: int = FORMAT_VERSION
    arch: Literal["chords", "bachbot"] = "chords"
    data: str = ""  # What it was trained on
    credit: str = ""
    training: dict[str, int | float] = {}


@dataclass(frozen=True, eq=False)
class Weights:
    name: str
    card: Card
    arrays: dict[str, np.ndarray]

    def split(self, prefix: str) -> tuple["Weights", "Weights"]:
        """The arrays whose names have the prefix, without it, and the others."""
        others = {name: array for name, array in self.arrays.items() if not name.startswith(prefix)}
        chosen = {name.removeprefix(prefix): self.arrays[name] for name in self.arrays.keys() - others.keys()}
        return replace(self, arrays=chosen), replace(self, arrays=others)

    def require(self, shapes: dict[str, tuple[int, ...]]) -> None:
        if {name: array.shape for name, array in self.arrays.items()} != shapes:
            raise UserError(f"the arrays of {self.name} do not fit its network; copy it again or retrain it")


def write_weights(weights: Weights, path: Path) -> None:
    arrays = {name: np.ascontiguousarray(array, np.float16) for name, array in weights.arrays.items()}
    with written_atomically(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {_METADATA: weights.card.model_dump_json()}))


def read_weights(path: Path | None = None) -> Weights:
    """The bundled weights, if no file is named."""
    path = path or BUNDLED
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for chorale weights")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = (file.metadata() or {})[_METADATA]
            if (version := _Version.model_validate_json(metadata).format_version) > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {version}, and this latentd reads up to {FORMAT_VERSION}; "
                    "upgrade latentd"
                )
            card = Card.model_validate_json(metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if not all(array.dtype == np.float16 and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged or is not a chorale model; make one with `latentd chorale train`"
        ) from error
    return Weights(str(path), card, {name: array.astype(np.float32) for name, array in arrays.items()})


class _Version(pydantic.BaseModel):
    format_version: int
