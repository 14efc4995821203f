"""Keeps analyses on disk, by the content of their file, so that training again starts at once."""

import contextlib
import hashlib
import inspect
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors
import safetensors.numpy

from latentd.files import written_atomically

_KEEP_S = 30 * 86_400  # Since it was last used
Arrays = dict[str, np.ndarray]


class Cache:
    """`modules` hold the code that makes the entries. A change in any of them starts afresh."""

    def __init__(self, settings: object, *modules: str) -> None:
        self._folder = platformdirs.user_cache_path("latentd") / "analysis"
        self._salt = "".join([repr(settings), *(inspect.getsource(sys.modules[name]) for name in modules)])
        self._writing = threading.Lock()  # Two files may have the same content.

    def get(self, path: Path, make: Callable[[], Arrays], setting: object = None) -> Arrays:
        """`setting` is whatever else this one entry depends on."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(f"{self._salt}{setting!r}".encode()))
        entry = self._folder / digest.hexdigest()
        with contextlib.suppress(OSError, safetensors.SafetensorError):
            arrays = safetensors.numpy.load(entry.read_bytes())
            entry.touch()
            return arrays
        arrays = make()
        # A full or read-only disk only costs time.
        with contextlib.suppress(OSError), self._writing, written_atomically(entry) as draft:
            draft.write_bytes(safetensors.numpy.save(arrays))
        return arrays

    def prune(self) -> None:
        for entry in self._folder.glob("*"):
            with contextlib.suppress(OSError):
                if time.time() - entry.stat().st_mtime > _KEEP_S:
                    entry.unlink()
