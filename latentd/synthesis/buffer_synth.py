"""Plays the paper's buffers from the same spans as `Synth`. It is NumPy, so taking it up compiles nothing."""

from collections.abc import Callable, Sequence

import numpy as np

from latentd.synthesis.buffer_voice import BufferVoice, Read
from latentd.synthesis.buffers import Buffers
from latentd.synthesis.controls import CUT_S, SEGMENT_FRAMES, n_sounds_for, span_dtype
from latentd.synthesis.synth import Rendered

_RELEASE_DB_PER_S = 150.0  # A piano's damper
_RELEASE_S = 86 / _RELEASE_DB_PER_S
_N_TAPS, _N_PHASES = 16, 4096
_APART = np.arange(1 - _N_TAPS // 2, 1 + _N_TAPS // 2) - np.arange(_N_PHASES)[:, None] / _N_PHASES
# [phase, tap]. The window is as good as Kaiser's, and quicker to make.
_SINCS = (np.sinc(_APART) * np.exp(10 * (np.sqrt(1 - (2 * _APART / _N_TAPS) ** 2) - 1))).astype(np.float32)
_FRAMES = np.arange(SEGMENT_FRAMES, dtype=np.float32)
_RAMP = (_FRAMES + 1) / SEGMENT_FRAMES


class BufferSynth:
    """Set `constants`, fill `spans`, then call `start`. A voice reads its controls as each segment starts."""

    constants: Buffers

    def __init__(self, sample_rate: int, n_rows: int, max_spans: int) -> None:
        self.spans = np.zeros(max_spans, span_dtype(n_rows, n_sounds_for(n_rows)))
        self._sample_rate = sample_rate
        self._voices: dict[int, BufferVoice] = {}  # By row
        self._ahead = np.zeros((n_rows, 2 * SEGMENT_FRAMES), np.float32)  # From the start of the next span

    def start(self, n_spans: int) -> Callable[[], Rendered]:
        rendered = Rendered(
            np.zeros((n_spans, SEGMENT_FRAMES, 2), np.float32),
            np.zeros((n_spans, len(self._ahead)), np.float32),
            np.full((n_spans, len(self._ahead)), -1, np.float32),
        )
        for span, *outputs in zip(self.spans, *rendered, strict=False):
            self._run_span(span, *outputs)
        return lambda: rendered

    def _run_span(self, span: np.void, audio: np.ndarray, levels: np.ndarray, ends_at: np.ndarray) -> None:
        start, n_frames, table = int(span["start"]), int(span["n_frames"]), span["voices"]
        rows = table["serial"].nonzero()[0]
        self._voices = {row: self._voices[row] for row in rows.tolist() if row in self._voices}
        if not len(rows):
            return
        reads: list[Read] = []
        places: list[tuple[int, int]] = []  # The row and the frame of each read
        since: list[tuple[int, int]] = []  # Frames from each voice's release and cut to this span
        for row, record in zip(rows.tolist(), table[rows].tolist(), strict=True):
            own = dict(zip(table.dtype.names, record, strict=True))
            voice = self._voices.get(row)
            if not voice or voice.serial != own["serial"]:
                voice = self._voices[row] = BufferVoice(own["serial"], self._sample_rate)
                self._ahead[row] = 0
            released, cut = _since(own, "released", start), _since(own, "cut", start)
            since.append((released, cut))
            offset = (own["struck_at"] - start) % SEGMENT_FRAMES
            if offset >= n_frames or voice.ended:
                continue
            if voice.entry != own["entry"]:
                voice.go_to(own["entry"], span["sounds"]["z"][own["entry"]], self.constants)
            held = max(released, cut) + offset < 0
            voice.advance(start + offset, own["gain"], own["pitch_ratio"], own["drone"], held, reads)
            places += [(row, offset)] * (len(reads) - len(places))
            if voice.ran_out or released + offset > _RELEASE_S * self._sample_rate:
                voice.ended, ends_at[row] = True, offset + SEGMENT_FRAMES
        for (row, offset), segment in zip(places, _read(reads) if reads else (), strict=True):
            self._ahead[row, offset : offset + SEGMENT_FRAMES] += segment

        gated = self._ahead[rows, :n_frames]
        if max(map(max, since)) > -SEGMENT_FRAMES:
            gated *= self._gates(np.array(since, np.float32), n_frames)
        audio[:n_frames] = gated.sum(axis=0)[:, None]
        levels[rows] = np.abs(gated).max(axis=1)
        self._ahead[:, :SEGMENT_FRAMES] = self._ahead[:, n_frames : n_frames + SEGMENT_FRAMES]
        self._ahead[:, SEGMENT_FRAMES:] = 0

    def _gates(self, since: np.ndarray, n_frames: int) -> np.ndarray:
        """[voice, frame]. They act by the sample, so a release or a cut begins on its own frame."""
        released_s, cut_s = np.maximum(since.T[..., None] + (_FRAMES[:n_frames] + 1), 0) / self._sample_rate
        left = np.maximum(1 - cut_s / CUT_S, 0)
        return np.exp(released_s * float(-_RELEASE_DB_PER_S * np.log(10) / 20)) * left * left * (3 - 2 * left)


def _since(controls: dict[str, int], flag: str, now: int) -> int:
    """Frames are the low 32 bits of the clock. What has not happened lies beyond the span."""
    if not controls[flag]:
        return -SEGMENT_FRAMES
    return (now - controls[f"{flag}_at"] + (1 << 31)) % (1 << 32) - (1 << 31)


def _read(reads: Sequence[Read]) -> np.ndarray:
    """[read, frame], by windowed-sinc interpolation."""
    pieces, numbers, n_samples = [], [], 0
    for table, start, step, first_gain, last_gain in reads:
        first = int(start) + 1 - _N_TAPS // 2
        pieces.append(table[first : first + int(step * SEGMENT_FRAMES) + _N_TAPS + 2])
        numbers.append(
            (start % 1 * _N_PHASES, step * _N_PHASES, n_samples, first_gain, last_gain - first_gain)
        )
        n_samples += len(pieces[-1])
    starts, steps, offsets, gains, changes = np.array(numbers, np.float32).T[..., None]
    samples, phases = np.divmod((starts + steps * _FRAMES).astype(np.int32), _N_PHASES)
    # Each window of taps is one item, since NumPy gathers items much faster than rows.
    windows = np.ndarray(n_samples - _N_TAPS + 1, f"V{4 * _N_TAPS}", np.concatenate(pieces), strides=(4,))
    taps = windows[samples + offsets.astype(np.int32)].view(np.float32).reshape(*phases.shape, _N_TAPS)
    return np.einsum("rft,rft->rf", taps, _SINCS.take(phases, axis=0)) * (gains + changes * _RAMP)
