"""The host's side of the decoded sounds that the synth keeps."""

from collections.abc import Callable, Iterable

import numpy as np

_REVISIONS = 0xFFFF_FFFF


class Palette:
    def __init__(self, sounds: np.ndarray, entries_in_use: Callable[[], Iterable[int]]) -> None:
        self._revisions, self._latents = sounds["revision"], sounds["z"]
        self._entries_in_use = entries_in_use
        self._free: list[int] = []
        self._revision = 0

    def add(self, z: np.ndarray, pitch: float) -> int:
        """Returns an entry, which the synth will fill with the sound at `z` before any voice reads it."""
        if not self._free:
            self._free = list(set(range(len(self._revisions))).difference(self._entries_in_use()))
        entry = self._free.pop()
        self._revisions[entry] = self._revision = self._revision % _REVISIONS + 1
        self._latents[entry] = z
        if pitch:
            self._latents[entry, -1] = pitch
        return entry
