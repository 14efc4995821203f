"""The control process's side of MIDI: ports that come and go, a mapping for each, and MIDI out."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from latentd.daemon.options import Options
from latentd.daemon.peers.midi_out import MidiOut
from latentd.daemon.wire.event_stream import EventSender
from latentd.daemon.wire.messages import Change
from latentd.daemon.wire.midi_return import ALL_NOTES_OFF
from latentd.engine.notes_out import NOTE_OFF
from latentd.events import Action, Event
from latentd.inputs.midi_inputs import MidiInputs
from latentd.inputs.midi_system import OWN_NAME, MidiSystem, NoMidi
from latentd.mapping.bindings import Source, Table
from latentd.mapping.controllers import controller_for, midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping

log = logging.getLogger(__name__)

JACK_PORT, OSC_PORT = "midi_in", "/latentd/midi"
_FIRST_SOURCE = 2  # OSC is source 0, and the JACK client's own port is source 1.

# Takes the port, the message, the control that it came from, and what it does, unless OSC sees to that.
Heard = Callable[[str, Sequence[int], Source | None, Sequence[Action] | None], None]


class MidiDesk:
    def __init__(self, options: Options, stage: Stage, sender: EventSender, heard: Heard) -> None:
        self._options, self._stage, self._sender, self._heard = options, stage, sender, heard
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1)  # The MIDI system's own
        self._system: MidiSystem | None = None
        self._inputs: MidiInputs | None = None
        self._out: MidiOut | None = None
        self._mappings: dict[str, tuple[int, MidiMapping]] = {}  # By port, with its number as a source
        self._mappings[OSC_PORT] = 0, MidiMapping(stage, self._table(OSC_PORT), 0, options.mpe)
        self.notes: set[int] = set()  # That MIDI out holds
        self._on_jack: list[str] = []
        self._jack = MidiMapping(stage, self.jack_table(), mpe=options.mpe)

    @property
    def input_names(self) -> list[str]:
        return self._inputs.names if self._inputs else []

    @property
    def output_name(self) -> str | None:
        return self._out.name if self._out else None

    def label(self, port: str) -> str:
        preset = self._options.controller or controller_for(port)
        return port if preset == "default" else f"{port} (as {preset})"

    def open(self) -> None:
        self._thread.submit(self._open).result()

    async def refresh(self) -> None:
        if self._inputs:
            came, went = await self._loop.run_in_executor(self._thread, self._inputs.refresh)
            for name in went:
                log.warning(f"MIDI input {name!r} has gone; its notes are released")
            for name in came:
                log.info(f"MIDI input {self.label(name)!r} is open")
        if self._out:
            self._out.refresh(await self._loop.run_in_executor(self._thread, self._out.find))

    def use(self, options: Options) -> None:
        self._options = options
        self._jack.use(self.jack_table())
        for port, (_, mapping) in self._mappings.items():
            mapping.use(self._table(port))

    def follow_jack(self, connected: list[str]) -> Change | None:
        """JACK's one port goes by the names of those connected to it. If one leaves, its keys are let go."""
        before, self._on_jack = self._on_jack, connected
        if before == connected:
            return None
        self._jack.use(table := self.jack_table())
        return Change(table=table, events=tuple(self._jack.let_go()) if set(before) - set(connected) else ())

    def jack_table(self) -> Table:
        return self._table(self._jack_name)

    @property
    def _jack_name(self) -> str:
        return " ".join([JACK_PORT, *self._on_jack])

    def hear_jack(self, message: bytes) -> None:
        """The audio process has played its events already."""
        actions = self._jack.translate(message)
        self._heard(self._jack_name, message, self._jack.heard, actions)

    def translate_osc(self, message: list[int]) -> Sequence[Action]:
        mapping = self._mappings[OSC_PORT][1]
        actions = mapping.translate(message)
        self._heard(OSC_PORT, message, mapping.heard, None)
        return actions

    def send_out(self, message: bytes) -> None:
        """Each note is ended by itself, since not every synth knows "all notes off"."""
        for each in (
            [bytes((NOTE_OFF, key, 0)) for key in self.notes] if message == ALL_NOTES_OFF else [message]
        ):
            (self.notes.add if each[2] else self.notes.discard)(each[1])
            if self._out:
                self._out.send(each)

    def close(self) -> None:
        self._thread.shutdown()  # A port that is closed under a `refresh` crashes the process.
        for each in (self._out, self._inputs, self._system):
            if each:
                each.close()

    def _open(self) -> None:
        options = self._options
        wants_in, on_jack = "none" not in options.midi, options.device == "jack"
        is_named = bool(wants_in and options.midi) or options.midi_out not in (None, "none")
        if not (wants_in or is_named):
            return
        try:
            system = self._system = MidiSystem(allow_jack=is_named or not on_jack)
        except NoMidi as error:
            if is_named:
                raise
            if not on_jack:
                log.warning(f"no MIDI: {error}. Serving anyway")
            return
        # A DAW that listens to every input would send our chords back as keys.
        by_default = OWN_NAME if wants_in and system.has_virtual_ports and not options.daw else "none"
        if (out := options.midi_out or by_default) != "none":
            self._out = MidiOut(system, out)
            if not options.wait_for_device:
                self._out.require_wanted()
            self._out.refresh(self._out.find())
        if wants_in:
            self._open_inputs(system)

    def _open_inputs(self, system: MidiSystem) -> None:
        options = self._options
        named = [name for name in options.midi if not (name == OWN_NAME and system.has_virtual_ports)]
        wanted = named if options.midi or options.daw else None
        inputs = self._inputs = MidiInputs(system, wanted, self._deliver, options.midi_out)
        if not options.wait_for_device:
            inputs.require_wanted()
        wants_virtual = options.daw or not options.midi or OWN_NAME in options.midi
        name_is_taken = options.device == "jack" and system.is_jack
        if wants_virtual and system.has_virtual_ports and not name_is_taken:
            inputs.open_virtual_port()
        inputs.refresh()

    def _table(self, port: str) -> Table:
        return midi_table(self._options.bindings, port, self._options.controller)

    def _deliver(self, time_s: float, port: str, message: list[int] | None) -> None:
        self._loop.call_soon_threadsafe(self._receive, time_s, port, message)

    def _receive(self, time_s: float, port: str, message: list[int] | None) -> None:
        if port not in self._mappings:
            taken = {source for source, _ in self._mappings.values()}
            source = next(number for number in itertools.count(_FIRST_SOURCE) if number not in taken)
            self._mappings[port] = (
                source,
                MidiMapping(self._stage, self._table(port), source, self._options.mpe),
            )
        mapping = self._mappings[port][1]
        actions = mapping.let_go() if message is None else mapping.translate(message)
        for action in actions:
            if isinstance(action, Event):
                self._sender.put(time_s, action)
        self._sender.flush()
        if message is None:
            del self._mappings[port]
        else:
            self._heard(port, message, mapping.heard, actions)
