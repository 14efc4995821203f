"""Which beat falls on which frame: by the instrument's own tempo, a MIDI clock or Ableton Link."""

import math

from latentd.engine.beat_follower import BeatFollower
from latentd.engine.finger import NEVER
from latentd.events import BEATS_PER_BAR, TICKS_PER_BEAT
from latentd.parameters import TEMPO

_SILENCE_S = 0.5  # A clock that is quiet for this long has gone, and the last tempo carries on.
_LATE_START_BEATS = 0.25  # Word of a start on the downbeat comes just after it.


class Pulse:
    def __init__(self, sample_rate: int) -> None:
        self.tempo = float(TEMPO.default)
        self.lost_at = NEVER  # The frame at which the clock that leads counts as gone
        self.linked = False
        self.skipped_beats = 0.0  # The sum of all the jumps that the song has made
        self._sample_rate = sample_rate
        self._frame, self._beat = 0.0, 0.0  # One point of the line
        self._last_sure_beat = math.inf
        self._leader: int | None = None  # The channel of the MIDI clock
        self._follower = BeatFollower()
        self._tick = self._tick_frame = 0
        self._tick_of_beat_zero: float | None = None

    @property
    def is_led(self) -> bool:
        return self.linked or self._leader is not None

    def beat_at(self, frame: int) -> float:
        return self._beat + (frame - self._frame) * self.tempo / (60 * self._sample_rate)

    def beats_played(self, frame: int) -> float:
        """It goes on counting when a DAW loops."""
        return self.beat_at(frame) - self.skipped_beats

    def frame_of(self, beat: float) -> int:
        """NEVER for a beat that has to wait for a tick."""
        if beat > self._last_sure_beat:
            return NEVER
        return round(self._frame + (beat - self._beat) * 60 * self._sample_rate / self.tempo)

    def begin(self, frame: int) -> float:
        """The beat on which to start: at once, on the clock's next tick, or on Link's next bar."""
        if self.linked:
            return BEATS_PER_BAR * math.ceil((self.beat_at(frame) - _LATE_START_BEATS) / BEATS_PER_BAR)
        if self._tick_of_beat_zero is not None:
            return (self._tick + 1 - self._tick_of_beat_zero) / TICKS_PER_BEAT
        self._frame, self._beat = frame, 0.0
        return 0.0

    def set_tempo(self, frame: int, tempo: float) -> None:
        if not self.is_led and tempo != self.tempo:
            self._frame, self._beat, self.tempo = frame, self.beat_at(frame), tempo

    def sync(self, frame: int, beat: float, tempo: float) -> None:
        self.skipped_beats += beat - self.beat_at(frame)
        self._frame, self._beat, self.tempo, self.linked = frame, beat, tempo, True

    def start(self, frame: int, channel: int, tick: int, beat: float) -> None:
        """The clock says which beat of its song a tick to come will be. Whoever says so leads."""
        if channel != self._leader:
            self._leader, self._follower = channel, BeatFollower()
        self._tick_of_beat_zero = tick - beat * TICKS_PER_BEAT
        self.skipped_beats += beat - self.beat_at(frame)
        self._frame, self._beat = frame, beat
        self._last_sure_beat, self.lost_at = -math.inf, frame + round(_SILENCE_S * self._sample_rate)

    def is_leader(self, channel: int) -> bool:
        return self._leader in (None, channel)

    def tick(self, frame: int, channel: int, tick: int) -> None:
        if self._tick_of_beat_zero is None:
            self._leader, self._follower = channel, BeatFollower()
            self._tick_of_beat_zero = tick - round(self.beat_at(frame) * TICKS_PER_BEAT)
        # A clock that rested while its song was stopped, or lost ticks on the way, is measured afresh.
        follower = self._follower
        if tick != self._tick + 1 or frame - self._tick_frame > 3 * (follower.tick_period or math.inf):
            follower = self._follower = BeatFollower()
        follower.tick(frame)
        self._tick, self._tick_frame = tick, frame
        self._frame, self._beat = follower.tick_frame, (tick - self._tick_of_beat_zero) / TICKS_PER_BEAT
        if follower.tick_period > 0:
            self.tempo = min(60 * self._sample_rate / (TICKS_PER_BEAT * follower.tick_period), 1000)
        self._last_sure_beat = self._beat + (1.001 if follower.sure else 0.999) / TICKS_PER_BEAT
        self.lost_at = frame + round(_SILENCE_S * self._sample_rate)

    def lose_clock(self) -> None:
        self._leader = self._tick_of_beat_zero = None
        self._last_sure_beat, self.lost_at = math.inf, NEVER
        self.tempo = TEMPO.clamp(self.tempo)
