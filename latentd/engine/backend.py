"""Chooses between the CPU and the GPU. Import JAX only after `prepare_jax`."""

import logging
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from latentd.errors import UserError
from latentd.shell import how_to_install

if TYPE_CHECKING:
    import jax


def prepare_jax(backend: str) -> None:
    """Sets up this process. Only commands call it: a library leaves its host's JAX as it finds it."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(platformdirs.user_cache_path("latentd") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")
    if backend == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    logging.getLogger("jax._src.xla_bridge").setLevel(logging.ERROR)  # `why_no_gpu` says it in one line.


def find_gpu() -> "jax.Device | None":
    import jax

    return next((device for device in jax.devices() if device.platform == "gpu"), None)


def has_nvidia_card() -> bool:
    return Path("/dev/nvidiactl").exists() or (os.name == "nt" and bool(shutil.which("nvidia-smi")))


def why_no_gpu() -> str:
    if has_nvidia_card():
        return f"JAX cannot use this machine's NVIDIA GPU; {how_to_install('cuda')}"
    return "JAX finds no GPU"


def require_gpu() -> "jax.Device":
    if gpu := find_gpu():
        return gpu
    raise UserError(f"--backend gpu: {why_no_gpu()}; or pass --backend cpu")
