"""A place on the pad, and when the finger that is there may strike."""

import math
from collections.abc import Sequence

import numpy as np

from latentd.model.file import Model
from latentd.model.pad import CENTRE, Pad
from latentd.parameters import MAX_AXES

STRIKE_GAP_S = 0.06  # Faster than this, a sweep is a smear and not a strum.
TAP_PAUSE_S = 0.35  # A pad that was still for this long has been let go and touched again.
NEVER = 1 << 63


class Finger:
    def __init__(self, sample_rate: int) -> None:
        self.position = [CENTRE] * MAX_AXES
        self.z = np.zeros(MAX_AXES, np.float32)
        self.is_raw = False  # `z` was given as it is, and `position` only shows where it lies.
        self.region = self.struck_region = -1
        self.strike_due = NEVER
        self.last_strike = self._last_touch = -sample_rate  # Long enough ago not to count.
        self._sample_rate = sample_rate

    def touch(self, frame: int) -> bool:
        """Says whether this touch is a new tap."""
        paused = frame - self._last_touch >= TAP_PAUSE_S * self._sample_rate
        self._last_touch = frame
        return paused

    def lift(self) -> None:
        self.strike_due, self._last_touch = NEVER, -self._sample_rate

    def move(self, values: Sequence[float]) -> None:
        for axis, value in enumerate(values):
            if not math.isnan(value):
                self.position[axis] = min(max(value, 0.0), 1.0)

    def locate(self, model: Model, snap: float, keep_region: bool) -> None:
        """The pad of a pitched model is timbre, which should morph and not jump."""
        pad, stay_in = model.pad, self.region if keep_region and self.struck_region >= 0 else -1
        self.z[pad.dims :], self.is_raw = 0, False
        self.z[: pad.dims], self.region = pad.locate(
            self.position[: pad.dims], snap, stay_in, model.card.pitched
        )

    def go_to_latent(self, pad: Pad, values: Sequence[float]) -> None:
        given = values[: pad.dims]
        self.z[: len(given)], self.is_raw = np.clip(given, *pad.latent_bounds[:, : len(given)]), True
        position, self.region = pad.place(self.z[: pad.dims])
        self.position[: pad.dims] = position.tolist()

    def ask_for_strike(self, frame: int, tap: bool) -> None:
        if self.strike_due == NEVER and (tap or self.region != self.struck_region):
            self.strike_due = max(frame, self.last_strike + round(STRIKE_GAP_S * self._sample_rate))

    def struck(self, frame: int) -> None:
        self.strike_due, self.last_strike, self.struck_region = NEVER, frame, self.region
