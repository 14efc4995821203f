"""The system's MIDI ports, through python-rtmidi. Its quirks end here."""

import contextlib
import gc
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from latentd.errors import UserError
from latentd.outputs.jack_client import connect_to_server

OWN_NAME = "latentd"
OWN_OUTPUT = f"{OWN_NAME}-out"
ALSA_CLIENTS = Path("/proc/asound/seq/clients")
_LISTENER = f"{OWN_NAME}-in"
_DRAIN_S = 0.05
_LISTING_TRIES = 10


class NoMidi(UserError):
    pass


class MidiSystem:
    """The one long-lived client that lists ports: ALSA runs out of clients after some sixty.

    Make it and list with it on one thread. CoreMIDI tells only that thread of ports that come and go.
    """

    def __init__(self, allow_jack: bool = True) -> None:
        try:
            import rtmidi
        except ImportError as error:
            raise NoMidi(f"python-rtmidi cannot be loaded ({error}); see docs/troubleshooting.md") from error
        self._rtmidi, self.is_jack = rtmidi, False
        self.has_virtual_ports = sys.platform != "win32"
        self._outputs: Any = None  # Made late: under JACK, each client costs time in every block.
        self._api = rtmidi.API_UNSPECIFIED
        if sys.platform == "linux":
            if os.access(Path("/dev/snd/seq"), os.R_OK | os.W_OK):
                self._api = rtmidi.API_LINUX_ALSA
            elif allow_jack and _jack_is_running():
                self._api, self.is_jack = rtmidi.API_UNIX_JACK, True
            else:
                raise NoMidi("the ALSA sequencer, /dev/snd/seq, is not available")
        try:
            self._inputs = rtmidi.MidiIn(self._api, f"{OWN_NAME}-list")
        except rtmidi.RtMidiError as error:
            raise NoMidi(str(error)) from error

    def input_names(self) -> list[str]:
        return self._others(self._inputs)

    def output_names(self) -> list[str]:
        self._outputs = self._outputs or self._rtmidi.MidiOut(self._api, f"{OWN_NAME}-list")
        return self._others(self._outputs)

    def open_input(self, name: str | None, receive: Callable[[list[int]], None]) -> Any:
        """With None, a virtual port. End it with `close_input`."""
        port = self._rtmidi.MidiIn(self._api, _LISTENER if name else OWN_NAME)
        port.ignore_types(timing=False)
        port.set_callback(lambda message, _data: receive(message[0]))
        return self._connect(port, name, OWN_NAME)

    def open_output(self, name: str | None) -> Any:
        """With None, a virtual port. Its name keeps it from our inputs, and CoreMIDI shows no client's."""
        return self._connect(self._rtmidi.MidiOut(self._api, OWN_OUTPUT), name, OWN_OUTPUT)

    def close(self) -> None:
        self._inputs.delete()
        if self._outputs:
            self._outputs.delete()

    def _connect(self, port: Any, name: str | None, own_name: str) -> Any:
        try:
            if name:
                return port.open_port(self._names(port).index(name), own_name)
            return port.open_virtual_port(own_name)
        except (self._rtmidi.RtMidiError, ValueError) as error:
            port.delete()
            raise OSError(str(error)) from error

    def _others(self, client: Any) -> list[str]:
        """Without virtual ports none is ours, and a loopMIDI port may well be named after us."""
        names = self._names(client)
        return [name for name in names if name and not (self.has_virtual_ports and name.startswith(OWN_NAME))]

    def _names(self, client: Any) -> list[str]:
        for _ in range(_LISTING_TRIES):
            with contextlib.suppress(self._rtmidi.InvalidPortError):  # A port went while they were counted.
                return _told_apart(client.get_ports("utf-8"))  # It would guess Latin-1 or MacRoman.
        raise OSError("the MIDI ports keep changing")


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


def cut_off(open_names: list[str]) -> list[str]:
    """Inputs that left and came back unseen. ALSA gives them their old numbers, but not their connections."""
    try:
        clients = ALSA_CLIENTS.read_text("utf-8", "replace").split("\nClient ")
    except OSError:
        return []
    ours = [each for each in clients if f'"{_LISTENER}"' in each]
    heard = [re.findall(r"Connected From: (\d+:\d+)", each) for each in ours]
    if all(heard):
        return []
    return [name for name in open_names if (at := re.search(r" (\d+:\d+)$", name)) and [at[1]] not in heard]


def stable_name(port_name: str) -> str:
    """Without the numbers at its end, which change when a controller is plugged in again."""
    return re.sub(r" \d+$" if sys.platform == "win32" else r" \d+:\d+$", "", port_name)


def matches(wanted: str, port_name: str) -> bool:
    """Numbers at the end of `wanted` are dropped only on ALSA. On Windows, `Port 2` may be a whole name."""
    return re.sub(r" \d+:\d+$", "", wanted).casefold() in port_name.casefold()


def _told_apart(names: list[str]) -> list[str]:
    """CoreMIDI gives two controllers of one kind the same name."""
    seen: Counter[str] = Counter()
    apart = []
    for name in names:
        seen[name] += 1
        apart.append(f"{name} #{seen[name]}" if name and seen[name] > 1 else name)
    return apart


def _jack_is_running() -> bool:
    try:
        connect_to_server(f"{OWN_NAME}-probe").close()
    except UserError:
        return False
    return True
