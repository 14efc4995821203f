"""Records moves on the pad as a path."""

from collections.abc import Sequence

import numpy as np

from latentd.paths.path import GESTURE_NAME, MAX_STEPS, SHORTEST_BEATS, Motion, PadPath

_GRAIN_BEATS = 2 * SHORTEST_BEATS  # Moves closer than this are one.


class Gesture:
    def __init__(self, dims: int) -> None:
        self._starts, self._motions = np.empty(MAX_STEPS + 1), np.empty(MAX_STEPS, np.uint8)
        self._places = np.empty((MAX_STEPS, dims))
        self._n_steps = 0
        self.first_beat = 0.0

    @property
    def full(self) -> bool:
        return self._n_steps == MAX_STEPS

    def add(self, beat: float, motion: Motion, position: Sequence[float]) -> None:
        if not self._n_steps:
            self.first_beat = beat
        start, at = max(beat - self.first_beat, 0), self._n_steps
        if at and start - self._starts[at - 1] < _GRAIN_BEATS:
            at -= 1
            if motion != Motion.DRAG or self._motions[at] == Motion.REST:
                self._motions[at] = motion
        else:
            self._starts[at], self._motions[at] = start, motion
            self._n_steps += 1
        self._places[at] = position[: self._places.shape[1]]

    def finish(self, beat: float, whole_beats: bool) -> PadPath | None:
        """The loop runs from the first move to `beat`."""
        length = beat - self.first_beat
        length = max(round(length), 1) if whole_beats else max(length, _GRAIN_BEATS)
        n_steps = int(np.searchsorted(self._starts[: self._n_steps], length - _GRAIN_BEATS, "right"))
        if not n_steps:
            return None
        self._starts[n_steps] = length
        starts, regions = self._starts[: n_steps + 1], np.zeros(n_steps, np.uint8)
        return PadPath(GESTURE_NAME, starts, self._motions[:n_steps], self._places[:n_steps], regions)
