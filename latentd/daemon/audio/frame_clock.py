"""Ties the engine's frame count to the time that events are stamped with."""

import math

_WINDOW_S = 0.06  # Longer than the bursts in which a sound server asks for blocks.
# Time for an event to get from its stamp to the audio process. One that takes longer plays a little late.
MARGIN_S = 0.0006


class FrameClock:
    """A callback is often late and never early, so the earliest of the recent ones shows the true clock.

    Unlike an average, that follows drift, ignores scheduling noise and recovers from a dropout at once.
    """

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._earlier = self._recent = math.inf  # Estimates of the time of frame 0
        self._window_end = -1
        self._delay_frames = 0.0

    def observe(self, time_s: float, frame: int, n_frames: int) -> None:
        """The block that starts at `frame` was asked for at `time_s`."""
        if frame >= self._window_end:
            self._earlier, self._recent = self._recent, math.inf
            self._window_end = frame + round(_WINDOW_S * self._sample_rate)
        self._recent = min(self._recent, time_s - frame / self._sample_rate)
        self._delay_frames = n_frames + MARGIN_S * self._sample_rate

    def frame_for(self, time_s: float) -> int:
        """Every event is delayed by the same one block, so that none has to wait for a block to begin."""
        return round((time_s - min(self._earlier, self._recent)) * self._sample_rate + self._delay_frames)
