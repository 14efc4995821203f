"""The second kind of voice, which plays a buffer. It plans what each segment reads, and how loud."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentd.model.features import RATE
from latentd.model.paper.shape import N_SAMPLES
from latentd.synthesis.buffers import (
    CONTOUR_HOP,
    DRONE_AT,
    LOOP_SAMPLES,
    MARGIN,
    N_OCTAVES,
    Buffer,
    Buffers,
)
from latentd.synthesis.controls import SEGMENT_FRAMES

_MAX_STEP = 1.13  # Samples a frame. Over 1, a table's very top aliases, but the next one lacks half.
_CROSSFADE_S = 0.064  # Two decodes never agree in phase, so quicker changes sound rough.


class Read(NamedTuple):
    table: np.ndarray
    start: float
    step: float
    first_gain: float
    last_gain: float


@dataclass(slots=True)
class _Head:
    buffer: Buffer
    looped: bool
    position: float  # In samples at RATE
    scale: float
    octave: int = -1
    gain: float = 0.0

    def advance(self, step: float, gain: float, reads: list[Read]) -> None:
        octave = min(max(math.ceil(math.log2(step / _MAX_STEP)), 0), N_OCTAVES - 1)
        if self.looped or self.position < N_SAMPLES:
            if octave != self.octave and self.gain:  # A bend has led to another table.
                reads.append(self._read(self.octave, step, 0.0))
                self.gain = 0.0
            reads.append(self._read(octave, step, gain * self.scale))
        self.octave, self.gain = octave, gain * self.scale
        self.position += step * SEGMENT_FRAMES
        if self.looped:
            self.position %= LOOP_SAMPLES

    def ahead(self) -> np.ndarray:
        start = MARGIN + int(self.position if self.looped else min(self.position, N_SAMPLES))
        return self._table(0)[start : start + MARGIN]

    def _table(self, octave: int) -> np.ndarray:
        return (self.buffer.loop if self.looped else self.buffer.sound)[octave]

    def _read(self, octave: int, step: float, gain: float) -> Read:
        start, step = MARGIN + self.position / 2**octave, min(step / 2**octave, 2 * _MAX_STEP)
        return Read(self._table(octave), start, step, self.gain, gain)


class BufferVoice:
    """A change of sound, and the start and end of a drone, are all crossfades from one head to another."""

    def __init__(self, serial: int, sample_rate: int) -> None:
        self.serial, self.entry, self.ended = serial, -1, False
        self._sample_rate = sample_rate
        self._period = round(_CROSSFADE_S * sample_rate / SEGMENT_FRAMES)
        self._head: _Head | None = None
        self._leaving: _Head | None = None
        self._age = self._played = 0.0  # In samples at RATE. A drone's age stands still.
        self._faded = self._fade_segments = 0
        self._likeness = 0.0

    @property
    def ran_out(self) -> bool:
        return self._age >= N_SAMPLES

    def go_to(self, entry: int, z: np.ndarray, buffers: Buffers) -> None:
        self.entry, self._z, self._buffers = entry, z.copy(), buffers
        self._n_seen, self._arrived = -1, False

    def advance(
        self, frame: int, gain: float, pitch_ratio: float, drone: bool, held: bool, reads: list[Read]
    ) -> None:
        """Adds the reads of the segment that starts at `frame`."""
        if not self._head or (held and not self._leaving):
            self._choose(frame, drone and self._age >= DRONE_AT)
        assert self._head
        step = max(pitch_ratio, 1e-6) * RATE / self._sample_rate
        if self._leaving:
            self._faded += 1
            angle = math.pi / 2 * self._faded / self._fade_segments
            # Sounds add in power or in amplitude, by how alike they are. Either way the level holds.
            gain /= math.sqrt(1 + self._likeness * math.sin(2 * angle))
            self._leaving.advance(step, gain * math.cos(angle), reads)
            gain *= math.sin(angle)
            if self._faded == self._fade_segments:
                self._leaving = None
        self._head.advance(step, gain, reads)
        self._played += step * SEGMENT_FRAMES
        if not self._head.looped:
            self._age += step * SEGMENT_FRAMES

    def _choose(self, frame: int, looped: bool) -> None:
        old = self._head
        if old and (self._arrived or self._n_seen == self._buffers.n_added):
            buffer = old.buffer
        else:
            self._n_seen = self._buffers.n_added
            buffer, self._arrived = self._buffers.fetch(self._z)
        if old and old.buffer is buffer and old.looped == looped:
            return
        if looped:
            scale = buffer.contour[min(int(self._age), N_SAMPLES - 1) // CONTOUR_HOP]
            self._head = _Head(buffer, True, (self._played - DRONE_AT) % LOOP_SAMPLES, scale)
        else:
            self._head = _Head(buffer, False, self._age, 1.0)
        if old:
            self._leaving, self._faded = old, 0
            self._likeness = _likeness(old.ahead(), self._head.ahead())
            # Crossfades end on one grid, so that voices which move together want the same decode next.
            half = self._period // 2
            self._fade_segments = half + self._period - (frame // SEGMENT_FRAMES + half) % self._period


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Their correlation. Opposites cannot be made to add up, so it is not taken below -1/2."""
    sizes = math.sqrt(float(first.dot(first)) * float(second.dot(second)))
    return max(float(first.dot(second)) / (sizes + 1e-20), -0.5)
