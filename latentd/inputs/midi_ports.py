"""MIDI controllers and the virtual port, through mido and python-rtmidi."""

import contextlib
import itertools
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from latentd.errors import UserError
from latentd.events import Event
from latentd.mapping.midi import MidiMapping

log = logging.getLogger(__name__)

OWN_NAME = "latentd"
_FIRST_SOURCE = 2  # OSC is source 0, and the JACK client's own port is source 1.
_LOOPBACK = "Midi Through"  # ALSA's; whatever it carries has come in by another port too.
_PORT_NUMBERS = re.compile(r" \d+$" if sys.platform == "win32" else r" \d+:\d+$")

Deliver = Callable[[float, list[Event]], None]  # Called on any thread, with the time of arrival.


class NoMidi(UserError):
    pass


class MidiSystem:
    """The one long-lived client that lists ports: ALSA runs out of clients after some sixty."""

    def __init__(self, allow_jack: bool = True) -> None:
        try:
            import rtmidi
        except ImportError as error:
            raise NoMidi(f"python-rtmidi cannot be loaded ({error}); see docs/troubleshooting.md") from error
        self.api = None
        if sys.platform == "linux":
            if os.access(Path("/dev/snd/seq"), os.R_OK | os.W_OK):
                self.api = "LINUX_ALSA"
            elif allow_jack and _jack_is_running():
                self.api = "UNIX_JACK"
            else:
                raise NoMidi("the ALSA sequencer, /dev/snd/seq, is not available")
        try:
            self._lister = rtmidi.MidiIn(
                getattr(rtmidi, f"API_{self.api or 'UNSPECIFIED'}"), f"{OWN_NAME}-list"
            )
        except rtmidi.RtMidiError as error:
            raise NoMidi(str(error)) from error

    def input_names(self) -> list[str]:
        return [name for name in self._lister.get_ports() if name and not name.startswith(OWN_NAME)]

    def open(self, name: str, callback: Callable[[Any], None], virtual: bool = False) -> Any:
        import mido

        backend = mido.Backend("mido.backends.rtmidi", api=self.api)
        return backend.open_input(name, virtual, callback, client_name=OWN_NAME if virtual else None)

    def close(self) -> None:
        self._lister.delete()


class _Open(NamedTuple):
    port: Any
    mapping: MidiMapping
    source: int


class MidiInputs:
    """Keeps the wanted controllers open as they come and go. With None for `wanted`, that is all of them."""

    def __init__(self, system: MidiSystem, wanted: Sequence[str] | None, dims: int, deliver: Deliver) -> None:
        self._system, self._wanted, self._dims, self._deliver = system, wanted, dims, deliver
        self._open: dict[str, _Open] = {}
        self._refused: set[str] = set()

    @property
    def names(self) -> list[str]:
        return list(self._open)

    def require_wanted(self) -> None:
        there = self._system.input_names()
        for wanted in self._wanted or ():
            if not any(_matches(wanted, name) for name in there):
                raise UserError(f"no MIDI input matches {wanted!r}; there are: {', '.join(there) or 'none'}")

    def open_virtual_port(self) -> None:
        with contextlib.suppress(NotImplementedError):  # Windows has none.
            self._add(OWN_NAME, virtual=True)

    def refresh(self) -> tuple[list[str], list[str]]:
        """Returns the ports that came and those that went. Unplugging raises nothing, so this is polled."""
        there = [name for name in self._system.input_names() if self._is_wanted(name)]
        gone = [name for name in self._open if name not in there and name != OWN_NAME]
        for name in gone:
            port, mapping, _ = self._open.pop(name)
            port.close()
            self._deliver(time.perf_counter(), mapping.let_go())
        self._refused &= set(there)
        new = [name for name in there if name not in self._open]
        for name in new:
            try:
                self._add(name)
            except OSError as error:
                if name not in self._refused:
                    log.warning(
                        f"MIDI input {name!r} cannot be opened ({error}); another program may hold it"
                    )
                self._refused.add(name)
        return [name for name in new if name in self._open], gone

    def set_dims(self, dims: int) -> None:
        self._dims = dims
        for each in list(self._open.values()):
            each.mapping.set_dims(dims)

    def close(self) -> None:
        for each in self._open.values():
            each.port.close()
        self._system.close()

    def _is_wanted(self, name: str) -> bool:
        if self._wanted is not None:
            return any(_matches(wanted, name) for wanted in self._wanted)
        return _LOOPBACK not in name

    def _add(self, name: str, virtual: bool = False) -> None:
        taken = {each.source for each in self._open.values()}
        source = next(number for number in itertools.count(_FIRST_SOURCE) if number not in taken)
        mapping = MidiMapping(self._dims, source)

        def receive(message: Any) -> None:
            arrived_s = time.perf_counter()
            if events := mapping.translate(message.bytes()):
                self._deliver(arrived_s, events)

        self._open[name] = _Open(self._system.open(name, receive, virtual), mapping, source)


def stable_name(port_name: str) -> str:
    """Without the numbers at its end, which change when a controller is plugged in again."""
    return _PORT_NUMBERS.sub("", port_name)


def _matches(wanted: str, port_name: str) -> bool:
    return stable_name(wanted).casefold() in port_name.casefold()


def _jack_is_running() -> bool:
    from latentd.outputs.jack_client import connect_to_server

    try:
        connect_to_server(f"{OWN_NAME}-probe").close()
    except UserError:
        return False
    return True
