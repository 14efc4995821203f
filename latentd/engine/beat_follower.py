"""Finds the true beat behind the jittery ticks of a MIDI clock.

A long fit through the ticks averages their jitter away, and a short one notices a change of tempo. This takes
the longest fit that agrees with all the shorter ones.
"""

import numpy as np

_N_KEPT = 192
# Ticks and degree. Each fit is steadier than the one before it.
_FITS = ((1, 0), (4, 1), (8, 1), (14, 1), (48, 2), (28, 1), (96, 2), (56, 1), (192, 2), (112, 1), (192, 1))
_SURE_FROM = 4  # This fit and later ones foretell a tick better than the tick itself tells its time.
_OWN_TEMPO_FROM = 3
_AGREEMENT = 1.6  # Standard deviations
_CALM_TICKS = 12
_LEAST_JITTER_FRAMES = 0.5


def _weights(n_ticks: int, degree: int) -> np.ndarray:
    """[newest tick's frame and the distance to the next, tick] from the kept ticks."""
    weights = np.zeros((2, _N_KEPT))
    terms = np.linalg.pinv(np.vander(np.arange(1 - n_ticks, 1), degree + 1, increasing=True))
    weights[:, -n_ticks:] = terms[0], terms[1:].sum(axis=0)
    return weights


_WEIGHTS = np.stack([_weights(*fit) for fit in _FITS])
_WEIGHTS[0, 1, -2:] = -1, 1
_SPREADS = np.linalg.norm(_WEIGHTS[:, 0], axis=1).tolist()


class BeatFollower:
    def __init__(self) -> None:
        self.tick_frame = 0.0  # Where the newest tick should have been
        self.tick_period = 0.0  # In frames; 0 until two have come.
        self._frames = np.zeros(_N_KEPT)  # Relative to the newest
        self._newest = self._n_ticks = self._calm_ticks = 0
        self._roughness = np.zeros(48)

    @property
    def sure(self) -> bool:
        return self._calm_ticks >= _CALM_TICKS

    def tick(self, frame: int) -> None:
        frames = self._frames
        frames[:-1] = frames[1:] - (frame - self._newest)
        self._newest, self._n_ticks = frame, self._n_ticks + 1
        if self._n_ticks < 3:
            self.tick_frame, self.tick_period = frame, -float(frames[-2]) * (self._n_ticks - 1)
            return
        self._roughness[(self._n_ticks - 3) % len(self._roughness)] = abs(frames[-3] - 2 * frames[-2])
        # A jump in tempo is rough only once, so the upper quartile ignores it. For noise, that is 2.8 sigma.
        known = np.sort(self._roughness[: self._n_ticks - 2])
        jitter = max(float(known[len(known) * 3 // 4]) / 2.8, _LEAST_JITTER_FRAMES)

        low, high, chosen, agreed = -np.inf, np.inf, 0, True
        estimates = (_WEIGHTS @ frames).tolist()
        for index, (offset, _) in enumerate(estimates):
            if _FITS[index][0] <= self._n_ticks:
                margin = _AGREEMENT * jitter * _SPREADS[index]
                low, high = max(low, offset - margin), min(high, offset + margin)
                if not (agreed := low <= high):
                    break
                chosen = index
        self.tick_frame, self.tick_period = frame + estimates[chosen][0], estimates[chosen][1]
        if chosen < _OWN_TEMPO_FROM:  # One tick that is held up must not pass for a leap in tempo.
            gaps = sorted(np.diff(frames[-min(self._n_ticks, 8) :]).tolist())
            self.tick_period = gaps[len(gaps) // 2]
        self._calm_ticks = self._calm_ticks + 1 if chosen >= _SURE_FROM or agreed else 0
