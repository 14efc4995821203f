"""How the daemon was asked to run."""

from dataclasses import dataclass
from pathlib import Path

from latentd.mapping.bindings import Binding


@dataclass(frozen=True)
class Options:
    model: str
    model_dir: Path | None
    device: str | None
    block_size: int
    sample_rate: int | None
    wait_for_device: bool
    voices: int
    backend: str
    midi: tuple[str, ...]
    controller: str | None
    midi_out: str | None
    mpe: bool
    daw: bool
    osc_port: int
    osc_range: tuple[float, float] | None
    feedback: tuple[str, ...]
    http_port: int
    lan: bool
    record: Path | None
    path: str | None
    clock: str
    preset: str | None
    preset_dir: Path
    remember: bool
    learn: str | None
    monitor: bool
    config: Path  # It need not exist yet.
    bindings: tuple[Binding, ...]
    settings: dict[str, float | str]  # Those that the config or a flag gave, by name
    typed: frozenset[str]  # The names of the flags on the command line
