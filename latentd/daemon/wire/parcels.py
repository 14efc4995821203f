"""Large arrays through a pipe. Unpickling one would hold the GIL for longer than a block; this never does."""

import io
import os
from typing import Any, NamedTuple

import numpy as np


class Parcel(NamedTuple):
    """The message that comes before the bytes of a float32 array."""

    name: str
    shape: tuple[int, ...]

    def read(self, pipe: Any) -> np.ndarray:
        array = np.empty(self.shape, np.float32)
        rest = array.data.cast("B")
        if os.name == "nt":  # Its pipes are not files.
            pipe.recv_bytes_into(rest)
            return array
        with io.FileIO(pipe.fileno(), closefd=False) as file:
            while rest:
                if not (n_read := file.readinto(rest)):
                    raise EOFError
                rest = rest[n_read:]
        return array


def send_array(pipe: Any, name: str, array: np.ndarray) -> None:
    pipe.send(Parcel(name, array.shape))
    data = np.ascontiguousarray(array, np.float32).data.cast("B")
    if os.name == "nt":
        pipe.send_bytes(data)
        return
    while data:
        data = data[os.write(pipe.fileno(), data) :]
