"""Harmonises a melody as it is played."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentd.chorale.choir import harmonies, rules
from latentd.chorale.choir.voicing import Best, Demand
from latentd.chorale.live.key_following import KeyBelief
from latentd.chorale.live.singer import Singer
from latentd.chorale.music.frames import MASKED, QUARTER, RANGES, SOPRANO, octaves_into
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features
from latentd.chorale.network.chords import Network

_LOW, _HIGH = RANGES[SOPRANO].tolist()
_SOPRANO_ONLY = np.array([1, 0, 0, 0])
_SLACK_SEMITONES = 3
_CHOOSER = Best(2)
_BAR_FRAMES = 4 * QUARTER
_CUES = features.bare_cues(np.arange(_BAR_FRAMES), _BAR_FRAMES, None)


class _Course(NamedTuple):
    """What the playing so far means for the next note."""

    belief: KeyBelief = KeyBelief()
    lift: int | None = None  # Semitones from the melody up to where a soprano would sing it
    position: int | None = None


class Accompanist:
    """Call `harmonise` for each melody note, and `idle` when there is time.

    Set `key` to a Key, or to None to follow the playing.
    """

    def __init__(self, network: Network, key: Key | None = None) -> None:
        self.key = key
        self._singer, self._course = Singer(network), _Course()
        self._before = self._singer, self._course

    @property
    def heard_key(self) -> Key:
        return self.key or self._course.belief.key

    def pause(self) -> None:
        """The next note starts a new tune, which may well be in another key."""
        self._singer.fall_silent()
        self._course = _Course(self._course.belief.after_a_pause())

    def take_back(self) -> None:
        """As if the latest note had not been played."""
        self._singer, self._course = self._before

    def idle(self) -> None:
        """Lets the network take in the last chord, which the next `harmonise` would otherwise have to."""
        self._singer.catch_up()

    def harmonise(self, note: int, position: int | None = None, beside: Sequence[int] = ()) -> list[int]:
        """Alto, tenor and bass for a MIDI note, to suit any others that are held `beside` it.

        With a clock, `position` is the nearest 16th in a bar of 4/4. The voices follow a low melody down
        by octaves, even below MIDI's range.
        """
        self._before, self._singer = (self._singer, self._course), copy.copy(self._singer)
        wait, lift = self._wait(position), self._place(note)
        self._course = _Course(self._course.belief.after(note), lift, position)
        key, cues = self.heard_key, _CUES[position or 0].copy()
        cues[features.KEY] = key.number + 1
        cues[features.BEAT] *= position is not None
        # Only a note between two beats may pass through a discord, since no other is sure to resolve.
        passing = 0 < wait <= (position or 0) % QUARTER
        drop = max(lift, 0)  # The whole choir goes down with a low melody, and stays put under a high one.
        others = {each % 12 for each in beside} - {note % 12}
        demand = Demand(
            cues,
            key.tonic,
            np.array([note + drop, MASKED, MASKED, MASKED]),
            _SOPRANO_ONLY,
            harmony=None if passing else harmonies.CONCORD[key.minor],
            octaves=(lift - drop) * _SOPRANO_ONLY,
            note_costs=rules.clash_costs([note % 12, *others]) if others else 0.0,
        )
        self._singer.sing(demand, wait, _CHOOSER)
        return (self._singer.pitches[1:] - drop).tolist()

    def _wait(self, position: int | None) -> int:
        """Frames since the last note. With no clock, every note counts as a quarter."""
        if self._course.lift is None:
            return 0
        if self._course.position is None or position is None:
            return QUARTER
        return (position - self._course.position) % _BAR_FRAMES or QUARTER

    def _place(self, note: int) -> int:
        """The lift, which stays for as long as the melody keeps within a soprano's range."""
        old = self._course.lift
        if old is not None and _LOW - _SLACK_SEMITONES <= note + old <= _HIGH + _SLACK_SEMITONES:
            return old
        lift = int(octaves_into(note, _LOW, _HIGH))
        if old is not None:  # The last chord is heard where the next one will be.
            moved = self._singer.pitches + max(lift, 0) - max(old, 0)
            self._singer.pitches = moved + octaves_into(moved, 0, 127)
        return lift
