"""The control process: sockets, MIDI ports, files and logging. It never imports JAX."""

import asyncio
import contextlib
import logging
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, cast

from latentd import events
from latentd.daemon import sockets
from latentd.daemon.audio.priority import sharpen_timers
from latentd.daemon.options import Options
from latentd.daemon.page_host import PageHost
from latentd.daemon.peers.announce import announce
from latentd.daemon.peers.feedback import Feedback, State
from latentd.daemon.peers.link import Link
from latentd.daemon.peers.midi_desk import JACK_PORT, MidiDesk
from latentd.daemon.reports.banner import banner
from latentd.daemon.reports.log import RecentLines, start_logging
from latentd.daemon.reports.monitor import Monitor
from latentd.daemon.reports.status import osc_state, sound_status
from latentd.daemon.reports.trouble import TroubleReporter
from latentd.daemon.storage.configuring import Configurer
from latentd.daemon.storage.librarian import Librarian
from latentd.daemon.storage.page_token import page_token
from latentd.daemon.storage.recorder import Recorder
from latentd.daemon.storage.shelf import Shelf, to_path
from latentd.daemon.supervisor import Supervisor
from latentd.daemon.switchboard import Switchboard
from latentd.daemon.wire.event_stream import EventSender
from latentd.daemon.wire.messages import Change, Playing
from latentd.daemon.wire.midi_return import ReturnReceiver
from latentd.daemon.wire.shared import Shared
from latentd.inputs.osc_input import OscInput
from latentd.inputs.osc_tcp import OscTcp
from latentd.mapping.knob import Stage
from latentd.mapping.osc import OscMapping
from latentd.parameters import setting_values
from latentd.processes import STOP_SIGNALS

log = logging.getLogger(__name__)

_HOUSEKEEPING_S = 0.5


def serve(options: Options, reread: Callable[[], Options]) -> None:
    """`reread` gives the options again, with the config as it is by then."""
    recent = RecentLines()
    listener = start_logging(recent)
    sys.setswitchinterval(5e-4)  # A thread that reads a file must not hold up a knob.
    sharpen_timers()
    try:
        with (
            sockets.bound(
                options.osc_port, options.lan, "--osc-port", socket.SOCK_DGRAM, socket.SOCK_STREAM
            ) as osc,
            sockets.bound(options.http_port, options.lan, "--http-port", socket.SOCK_STREAM) as http,
            # Windows' default loop cannot watch a socket.
            asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
        ):
            runner.run(_serve(lambda: Daemon(options, reread, osc, http, recent)))
    finally:
        listener.stop()


async def _serve(make_daemon: Callable[[], "Daemon"]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in STOP_SIGNALS:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await make_daemon().run(stop)


class Daemon:
    def __init__(
        self,
        options: Options,
        reread: Callable[[], Options],
        osc: list[socket.socket],
        http: list[socket.socket],
        recent: RecentLines,
    ) -> None:
        self._options, self._http, self._recent = options, http, recent
        self._token = page_token() if options.lan else None
        self._udp = [each for each in osc if each.type == socket.SOCK_DGRAM]
        self._tcp = [each for each in osc if each.type == socket.SOCK_STREAM]
        self._ports = osc[0].getsockname()[1], http[0].getsockname()[1]
        self._shelf, self._shared, self._sender = Shelf(options), Shared(), EventSender()
        opening = self._shelf.opening()
        assert opening.model
        self._stage = Stage(
            opening.model.pad, cast(Any, self._shared.position), cast(Any, self._shared.settings)
        )
        self._midi = MidiDesk(
            options, self._stage, self._sender, lambda *heard: self._board.hear_midi(*heard)
        )
        self._supervisor = Supervisor(
            options,
            opening._replace(table=self._midi.jack_table()),
            self._stage,
            self._shared,
            self._sender,
            ReturnReceiver(self._midi.hear_jack, self._midi.send_out),
        )
        self._supervisor.on_path = self._shelf.keep
        self._shelf.keep(self._supervisor.path)
        self._board: Switchboard = Switchboard(
            Feedback(self._udp, options.lan, self._osc_state),
            Configurer(options, reread, self._reconfigure),
            Librarian(options, self._shelf, self._supervisor, self._shared),
            Monitor(self._stage, options.monitor),
        )
        self._board.feedback.name(self._board.feedback.resolve(options.feedback))
        self._mapping = OscMapping(self._stage, log.warning, self._midi.translate_osc)
        self._mapping.use(options.bindings, options.osc_range)
        self._osc = OscInput(self._mapping, self._sender, self._board)
        self._recorder: Recorder | None = None
        self._ready = asyncio.Event()

    async def run(self, stop: asyncio.Event) -> None:
        options, board, supervisor = self._options, self._board, self._supervisor
        link = Link(supervisor, self._shared, self._sender) if options.clock == "link" else None
        async with contextlib.AsyncExitStack() as cleanup:
            cleanup.callback(self._close_files_and_ports)
            supervisor.spawn()  # First, because it takes the longest to get ready.
            cleanup.push_async_callback(supervisor.stop)
            tasks = [asyncio.create_task(supervisor.run(self._on_playing))]
            cleanup.callback(lambda: [task.cancel() for task in tasks])
            await asyncio.sleep(0.01)  # Lets the model go out to it.
            self._midi.open()
            await self._listen(cleanup)
            jobs = [self._keep_house, board.librarian.run, board.configurer.run, board.feedback.run]
            jobs += [board.librarian.keep_remembering] * options.remember + ([link.run] if link else [])
            jobs += [lambda: announce(*self._ports)] * options.lan
            tasks += [asyncio.create_task(self._once_ready(job)) for job in jobs]
            tasks.append(asyncio.create_task(_wait_for(stop)))
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()

    def status(self) -> dict[str, Any]:
        playing, take = self._supervisor.playing, self._recorder and self._recorder.take
        return sound_status(self._shared, self._supervisor.model) | {
            "notes": sorted(self._midi.notes),
            "path": self._supervisor.path.name,
            "learn": self._board.configurer.learning,
            "playing": playing is not None,
            "backend": playing and playing.backend,
            "device": playing and playing.description,
            "sample_rate": playing and playing.sample_rate,
            "block_size": playing and playing.block_size,
            "restarts": self._supervisor.restarts,
            "midi_inputs": self._midi.input_names,
            "midi_output": self._midi.output_name,
            "recording": take.path.name if take else None,
            "osc_received": self._osc.received,
            "osc_rejected": self._osc.rejected,
        }

    def _osc_state(self) -> State:
        supervisor = self._supervisor
        return osc_state(
            self._shared, supervisor.model, supervisor.path.name, self._board.configurer.learning
        )

    async def _listen(self, cleanup: contextlib.AsyncExitStack) -> None:
        from latentd.web.server import serving

        loop = asyncio.get_running_loop()
        parts = self._supervisor, self._shared, self._board, self._osc, self._recent
        host = PageHost(*parts, self.status, self._osc_state, self._shelf.names)
        await cleanup.enter_async_context(serving(self._http, host, self._ports[0], self._token))
        for udp in self._udp:
            loop.add_reader(udp, self._osc.read_from, udp)
            cleanup.callback(loop.remove_reader, udp)
        connections = OscTcp(self._osc, self._board.feedback.connect)
        cleanup.callback(connections.close)
        for tcp in self._tcp:
            cleanup.callback((await asyncio.start_server(connections.serve, sock=tcp)).close)

    async def _once_ready(self, job: Callable[[], Any]) -> None:
        """A fault in something that only assists is no reason to stop the sound."""
        while await self._ready.wait():
            try:
                await job()
            except Exception:
                log.exception("this is a fault in latentd; playing goes on")
                await asyncio.sleep(_HOUSEKEEPING_S)

    def _on_playing(self, playing: Playing) -> None:
        options = self._options
        if self._recorder:
            self._recorder.sample_rate = playing.sample_rate
        elif options.record:
            self._recorder = Recorder(options.record, self._shared, playing.sample_rate)
        if self._ready.is_set():
            log.info(f"playing again on {playing.description}")
            return
        self._ready.set()
        recording = self._recorder and self._recorder.take and self._recorder.take.path
        print(
            banner(options, self._supervisor.model, playing, self._midi, self._ports, recording, self._token),
            flush=True,
        )
        self._check_bindings(options)
        if options.learn:
            self._board.configurer.learn(options.learn)

    async def _reconfigure(self, old: Options, new: Options) -> None:
        """Fetches everything first, so that a mistake changes nothing."""
        change, shelf, feedback = Change(), self._shelf, self._board.feedback
        listeners = await asyncio.to_thread(feedback.resolve, new.feedback)
        if new.model != old.model:
            change = Change(await asyncio.to_thread(shelf.model_from_option, new.model))
        if new.path and new.path != old.path:
            model = change.model or self._supervisor.model
            change = change.then(to_path(await asyncio.to_thread(shelf.path_from_option, new.path, model)))
        feedback.name(listeners)
        self._mapping.use(new.bindings, new.osc_range)
        self._midi.use(new)
        self._board.monitor.logging = new.monitor
        before, after = setting_values(old.settings), setting_values(new.settings)
        settings = tuple(
            events.setting(each, value) for each, value in after.items() if value != before[each]
        )
        self._supervisor.change(change.then(Change(table=self._midi.jack_table(), events=settings)))
        self._check_bindings(new)

    def _check_bindings(self, options: Options) -> None:
        """Only a warning, since another model may have what this one lacks."""
        for binding in options.bindings:
            if reason := binding.target.misfit(self._stage.pad):
                log.warning(f"{str(binding.source)!r} does nothing for now: {reason}")

    async def _keep_house(self) -> None:
        reporter = TroubleReporter(self._shared)
        while True:
            await asyncio.sleep(_HOUSEKEEPING_S)
            reporter.check(on_jack=self._options.device == "jack")
            await self._midi.refresh()
            if (playing := self._supervisor.playing) and playing.routes is not None:
                connected = [source for source, to in playing.routes if to.endswith(f":{JACK_PORT}")]
                if change := self._midi.follow_jack(connected):
                    self._supervisor.change(change)

    def _close_files_and_ports(self) -> None:
        if self._recorder:
            self._recorder.close()
        if self._options.remember and self._ready.is_set():
            self._board.librarian.remember()
        self._midi.close()


async def _wait_for(event: asyncio.Event) -> None:
    await event.wait()
