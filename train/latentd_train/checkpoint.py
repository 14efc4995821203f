"""The state of a training run on disk, from which `--resume` ends with the weights of an unbroken run."""

import hashlib
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from latentd.errors import UserError
from latentd.files import written_atomically

_EVERY_S = 5.0
_MOST_BYTES_PER_S = 2e6  # The paper's state is 200 MB, and its run takes hours.


class Checkpoint:
    """`inputs` are all that the run depends on, as a tree of arrays and numbers."""

    def __init__(self, path: Path, resume: bool, inputs: Any) -> None:
        self._path, self._resume, self._due_s = path, resume, -np.inf
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves(inputs):
            digest.update(np.ascontiguousarray(leaf).data)
        self._fingerprint = digest.hexdigest()

    def restore(self, fresh: Any) -> tuple[Any, int]:
        """The state, shaped like `fresh`, and the steps done."""
        if not (self._resume and self._path.exists()):
            return fresh, 0
        leaves, tree = jax.tree.flatten(fresh)
        try:
            with safetensors.safe_open(self._path, "numpy") as file:
                facts = file.metadata() or {}
                if facts.get("fingerprint") != self._fingerprint:
                    raise UserError(f"{self._path} is of other sounds or options; use the same, or --force")
                saved = [
                    file.get_tensor(str(index)).reshape(np.shape(leaf)) for index, leaf in enumerate(leaves)
                ]
                return jax.tree.unflatten(tree, saved), int(facts["done"])
        except (safetensors.SafetensorError, ValueError, KeyError) as error:
            raise UserError(f"{self._path} is damaged ({error}); start again with --force") from error

    def save_now_and_then(self, state: Any, done: int) -> None:
        if time.monotonic() < self._due_s:
            return
        arrays = {str(index): np.ascontiguousarray(leaf) for index, leaf in enumerate(jax.tree.leaves(state))}
        with written_atomically(self._path) as draft:
            draft.write_bytes(
                safetensors.numpy.save(arrays, {"fingerprint": self._fingerprint, "done": str(done)})
            )
        n_bytes = sum(array.nbytes for array in arrays.values())
        self._due_s = time.monotonic() + max(_EVERY_S, n_bytes / _MOST_BYTES_PER_S)
