"""Starts the audio process, watches its heartbeat, and starts another when it or its device fails."""

import asyncio
import contextlib
import logging
import multiprocessing
from collections.abc import Callable
from typing import Any

from latentd import events
from latentd.daemon.audio import decoding
from latentd.daemon.audio import process as audio_process
from latentd.daemon.options import Options
from latentd.daemon.wire.event_stream import EventSender, socket_pair
from latentd.daemon.wire.messages import Change, Notice, Playing, Recorded, Refused, Stop
from latentd.daemon.wire.midi_return import ReturnReceiver
from latentd.daemon.wire.shared import ARMED, HEARTBEAT, VOICES, Shared
from latentd.errors import UserError
from latentd.mapping.knob import Stage
from latentd.model.file import Model
from latentd.paths.path import PadPath
from latentd.processes import start_quietly

log = logging.getLogger(__name__)

_TICK_S = 0.02
_PLAYING_TICK_S = 0.1  # Each wake-up costs an idle machine some 0.2 ms.
# Counted in ticks and not by the clock, so that waking from a suspend is not taken for a stall.
_STALL_TICKS = 15
_START_TICKS = 6000
_STOP_TICKS = 100
_LEAVE_TICKS = 25
_RETRY_S = 0.5


class Supervisor:
    """Keeps what a new audio process needs to carry on from the last one."""

    def __init__(
        self,
        options: Options,
        opening: Change,
        stage: Stage,
        shared: Shared,
        sender: EventSender,
        returns: ReturnReceiver,
    ) -> None:
        self.playing: Playing | None = None  # None while there is no sound.
        self.restarts = 0
        self.on_path: Callable[[PadPath], None] = lambda _path: None
        self._options, self._shared, self._sender = options, shared, sender
        self._last: Playing | None = None
        self._stage, self._returns = stage, returns
        self._whole = opening._replace(events=())
        self._untold: Change | None = opening
        self._opening_events = opening.events
        self._process: Any = None
        self._pipe: Any = None
        self._nudged = asyncio.Event()

    @property
    def model(self) -> Model:
        assert self._whole.model
        return self._whole.model

    @property
    def path(self) -> PadPath:
        assert self._whole.path
        return self._whole.path

    def change(self, change: Change) -> None:
        self._whole = self._whole.then(change)._replace(events=())
        self._untold = (self._untold or Change()).then(change)
        self._stage.pad = self.model.pad
        self.on_path(self.path)
        self._nudged.set()

    def spawn(self) -> None:
        self._pipe, their_pipe = multiprocessing.Pipe()
        self._stream, their_stream = socket_pair()
        device, routes = (self._last.reopen_as, self._last.routes) if self._last else (None, None)
        arguments = self._options, device, routes, self._shared, their_pipe, their_stream
        self._process = start_quietly("latentd-audio", audio_process.run, *arguments)
        their_pipe.close()
        their_stream.close()

    async def run(self, on_playing: Callable[[Playing], None]) -> None:
        """Goes on until cancelled. Raises UserError only if there has never been any sound."""
        said = ""
        while True:
            failure = await self._watch(on_playing)
            was_playing = self.playing is not None
            await self._reap(_LEAVE_TICKS)
            self._prepare_opening(was_playing)
            if not self._last and not (failure.may_pass and self._options.wait_for_device):
                raise UserError(failure.reason)
            if was_playing:
                log.warning(f"{failure.reason}; starting the sound again")
                said = ""
            else:
                if failure.reason != said:
                    log.warning(f"waiting: {failure.reason}")
                said = failure.reason
                await asyncio.sleep(_RETRY_S)
            self.spawn()

    async def stop(self) -> None:
        if self.playing:
            self._send(Stop())
        await self._reap(_STOP_TICKS if self.playing else _LEAVE_TICKS)

    async def _watch(self, on_playing: Callable[[Playing], None]) -> Refused:
        beats, still_ticks = self._shared.counts[HEARTBEAT], 0
        telling: asyncio.Future[None] | None = None
        while still_ticks < (_STALL_TICKS if self.playing else _START_TICKS):
            if self._untold and (telling is None or (self.playing and telling.done())):
                if telling is None:
                    self._opening_events = self._untold.events
                telling = asyncio.ensure_future(asyncio.to_thread(self._send, self._untold))
                telling.add_done_callback(lambda _: self._nudged.set())
                self._untold = None
            try:
                while self._pipe.poll():
                    match self._pipe.recv():
                        case Refused() as failure:
                            return failure
                        case Notice(text):
                            log.warning(text)
                        case Recorded(path):
                            self._whole = self._whole._replace(path=path, armed=True)
                            self.on_path(path)
                        case Playing() as playing:
                            self._hear(playing, on_playing)
                            still_ticks = 0
            except (EOFError, ConnectionError):
                self._process.join(1)
                return Refused(
                    f"the audio process ended with status {self._process.exitcode}", may_pass=False
                )
            try:
                async with asyncio.timeout(_PLAYING_TICK_S if self.playing else _TICK_S):
                    await self._nudged.wait()
                self._nudged.clear()
            except TimeoutError:
                still_ticks = still_ticks + 1 if beats == self._shared.counts[HEARTBEAT] else 0
                beats = self._shared.counts[HEARTBEAT]
        return Refused("the audio process or its device has stalled", may_pass=True)

    def _prepare_opening(self, was_playing: bool) -> None:
        shared = self._shared
        if was_playing:
            state = events.arrive(shared.lasting_settings(), shared.position.tolist(), shared.raw_z())
            self._opening_events = tuple(state)
            self._whole = self._whole._replace(armed=bool(shared.counts[ARMED]))
        self._untold = self._whole._replace(events=self._opening_events).then(self._untold or Change())

    def _hear(self, playing: Playing, on_playing: Callable[[Playing], None]) -> None:
        before, is_restart = self.playing, self._last is not None
        self.playing = self._last = playing
        if before is None:
            self.restarts += is_restart
            self._sender.connect(self._stream)
            self._returns.connect(self._stream)
            on_playing(playing)
        elif before.block_size != playing.block_size:
            log.info(f"the block size is now {playing.block_size} frames")

    def _send(self, message: Change | Stop) -> None:
        with contextlib.suppress(OSError):  # `_watch` finds out that the process has died.
            decoding.send(self._pipe, message)

    async def _reap(self, grace_ticks: int) -> None:
        """Leaves it time to take leave of its device, which a JACK server would otherwise wait for."""
        self.playing = None
        self._returns.connect(None)
        self._sender.connect(None)
        self._shared.counts[VOICES] = 0
        for _ in range(grace_ticks):
            if not self._process.is_alive():
                break
            await asyncio.sleep(_TICK_S)
        self._process.kill()
        self._process.join()
        self._stream.close()
