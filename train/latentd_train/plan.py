"""What a training run is asked to do. It needs no JAX, so that a mistake is refused at once."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from latentd.errors import UserError
from latentd.inputs.audio_file import MAX_SECONDS
from latentd.model.file import Model


class Cutting(NamedTuple):
    """All of a plan that an analysis depends on."""

    max_seconds: float = MAX_SECONDS  # Of each sound, from its onset
    slices: bool = False
    pitched: bool = False
    detailed: bool = False  # For a model with further axes, which can tell one take from another


@dataclass(frozen=True)
class Plan:
    """The options of `latentd train`."""

    dims: int = 2
    arch: str = "modal"
    width: int | None = None
    pitched: bool = False
    max_stretch_cents: float | None = None
    beta: float = 1.0
    steps: int | None = None
    held_out: float | None = None
    seed: int = 0
    slices: bool = False
    max_seconds: float = MAX_SECONDS
    layout_from: Model | None = None
    checkpoint: Path | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        if self.width and self.arch != "paper":
            raise UserError("--width is an option of the paper's networks; add --arch paper")
        if self.arch == "paper" and (self.pitched or self.layout_from):
            raise UserError("--pitched and --layout-from need --arch modal")
        if self.layout_from and self.layout_from.card.arch == "paper":
            raise UserError(
                f"--layout-from needs a modal model, and {self.layout_from.name} is a paper model"
            )
        if self.max_stretch_cents is not None and not self.pitched:
            raise UserError("--max-stretch is for single notes; add --pitched")
        if math.isnan(self.beta + self.max_seconds + (self.held_out or 0) + (self.max_stretch_cents or 0)):
            raise UserError("--beta, --held-out, --max-seconds and --max-stretch must be numbers")

    @property
    def cutting(self) -> Cutting:
        return Cutting(self.max_seconds, self.slices, self.pitched)
