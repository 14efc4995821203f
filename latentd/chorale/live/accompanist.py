"""Harmonises a melody as it is played. Small enough for the audio callback: NumPy alone, on one thread."""

import numpy as np

from latentd.chorale.choir import harmonies
from latentd.chorale.choir.voicing import Best, Demand
from latentd.chorale.live.singer import Singer
from latentd.chorale.music.frames import MASKED, QUARTER, RANGES, SOPRANO
from latentd.chorale.music.key_finding import KeyFollower
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features
from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import Weights

_LOW, _HIGH = RANGES[SOPRANO].tolist()
_SOPRANO_ONLY = np.array([1, 0, 0, 0])
_SLACK = 3  # Semitones
_CHOOSER = Best(2)
_CYCLE = 48  # Frames after which both duple and triple time come round
_CUES = [features.bare_cues(np.arange(_CYCLE), bar_frames, None) for bar_frames in (16, 12)]


class Accompanist:
    """Call `harmonise` for each melody note, and `idle` in any later block.

    Set `key` to a Key, such as `Key.of(7, minor=False)`, or to None to follow the playing.
    """

    def __init__(self, weights: Weights, key: Key | None = None) -> None:
        self.key = key
        self._singer = Singer(Network(weights))
        self.reset()

    def reset(self) -> None:
        """Starts a new piece. A key that was set stays."""
        self._singer.fall_silent()
        self._follower = KeyFollower()
        self._lift: int | None = None  # Semitones from the melody up to where a soprano would sing it
        self._position: int | None = None
        self.heard_key = self.key or Key()  # The key of the latest chord

    def idle(self) -> None:
        """Lets the network take in the last chord, which the next `harmonise` would otherwise have to."""
        self._singer.catch_up()

    def harmonise(self, note: int, position: int | None = None, bar_frames: int = 16) -> tuple[int, int, int]:
        """Alto, tenor and bass for a MIDI note. With a clock, `position` is the bar's nearest 16th.

        The voices follow a low melody down by octaves. One that would fall below MIDI's range is 0.
        """
        followed = self._follower.hear(note)
        self.heard_key = self.key or followed
        cues = _CUES[(bar_frames // QUARTER) % 3 == 0][(position or 0) % bar_frames % _CYCLE].copy()
        cues[features.KEY] = self.heard_key.number + 1
        cues[features.BEAT] *= position is not None
        # Only a note between two beats may pass through a discord, since no other is sure to resolve.
        wait = self._wait(position, bar_frames)
        passing = 0 < wait <= cues[0]
        lift = self._place(note)
        drop = max(lift, 0)  # The whole choir goes down with a low melody, and stays put under a high one.
        demand = Demand(
            cues,
            self.heard_key.tonic,
            np.array([note + drop, MASKED, MASKED, MASKED]),
            _SOPRANO_ONLY,
            harmony=None if passing else harmonies.CONCORD[self.heard_key.minor],
            octaves=(lift - drop) * _SOPRANO_ONLY,
        )
        self._singer.sing(demand, wait, _CHOOSER)
        _, alto, tenor, bass = np.maximum(self._singer.pitches - drop, 0).tolist()
        return alto, tenor, bass

    def _wait(self, position: int | None, bar_frames: int) -> int:
        """With no clock, every note counts as a quarter."""
        before, self._position = self._position, position
        if self._lift is None:
            return 0
        if before is None or position is None:
            return QUARTER
        return min((position - before) % bar_frames, features.MAX_WAIT) or QUARTER

    def _place(self, note: int) -> int:
        """Keeps its octave for as long as the melody stays within a soprano's range."""
        if self._lift is not None and _LOW - _SLACK <= note + self._lift <= _HIGH + _SLACK:
            return self._lift
        lift = 12 * (max(_LOW - note + 11, 0) // 12 - max(note - _HIGH + 11, 0) // 12)
        if self._lift is not None:
            moved = self._singer.pitches + max(lift, 0) - max(self._lift, 0)
            self._singer.pitches = np.where(
                moved < 0, moved % 12, np.minimum(moved, 116 + (moved - 116) % 12)
            )
        self._lift = lift
        return lift
