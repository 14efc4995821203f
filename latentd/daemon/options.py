"""How the daemon was asked to run."""

from dataclasses import dataclass
from pathlib import Path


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
    daw: bool
    osc_port: int
    osc_range: tuple[float, float] | None
    http_port: int
    lan: bool
    record: Path | None
    settings: tuple[float, ...]  # One for each row of PARAMETERS
