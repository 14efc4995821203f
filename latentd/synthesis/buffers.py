"""Sounds of the paper's decoder, made ready to play at any pitch and for any length. Needs no JAX."""

import itertools
import queue
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from latentd.model.features import RATE
from latentd.model.file import Model
from latentd.model.paper.shape import N_SAMPLES
from latentd.parameters import MAX_AXES

N_OCTAVES = 7
MARGIN = 512  # Samples at each end of a table, so that a read never has to wrap.
DRONE_AT = round(0.3 * RATE)  # Past the hammer's noise, and still bright.
LOOP_SAMPLES = 1 << 15  # Puts each partial within a quarter of a hertz.
CONTOUR_HOP = 1600
MAX_RECENT = 32
_FREEZE_SAMPLES = 4096
_LINES_APART = round(12 * LOOP_SAMPLES / RATE)  # A peak within 12 Hz of a higher one is its side lobe.
_LAST_SAMPLES = 800
_SAME_PLACE = 1e-3
_TABLE_SIZES = [(n >> k) + 2 * MARGIN for n in (2 * LOOP_SAMPLES, LOOP_SAMPLES) for k in range(N_OCTAVES)]
_PART_ENDS = np.cumsum([0, MAX_AXES, N_SAMPLES // CONTOUR_HOP, *_TABLE_SIZES]).tolist()


class Buffer:
    """Views of one array. Each table has half the rate of the one before, so that no note aliases."""

    def __init__(self, data: np.ndarray) -> None:
        self.data = data
        self.z, contour, *tables = (data[start:end] for start, end in itertools.pairwise(_PART_ENDS))
        self.sound = tables[:N_OCTAVES]
        self.loop = tables[N_OCTAVES:]  # The partials at DRONE_AT, without end
        self.contour = contour.tolist()  # The level every CONTOUR_HOP, over that of the loop


def make_buffer(z: np.ndarray, samples: np.ndarray) -> Buffer:
    ending = np.minimum(np.arange(N_SAMPLES, 0, -1) / _LAST_SAMPLES, 1)
    window = np.hanning(_FREEZE_SAMPLES + 1)[:-1]
    moment = samples[DRONE_AT - _FREEZE_SAMPLES // 2 :][:_FREEZE_SAMPLES] * window
    level = np.sqrt(np.square(moment).sum() / np.square(window).sum())
    contour = np.sqrt(np.square(samples).reshape(-1, CONTOUR_HOP).mean(axis=1))
    parts = (
        np.pad(z, (0, MAX_AXES - len(z))),
        contour / (contour[DRONE_AT // CONTOUR_HOP] + 1e-9),
        *_octaves(np.fft.rfft(samples * ending, 2 * LOOP_SAMPLES), looped=False),
        *_octaves(level * _lines(moment), looped=True),
    )
    return Buffer(np.concatenate(parts, dtype=np.float32))


def make_stand_ins(model: Model) -> list[Buffer]:
    return list(map(make_buffer, model.stand_ins["latents"], model.stand_ins["sounds"]))


def _lines(moment: np.ndarray) -> np.ndarray:
    """The spectrum of a loop with an RMS of 1: a sine for each peak, in step with the moment's middle."""
    spectrum = np.fft.rfft(np.roll(np.pad(moment, (0, LOOP_SAMPLES - len(moment))), -len(moment) // 2))
    sizes = np.abs(spectrum)
    edged = np.pad(sizes, _LINES_APART, constant_values=np.inf)
    lines = spectrum * (sizes == np.lib.stride_tricks.sliding_window_view(edged, 2 * _LINES_APART + 1).max(1))
    return lines * LOOP_SAMPLES / np.sqrt(2 * np.square(np.abs(lines)).sum() + 1e-20)


def _octaves(spectrum: np.ndarray, looped: bool) -> list[np.ndarray]:
    tables = []
    for octave in range(N_OCTAVES):
        n_bins = (len(spectrum) - 1 >> octave) + 1
        roll_off = np.minimum(np.linspace(20, 0, n_bins), 1)
        table = np.fft.irfft(spectrum[:n_bins] * roll_off) / 2**octave
        tables.append(np.pad(table, MARGIN, "wrap") if looped else np.pad(table, MARGIN))
    return tables


class Buffers(Protocol):
    """Where voices get their sounds."""

    n_added: int  # When it changes, `fetch` may have a better answer.

    def fetch(self, z: np.ndarray) -> tuple[Buffer, bool]:
        """The best buffer for a z, and whether it is that z's own."""


class DecodedAtOnce:
    """For rendering offline. `decode` takes a z to its samples."""

    n_added = 0

    def __init__(self, decode: Callable[[np.ndarray], np.ndarray]) -> None:
        @lru_cache(MAX_RECENT)
        def fetch(z_bytes: bytes) -> Buffer:
            z = np.frombuffer(z_bytes, np.float32)
            return make_buffer(z, decode(z))

        self._fetch = fetch

    def fetch(self, z: np.ndarray) -> tuple[Buffer, bool]:
        return self._fetch(z.tobytes()), True


class DecodedMeanwhile:
    """For playing live. `fetch` never waits: it gives the nearest buffer so far, and asks for the right one.

    Another thread answers, with `next_wish` and `add`.
    """

    def __init__(self, stand_ins: Sequence[Buffer]) -> None:
        self.n_added = 0
        self._stand_ins, self._recent = list(stand_ins), list[Buffer]()
        self._wish: np.ndarray | None = None
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._index()

    def fetch(self, z: np.ndarray) -> tuple[Buffer, bool]:
        buffer, is_own = self._nearest(z)
        if not is_own:
            was_waiting, self._wish = self._wish is not None, z
            if not was_waiting:
                self._bell.put(None)
        return buffer, is_own

    def next_wish(self, timeout_s: float) -> np.ndarray | None:
        """The newest. A voice whose wish is passed over asks again after the next `add`."""
        try:
            self._bell.get(timeout=timeout_s)
        except queue.Empty:
            return None
        wish, self._wish = self._wish, None
        return None if wish is None or self._nearest(wish)[1] else wish

    def add(self, buffer: Buffer) -> None:
        self._recent = [*self._recent[1 - MAX_RECENT :], buffer]
        self._index()
        self.n_added += 1

    def forget(self) -> None:
        """Frees all but one buffer here, which the audio callback would otherwise have to do."""
        old, self._stand_ins, self._recent = self._stand_ins + self._recent, self._stand_ins[:1], []
        self._index()
        while old:
            old.pop()

    def _nearest(self, z: np.ndarray) -> tuple[Buffer, bool]:
        buffers, latents = self._known
        apart = latents - z
        squares = np.vecdot(apart, apart)
        nearest = squares.argmin()
        return buffers[nearest], bool(squares[nearest] < _SAME_PLACE**2)

    def _index(self) -> None:
        buffers = self._stand_ins + self._recent
        self._known = buffers, np.stack([each.z for each in buffers])  # One assignment, so there is no lock.
