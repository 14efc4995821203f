"""MIDI from the audio process to the control process, back along the event stream's socket.

It carries the notes for MIDI out, and what came in on JACK's port, for learn mode, commands and the monitor.
"""

import asyncio
import contextlib
import socket
import struct
from collections.abc import Callable

from latentd.mapping.midi_clock import TICK
from latentd.outputs.base import Midi

_RECORD = struct.Struct("?4p")  # Whether it is going out, and up to three bytes
_MAX_UNSENT_BYTES = 1 << 16
ALL_NOTES_OFF = bytes((0xB0, 123, 0))


class ReturnSender:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._unsent = connection, bytearray()

    def send(self, came_in: Midi, going_out: Midi) -> None:
        for _, data in came_in[:256]:
            if 0 < len(data) <= 3 and data[0] != TICK:
                self._unsent += _RECORD.pack(False, data)
        for _, data in going_out:
            self._unsent += _RECORD.pack(True, data)
        if len(self._unsent) > _MAX_UNSENT_BYTES:
            self._unsent[len(self._unsent) % _RECORD.size :] = _RECORD.pack(True, ALL_NOTES_OFF)
        if self._unsent:
            with contextlib.suppress(OSError):
                del self._unsent[: self._socket.send(self._unsent)]


class ReturnReceiver:
    def __init__(self, came_in: Callable[[bytes], None], going_out: Callable[[bytes], None]) -> None:
        self._came_in, self._going_out = came_in, going_out
        self._socket: socket.socket | None = None
        self._partial = b""

    def connect(self, connection: socket.socket | None) -> None:
        loop = asyncio.get_running_loop()
        if self._socket:
            loop.remove_reader(self._socket)
            self._going_out(ALL_NOTES_OFF)
        self._socket, self._partial = connection, b""
        if connection:
            loop.add_reader(connection, self._read, connection)

    def _read(self, connection: socket.socket) -> None:
        new = b""
        with contextlib.suppress(ConnectionError):
            new = connection.recv(4096)
        if not new:
            self.connect(None)
            return
        data = self._partial + new
        whole = len(data) - len(data) % _RECORD.size
        self._partial = data[whole:]
        for is_going_out, message in _RECORD.iter_unpack(data[:whole]):
            (self._going_out if is_going_out else self._came_in)(message)
