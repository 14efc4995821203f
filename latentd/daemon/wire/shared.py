"""What the audio process writes and the control process reads. It has no lock, and outlives a crash."""

import multiprocessing
from typing import Any

import numpy as np

from latentd.parameters import MAX_AXES, PARAMETERS, SETTINGS, Parameter

RING_FRAMES = 1 << 20  # 11 s at the highest rate, for a disk that stalls.
TIMED_BLOCKS = 4096

BLOCKS, LATE_BLOCKS, XRUNS, VOICES, SHED_VOICES, DROPPED_NOTES, FRAMES_WRITTEN = range(7)
REGION, IS_RAW, STEP, ARMED, HEARTBEAT = range(7, 12)

_LAYOUT = np.dtype(
    [
        ("counts", np.int64, HEARTBEAT + 1),
        ("position", np.float64, MAX_AXES),
        ("z", np.float32, MAX_AXES),  # While IS_RAW
        ("settings", np.float64, len(PARAMETERS)),
        ("asked_tempo", np.float64, 2),
        ("block_s", np.float32, TIMED_BLOCKS),
        ("ring", np.float32, (RING_FRAMES, 2)),
    ]
)


class Shared:
    def __init__(self, memory: Any = None) -> None:
        self._memory = memory or multiprocessing.get_context("spawn").RawArray("B", _LAYOUT.itemsize)
        record = np.frombuffer(self._memory, _LAYOUT)
        self.counts = memoryview(record["counts"][0])  # Its items are Python ints, and quick.
        self.position: np.ndarray = record["position"][0]
        self.z: np.ndarray = record["z"][0]
        self.settings: np.ndarray = record["settings"][0]
        self.asked_tempo: np.ndarray = record["asked_tempo"][0]
        self.block_s: np.ndarray = record["block_s"][0]
        self._ring: np.ndarray = record["ring"][0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self._memory,)

    def lasting_settings(self) -> dict[Parameter, float]:
        return {each: float(self.settings[each.index]) for each in SETTINGS}

    def raw_z(self) -> list[float]:
        """Empty, unless the last move was to a raw z."""
        return self.z.tolist() if self.counts[IS_RAW] else []

    def write_audio(self, audio: np.ndarray) -> None:
        """Never waits: a reader that falls a whole ring behind loses the oldest frames."""
        start = self.counts[FRAMES_WRITTEN] % RING_FRAMES
        fits = RING_FRAMES - start
        if len(audio) <= fits:
            self._ring[start : start + len(audio)] = audio
        else:
            self._ring[start:], self._ring[: len(audio) - fits] = audio[:fits], audio[fits:]
        self.counts[FRAMES_WRITTEN] += len(audio)

    def read_audio(self, start: int, end: int) -> np.ndarray:
        return self._ring.take(np.arange(start, end) % RING_FRAMES, axis=0)
