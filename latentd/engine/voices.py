"""Which voice plays what: striking, releasing, stealing, and handing the result to the synth."""

import heapq
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from latentd.engine.cursors import Cursors
from latentd.engine.palette import Palette
from latentd.synthesis.controls import CUT_S, SEGMENT_FRAMES
from latentd.synthesis.ensemble import Ensemble
from latentd.synthesis.synth import Rendered, Synth

_NEVER = np.iinfo(np.int64).max
_LOW_WORD = 0xFFFF_FFFF
MAX_SPANS = 32  # In one call of the synth
# The host fills one batch of spans while the synth works on the last, so it may hear of a death this late.
# Always waiting this long keeps the choice of a voice to steal from depending on the block size.
_MOURNING_FRAMES = 2 * MAX_SPANS * SEGMENT_FRAMES


class _Batch(NamedTuple):
    spans: list[tuple[int, int]]  # Start and length
    serials: np.ndarray  # [span, row]
    wait: Callable[[], Rendered]


def rows_for(n_voices: int) -> int:
    """A stolen voice fades in its own row while its successor starts in another."""
    return 2 * n_voices


class Voices:
    """Time moves in spans: `open_span`, any changes in frame order, `close_span`. `collect` gives the audio.

    A voice is known by its serial number, which is never reused. `on_end` gets the frame and the serial
    when a voice is released, and when it is cut or has died away.
    """

    def __init__(
        self,
        synth: Synth | Ensemble,
        sample_rate: int,
        n_voices: int,
        frame: int,
        on_end: Callable[[int, int], None],
        first_serial: int = 1,
    ) -> None:
        self._on_end = on_end
        self.limit = n_voices
        self.dropped = 0
        self._synth = synth
        self._cut_frames = math.ceil(CUT_S * sample_rate)
        span: Any = synth.spans[:1].copy()
        span[0] = np.zeros((), span.dtype)
        self._words = span.view(np.uint32)
        self._table = span["voices"][0]
        self._field = {name: self._table[name] for name in self._table.dtype.names}
        self.cursors = Cursors(
            Palette(span["sounds"][0], self._entries_in_use), self._switch, sample_rate, frame
        )
        self._ends_at = np.full(len(self._table), _NEVER)
        self._next_end = _NEVER
        self._struck_frames = [0] * len(self._table)
        self._levels = np.zeros(len(self._table), np.float32)
        self._free = list(range(len(self._table)))  # A heap: low rows first keeps the devices evenly loaded.
        self._rows: dict[int, int] = {}  # Serial to row, oldest first, of the voices that are not cut.
        self._released: dict[int, None] = {}  # Serials in the order of their release.
        self._last_serial = first_serial - 1

        self._span_words = synth.spans.view(np.uint32).reshape(len(synth.spans), -1)
        self._staged: list[tuple[int, int]] = []  # Start and length of the spans that wait for the synth.
        self._serials = synth.spans["voices"]["serial"]
        self._in_hand: _Batch | None = None
        self._start = self._n_frames = 0
        # Changes that came after their voice had begun this span's segment: field, row and value.
        self._deferred: list[tuple[str, int, float]] = []
        self._audio: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, serial: int) -> bool:
        return serial in self._rows

    @property
    def silent(self) -> bool:
        return len(self._free) == len(self._table)

    def strike(
        self,
        frame: int,
        z: np.ndarray,
        gain: float,
        pitch_ratio: float,
        drone: bool,
        steered: bool,
        pitch: float | None,
    ) -> int:
        """Returns the new voice's serial, or 0 if every spare row still holds a fading voice."""
        if len(self._rows) >= self.limit:
            self._forget_ended(frame)
        if len(self._rows) >= self.limit:
            victim = next(iter(self._released or self._rows))
            if self._free or self._struck_at(victim, frame):
                self.cut(frame, victim)
        if not self._free:
            self.dropped += 1
            return 0
        self._last_serial += 1
        row = self._rows[self._last_serial] = heapq.heappop(self._free)
        serial = (self._last_serial - 1) % _LOW_WORD + 1
        entry = self.cursors.join(frame, row, z, steered, pitch)
        self._table[row] = serial, frame & _LOW_WORD, 0, 0, 0, 0, drone, entry, gain, pitch_ratio
        self._levels[row], self._struck_frames[row] = np.inf, frame
        return self._last_serial

    def release(self, frame: int, serial: int) -> None:
        if serial in self._rows and serial not in self._released:
            self._released[serial] = None
            self._field["released"][self._rows[serial]] = 1
            self._field["released_at"][self._rows[serial]] = frame & _LOW_WORD
            self._on_end(frame, serial)

    def cut(self, frame: int, serial: int) -> None:
        unheard = self._struck_at(serial, frame)
        row = self._forget(frame, serial)
        if unheard:
            self._vacate(row)
            return
        self._field["cut"][row] = 1
        self._field["cut_at"][row] = frame & _LOW_WORD
        self._end(row, frame + self._cut_frames)

    def cut_all(self, frame: int) -> None:
        for serial in list(self._rows):
            self.cut(frame, serial)

    def cut_quietest(self, frame: int, count: int) -> None:
        levels = self._levels.tolist()
        for serial in heapq.nsmallest(count, self._rows, key=lambda serial: levels[self._rows[serial]]):
            self.cut(frame, serial)

    def bend(self, frame: int, serial: int, pitch_ratio: float) -> None:
        if serial in self._rows:
            self._steer(frame, "pitch_ratio", [self._rows[serial]], pitch_ratio)

    def move_own(self, frame: int, serial: int, z: np.ndarray) -> None:
        if serial in self._rows:
            self.cursors.move_own(frame, self._rows[serial], z)

    def set_drone(self, frame: int, drone: bool) -> None:
        self._steer(frame, "drone", self._rows.values(), drone)

    def open_span(self, start: int, n_frames: int) -> None:
        self._start, self._n_frames = start, n_frames
        if self._next_end <= start:
            self._forget_ended(start)
            for row in np.flatnonzero(self._ends_at <= start).tolist():
                self._vacate(row)
            self._next_end = int(self._ends_at.min())

    def close_span(self) -> None:
        self.cursors.advance(self._start + self._n_frames)
        if self.silent:
            self._finish()
            self._audio.append(np.zeros((self._n_frames, 2), np.float32))
        else:
            self._words[0], self._words[1] = self._start & _LOW_WORD, self._n_frames
            self._span_words[len(self._staged)] = self._words
            self._staged.append((self._start, self._n_frames))
            if len(self._staged) == len(self._span_words):
                self._hand_over()
        for name, row, value in self._deferred:
            self._field[name][row] = value
        self._deferred.clear()

    def collect(self) -> np.ndarray:
        """[frame, 2] of all the spans since the last call."""
        self._finish()
        audio, self._audio = np.concatenate(self._audio), []
        return audio

    def _finish(self) -> None:
        while self._staged or self._in_hand:
            self._hand_over()

    def _hand_over(self) -> None:
        """Starts the synth on the staged spans, and takes in its work on those before."""
        done, self._in_hand = self._in_hand, None
        if self._staged:
            self._in_hand = _Batch(self._staged, self._serials.copy(), self._synth.start(len(self._staged)))
            self._staged = []
        if done:
            audio, levels, ends_at = done.wait()
            self._audio += [audio[index, :n_frames] for index, (_, n_frames) in enumerate(done.spans)]
            self._levels[:] = levels[-1]
            if ends_at.max() >= 0:
                for index, row in np.argwhere(ends_at >= 0).tolist():
                    if done.serials[index, row] == self._field["serial"][row]:
                        self._end(row, done.spans[index][0] + int(ends_at[index, row]) + _MOURNING_FRAMES)

    def _steer(self, frame: int, name: str, rows: Iterable[int], value: float) -> None:
        """Each voice reads the value as its next segment starts."""
        field, into_span = self._field[name], frame - self._start
        for row in rows:
            if (self._struck_frames[row] - self._start) % SEGMENT_FRAMES >= into_span:
                field[row] = value
            else:
                self._deferred.append((name, row, value))

    def _switch(self, frame: int, rows: Iterable[int], entry: int) -> None:
        self._steer(frame, "entry", rows, entry)

    def _entries_in_use(self) -> list[int]:
        deferred = [int(value) for name, _, value in self._deferred if name == "entry"]
        return self._field["entry"].tolist() + deferred + self.cursors.spare_entries()

    def _struck_at(self, serial: int, frame: int) -> bool:
        return self._struck_frames[self._rows[serial]] == frame

    def _forget(self, frame: int, serial: int) -> int:
        self.cursors.leave(frame, self._rows[serial])
        self._released.pop(serial, None)
        self._on_end(frame, serial)
        return self._rows.pop(serial)

    def _forget_ended(self, frame: int) -> None:
        if self._next_end <= frame:
            ended = (self._ends_at <= frame).tolist()
            for serial in [serial for serial, row in self._rows.items() if ended[row]]:
                self._forget(frame, serial)

    def _end(self, row: int, frame: int) -> None:
        self._ends_at[row] = min(self._ends_at[row], frame)
        self._next_end = min(self._next_end, frame)

    def _vacate(self, row: int) -> None:
        self._field["serial"][row] = 0
        self._ends_at[row] = _NEVER
        heapq.heappush(self._free, row)
