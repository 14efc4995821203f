"""MIDI clock, start, stop, continue and song position."""

from collections.abc import Sequence

from latentd.events import TICKS_PER_BEAT, Event, Kind

SONG_POSITION, TICK, START, CONTINUE, STOP = 0xF2, 0xF8, 0xFA, 0xFB, 0xFC
_TICKS_PER_SIXTEENTH = 6


class MidiClock:
    def __init__(self, channel: int) -> None:
        self._channel = channel
        self._n_ticks = self._song_ticks = 0
        self._running = False

    def translate(self, message: Sequence[int]) -> list[Event]:
        status = message[0]
        if status == TICK:
            self._n_ticks += 1
            self._song_ticks += self._running
            return [Event(Kind.TICK, (self._n_ticks,), channel=self._channel)]
        if status == STOP:
            self._running = False
            return [Event(Kind.STOP, channel=self._channel)]
        if status == SONG_POSITION and len(message) == 3:
            self._song_ticks = (message[2] << 7 | message[1]) * _TICKS_PER_SIXTEENTH
        elif status in (START, CONTINUE):
            self._running, self._song_ticks = True, 0 if status == START else self._song_ticks
        else:
            return []
        start = Event(
            Kind.START, (self._n_ticks + 1, self._song_ticks / TICKS_PER_BEAT), channel=self._channel
        )
        return [start] if self._running else []
