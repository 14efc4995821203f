"""What the HTTP port needs of the daemon."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from latentd.mapping.bindings import Binding
from latentd.model.file import Model
from latentd.paths.path import PadPath


class Host(Protocol):
    @property
    def model(self) -> Model: ...
    @property
    def path(self) -> PadPath: ...
    @property
    def bindings(self) -> Sequence[Binding]: ...
    @property
    def sample_rate(self) -> int: ...
    @property
    def n_frames_played(self) -> int: ...

    def audio(self, start: int, end: int) -> np.ndarray:
        """[frame, 2] of what was played lately."""

    def status(self) -> dict[str, Any]: ...
    def osc_state(self) -> dict[str, tuple[Any, ...]]: ...

    def names(self, kind: str) -> list[str]:
        """The models, paths or presets that there are."""

    def watch(self) -> tuple[list[str], list[tuple[int, str]]]:
        """What has arrived lately, and the last numbered lines of the log. Keeps the monitor on."""

    def play(self, messages: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
        """OSC messages, all at one instant."""

    def set_path(self, path: PadPath, start: bool) -> None: ...
