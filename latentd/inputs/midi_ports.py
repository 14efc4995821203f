"""MIDI controllers and the virtual port, through python-rtmidi."""

import contextlib
import gc
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from latentd.errors import UserError

log = logging.getLogger(__name__)

OWN_NAME = "latentd"
_LOOPBACK = "Midi Through"  # ALSA's; whatever it carries has come in by another port too.
_DRAIN_S = 0.05
_PORT_NUMBERS = re.compile(r" \d+$" if sys.platform == "win32" else r" \d+:\d+$")

# Called on any thread, with the time of arrival, the port, and the message, or None when the port has gone.
Deliver = Callable[[float, str, list[int] | None], None]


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
        self._outputs: Any = None  # Made late: under JACK, each client costs time in every block.
        if sys.platform == "linux":
            if os.access(Path("/dev/snd/seq"), os.R_OK | os.W_OK):
                self.api = "LINUX_ALSA"
            elif allow_jack and _jack_is_running():
                self.api = "UNIX_JACK"
            else:
                raise NoMidi("the ALSA sequencer, /dev/snd/seq, is not available")
        self._api_number = api = getattr(rtmidi, f"API_{self.api or 'UNSPECIFIED'}")
        try:
            self._inputs = rtmidi.MidiIn(api, f"{OWN_NAME}-list")
        except rtmidi.RtMidiError as error:
            raise NoMidi(str(error)) from error

    def input_names(self) -> list[str]:
        return [name for name in self._inputs.get_ports() if name and not name.startswith(OWN_NAME)]

    def output_names(self) -> list[str]:
        import rtmidi

        self._outputs = self._outputs or rtmidi.MidiOut(self._api_number, f"{OWN_NAME}-list")
        return [name for name in self._outputs.get_ports() if name and not name.startswith(OWN_NAME)]

    def open_input(self, name: str | None, receive: Callable[[list[int]], None]) -> Any:
        """With None, a virtual port. End it with `close_input`."""
        import rtmidi

        port = rtmidi.MidiIn(self._api_number, f"{OWN_NAME}-in" if name else OWN_NAME)
        port.ignore_types(timing=False)
        port.set_callback(lambda message, _data: receive(message[0]))
        return _open(port, name, OWN_NAME)

    def open_output(self, name: str | None) -> Any:
        """With None, a virtual port. The client's name keeps it from our inputs."""
        import rtmidi

        return _open(rtmidi.MidiOut(self._api_number, f"{OWN_NAME}-out"), name, "chords")

    def close(self) -> None:
        self._inputs.delete()
        if self._outputs:
            self._outputs.delete()


class MidiInputs:
    """Keeps the wanted controllers open as they come and go. With None for `wanted`, that is all of them."""

    def __init__(
        self, system: MidiSystem, wanted: Sequence[str] | None, deliver: Deliver, sent_to: str | None
    ) -> None:
        self._sent_to = sent_to  # It may send our notes straight back, and each would then strike a chord.
        self._system, self._wanted, self._deliver = system, wanted, deliver
        self._open: dict[str, Any] = {}
        self._refused: set[str] = set()

    @property
    def names(self) -> list[str]:
        return list(self._open)

    def require_wanted(self) -> None:
        there = self._system.input_names()
        for wanted in self._wanted or ():
            if not any(matches(wanted, name) for name in there):
                raise UserError(f"no MIDI input matches {wanted!r}; there are: {', '.join(there) or 'none'}")

    def open_virtual_port(self) -> None:
        with contextlib.suppress(OSError):  # Windows has none.
            self._add(OWN_NAME, virtual=True)

    def refresh(self) -> tuple[list[str], list[str]]:
        """Returns the ports that came and those that went. Unplugging raises nothing, so this is polled."""
        there = [name for name in self._system.input_names() if self._is_wanted(name)]
        gone = [name for name in self._open if name not in there and name != OWN_NAME]
        for name in gone:
            close_input(self._open.pop(name))
            self._deliver(time.perf_counter(), name, None)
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

    def close(self) -> None:
        for port in self._open.values():
            close_input(port)

    def _is_wanted(self, name: str) -> bool:
        if self._wanted is not None:
            return any(matches(wanted, name) for wanted in self._wanted)
        return not any(each and matches(each, name) for each in (_LOOPBACK, self._sent_to))

    def _add(self, name: str, virtual: bool = False) -> None:
        def receive(message: list[int]) -> None:
            self._deliver(time.perf_counter(), name, message)

        self._open[name] = self._system.open_input(None if virtual else name, receive)


def close_input(port: Any) -> None:
    """A message that is waiting for the GIL has to be let through first.

    python-rtmidi frees the callback under it, and keeps the GIL while it waits for its thread to end.
    """
    callback = gc.get_referents(port)
    port.cancel_callback()
    time.sleep(_DRAIN_S)
    port.close_port()
    port.delete()
    callback.clear()


def _open(port: Any, name: str | None, own_name: str) -> Any:
    import rtmidi

    try:
        return (
            port.open_port(port.get_ports().index(name), own_name)
            if name
            else port.open_virtual_port(own_name)
        )
    except (rtmidi.RtMidiError, ValueError, NotImplementedError) as error:
        port.delete()
        raise OSError(str(error)) from error


def stable_name(port_name: str) -> str:
    """Without the numbers at its end, which change when a controller is plugged in again."""
    return _PORT_NUMBERS.sub("", port_name)


def matches(wanted: str, port_name: str) -> bool:
    return stable_name(wanted).casefold() in port_name.casefold()


def _jack_is_running() -> bool:
    from latentd.outputs.jack_client import connect_to_server

    try:
        connect_to_server(f"{OWN_NAME}-probe").close()
    except UserError:
        return False
    return True
