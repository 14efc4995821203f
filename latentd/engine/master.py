"""The last stage: volume, a limiter, and a guarantee that what leaves is finite and under full scale."""

import math

import numpy as np

KNEE = 0.6  # Below this the limiter does nothing at all.
CEILING = 0.98
_ARRIVED = 1e-7
_RELEASE_S = 0.15
_SMOOTHING_S = 0.008  # Hides the steps of a 7-bit volume knob.


class Master:
    """Both recursions have closed forms, so they are exact at any block size and need no loop over frames."""

    def __init__(self, sample_rate: int, max_frames: int, gain: float) -> None:
        seconds = np.arange(1, max_frames + 1) / sample_rate
        self._smoothing = np.exp(-seconds / _SMOOTHING_S).astype(np.float32)[:, None]
        self._release = np.exp(-seconds / _RELEASE_S)
        self.jump_to(gain)
        self._envelope = 0.0

    @property
    def is_steady(self) -> bool:
        """Whether silence would leave it as it is."""
        return abs(self._gain - self._goal) < _ARRIVED and self._envelope <= KNEE

    def jump_to(self, gain: float) -> None:
        self._gain = self._goal = gain**2

    def process(self, audio: np.ndarray, gain_changes: list[tuple[int, float]]) -> np.ndarray:
        """Works in place on [frame, 2]. Each change is a frame of this block and a gain from 0 to 1."""
        start = 0
        for frame, gain in gain_changes:
            self._apply_gain(audio[start:frame])
            start, self._goal = frame, gain**2
        self._apply_gain(audio[start:])

        size = np.abs(audio)
        peak = float(size.max())
        if not math.isfinite(peak):
            audio[:] = 0
        elif max(peak, self._envelope) > KNEE:
            self._limit(audio, np.maximum(size[:, 0], size[:, 1]))
        return audio

    def _apply_gain(self, audio: np.ndarray) -> None:
        if abs(self._gain - self._goal) < _ARRIVED:
            audio *= self._goal
        elif len(audio):
            gains = self._goal + (self._gain - self._goal) * self._smoothing[: len(audio)]
            audio *= gains
            self._gain = self._goal + (self._gain - self._goal) * float(self._smoothing[len(audio) - 1, 0])

    def _limit(self, audio: np.ndarray, size: np.ndarray) -> None:
        # The envelope jumps to each peak and then decays, so there is no look-ahead and no overshoot.
        release = self._release[: len(audio)]
        envelope = np.maximum(np.maximum.accumulate(size / release), self._envelope) * release
        self._envelope = min(float(envelope[-1]), 1e3)
        envelope = np.maximum(envelope, KNEE)
        allowed = KNEE + (CEILING - KNEE) * np.tanh((envelope - KNEE) / (CEILING - KNEE))
        audio *= (allowed / envelope).astype(np.float32)[:, None]
