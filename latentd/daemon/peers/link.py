"""Ableton Link: shares the tempo and the transport with its peers, and passes their beat on."""

import asyncio
import time

from latentd import events
from latentd.daemon.supervisor import Supervisor
from latentd.daemon.wire.event_stream import EventSender
from latentd.daemon.wire.shared import ARMED, Shared
from latentd.errors import UserError
from latentd.events import BEATS_PER_BAR, Event, Kind
from latentd.parameters import TEMPO, TRANSPORT
from latentd.shell import how_to_install

_POLL_S = 0.02
_UNINTERRUPTED_S = 2e-4  # If reading the beat takes longer, it does not belong to its time.
_SETTLE_POLLS = 5  # Until the audio process shows what it was told


class Link:
    def __init__(self, supervisor: Supervisor, shared: Shared, sender: EventSender) -> None:
        try:
            import aalink
        except ImportError as error:
            raise UserError(f"--clock link needs aalink ({error}); {how_to_install('link')}") from error
        self._supervisor, self._shared, self._sender = supervisor, shared, sender
        self._link = aalink.Link(TEMPO.default)
        self._link.quantum, self._link.start_stop_sync_enabled = BEATS_PER_BAR, True

    async def run(self) -> None:
        link, settings = self._link, self._shared.settings
        # Set before joining, so that the tempo and the transport of those already there win.
        n_asked, link.tempo = self._shared.asked_tempo.tolist()
        theirs, ours, unsettled = False, bool(settings[TRANSPORT.index]), 0
        link.enabled = True
        try:
            while True:
                await asyncio.sleep(_POLL_S)
                if not (playing := self._supervisor.playing):
                    continue
                if n_asked != self._shared.asked_tempo[0]:
                    n_asked, link.tempo = self._shared.asked_tempo.tolist()
                self._pass_beat(playing.delay_s)
                unsettled = max(unsettled - 1, 0)
                if link.playing != theirs:
                    theirs = link.playing
                    if self._shared.counts[ARMED]:
                        ours, unsettled = theirs, _SETTLE_POLLS
                        self._sender.put(time.perf_counter(), events.setting(TRANSPORT, theirs))
                elif not unsettled and bool(settings[TRANSPORT.index]) != ours:
                    ours = theirs = link.playing = not ours
                self._sender.flush()
        finally:
            link.enabled = False

    def _pass_beat(self, delay_s: float) -> None:
        """The beat that will be due when this event is heard."""
        tempo, before_s, beat = self._link.tempo, time.perf_counter(), self._link.beat
        if time.perf_counter() - before_s < _UNINTERRUPTED_S:
            self._sender.put(before_s, Event(Kind.SYNC, (beat + delay_s * tempo / 60, tempo)))
