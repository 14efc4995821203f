"""The control process: sockets, MIDI ports, files and logging. It never imports JAX."""

import asyncio
import contextlib
import logging
import signal
import socket
from typing import Any

from latentd.daemon import sockets
from latentd.daemon.event_stream import EventSender
from latentd.daemon.log import start_logging
from latentd.daemon.messages import Playing
from latentd.daemon.options import Options
from latentd.daemon.recorder import Recorder
from latentd.daemon.shared import Shared
from latentd.daemon.status import TroubleReporter, sound_status
from latentd.daemon.supervisor import Supervisor
from latentd.errors import UserError
from latentd.events import Event
from latentd.inputs.midi_ports import MidiInputs, MidiSystem, NoMidi
from latentd.inputs.osc_input import OscInput
from latentd.mapping.osc import OscMapping
from latentd.model.library import load_by_name, load_model
from latentd.model.pad import CENTRE

log = logging.getLogger(__name__)

_HOUSEKEEPING_S = 0.5


def serve(options: Options) -> None:
    listener = start_logging()
    try:
        with (
            sockets.bind_osc(options.osc_port, options.lan) as udp,
            sockets.bind_http(options.http_port, options.lan) as tcp,
            # Windows' default loop cannot watch a socket.
            asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
        ):
            runner.run(_serve(options, udp, tcp))
    finally:
        listener.stop()


async def _serve(options: Options, udp: socket.socket, tcp: socket.socket) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # As under nohup.
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await Daemon(options, udp, tcp).run(stop)


class Daemon:
    def __init__(self, options: Options, udp: socket.socket, tcp: socket.socket) -> None:
        self._options, self._udp, self._tcp = options, udp, tcp
        self._loop = asyncio.get_running_loop()
        model = load_model(options.model, options.model_dir)
        self._shared = Shared()
        self._shared.position[:], self._shared.settings[:] = CENTRE, options.settings
        self._sender = EventSender()
        self._supervisor = Supervisor(options, model, self._shared, self._sender)
        self._mapping = OscMapping(model.pad, options.osc_range, log.warning)
        self._osc = OscInput(self._mapping, self._sender, self._ask_for_model)
        self._midi: MidiInputs | None = None
        self._recorder: Recorder | None = None
        self._ready = False
        self._wanted_model = ""
        self._model_is_wanted = asyncio.Event()

    async def run(self, stop: asyncio.Event) -> None:
        async with contextlib.AsyncExitStack() as cleanup:
            cleanup.callback(self._close_files_and_ports)
            self._supervisor.spawn()  # First, because it takes the longest to get ready.
            cleanup.push_async_callback(self._supervisor.stop)
            tasks = [asyncio.create_task(self._supervisor.run(self._on_playing))]
            cleanup.callback(lambda: [task.cancel() for task in tasks])
            await asyncio.sleep(0.01)  # Lets the model go out to it.
            from latentd.daemon.http import serve_http

            self._open_midi()
            cleanup.push_async_callback((await serve_http(self._tcp, self.status)).cleanup)
            self._loop.add_reader(self._udp, self._osc.read_from, self._udp)
            cleanup.callback(self._loop.remove_reader, self._udp)
            tasks += map(asyncio.create_task, (self._keep_house(), self._load_models(), _wait_for(stop)))
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()

    def status(self) -> dict[str, Any]:
        playing, take = self._supervisor.playing, self._recorder and self._recorder.take
        return sound_status(self._shared, self._supervisor.model) | {
            "playing": playing is not None,
            "backend": playing and playing.backend,
            "device": playing and playing.description,
            "sample_rate": playing and playing.sample_rate,
            "block_size": playing and playing.block_size,
            "restarts": self._supervisor.restarts,
            "midi_inputs": self._midi.names if self._midi else [],
            "recording": take.path.name if take else None,
            "osc_received": self._osc.received,
            "osc_rejected": self._osc.rejected,
        }

    def _on_playing(self, playing: Playing) -> None:
        if self._recorder:
            self._recorder.sample_rate = playing.sample_rate
        elif self._options.record:
            self._recorder = Recorder(self._options.record, self._shared, playing.sample_rate)
        if self._ready:
            log.info(f"playing again on {playing.description}")
        else:
            self._ready = True
            print(self._banner(playing), flush=True)

    def _banner(self, playing: Playing) -> str:
        options, model = self._options, self._supervisor.model
        osc_port, http_port = self._udp.getsockname()[1], self._tcp.getsockname()[1]
        reach = "open to the network" if options.lan else "this machine only; a tablet needs --lan"
        priority = "" if playing.real_time else ", without real-time priority"
        midi = ["JACK port midi_in"] * (options.device == "jack") + (self._midi.names if self._midi else [])
        blocks = f"{playing.sample_rate} Hz, {playing.block_size} frames"
        lines = {
            "model": f"{model.name}: {model.card.dims} axes, {len(model.card.regions)} regions",
            "audio": f"{playing.description}, {blocks}{priority}",
            "backend": f"{playing.backend} ({playing.why_backend}), {options.voices} voices",
            "MIDI": ", ".join(midi) or "none",
            "OSC": f"UDP port {osc_port} ({reach})",
            "status": f"http://127.0.0.1:{http_port}/status",
            "try": f"oscsend 127.0.0.1 {osc_port} /latentd/xy ff 0.3 0.7",
        }
        if self._recorder and self._recorder.take:
            lines["record"] = str(self._recorder.take.path)
        return "".join(f"{name:8} {text}\n" for name, text in lines.items()) + "latentd ready"

    def _open_midi(self) -> None:
        options = self._options
        if "none" in options.midi:
            return
        try:
            system = MidiSystem(allow_jack=options.device != "jack" or bool(options.midi))
        except NoMidi as error:
            if options.midi:
                raise
            if options.device != "jack":
                log.warning(f"no MIDI: {error}. Serving anyway")
            return
        wanted = options.midi if options.midi or options.daw else None
        self._midi = MidiInputs(system, wanted, self._supervisor.model.card.dims, self._deliver_midi)
        if not options.wait_for_device:
            self._midi.require_wanted()
        if not options.midi or options.daw:
            self._midi.open_virtual_port()
        self._midi.refresh()

    def _deliver_midi(self, time_s: float, events: list[Event]) -> None:
        def send() -> None:
            for event in events:
                self._sender.put(time_s, event)
            self._sender.flush()

        self._loop.call_soon_threadsafe(send)

    async def _keep_house(self) -> None:
        reporter = TroubleReporter(self._shared)
        while True:
            await asyncio.sleep(_HOUSEKEEPING_S)
            reporter.check(on_jack=self._options.device == "jack")
            if self._midi:
                came, went = await asyncio.to_thread(self._midi.refresh)
                for name in went:
                    log.warning(f"MIDI input {name!r} has gone; its notes are released")
                for name in came:
                    log.info(f"MIDI input {name!r} is open")

    def _ask_for_model(self, name: str) -> None:
        self._wanted_model = name
        self._model_is_wanted.set()

    async def _load_models(self) -> None:
        while await self._model_is_wanted.wait():
            self._model_is_wanted.clear()
            try:
                model = await asyncio.to_thread(load_by_name, self._wanted_model, self._options.model_dir)
            except (UserError, OSError) as error:
                log.warning(f"still playing {self._supervisor.model.name}: {error}")
                continue
            self._supervisor.model, self._mapping.pad = model, model.pad
            if self._midi:
                self._midi.set_dims(model.card.dims)
            log.info(f"playing the model {model.name}")
            await asyncio.sleep(0.1)  # However fast they are asked for, loads leave time for playing.

    def _close_files_and_ports(self) -> None:
        if self._recorder:
            self._recorder.close()
        if self._midi:
            self._midi.close()


async def _wait_for(event: asyncio.Event) -> None:
    await event.wait()
