"""The one ordered stream of events from the control process to the audio process.

It is a socket pair of fixed-size records. Neither end ever waits, and a dead process holds no lock.
"""

import asyncio
import math
import socket
import struct
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from latentd.events import MOVES, Event, Kind
from latentd.parameters import MAX_AXES

_RECORD = struct.Struct(f"<d?BBBii{MAX_AXES}d")
_KINDS = tuple(Kind)
_CONTINUOUS = frozenset({Kind.TOUCH, Kind.TURN, Kind.LATENT, Kind.BEND})
_COSTLY = MOVES | {Kind.BEND, Kind.SET, Kind.TICK}
_LASTING = MOVES | {Kind.SET}

# The audio process is fed no faster than it can afford, whatever arrives. A note costs 1.
_CREDIT_PER_S = 3000
_BURST = 64
_MOVE_COST = 3
_BACKLOG = 128


class Stamped(NamedTuple):
    time_s: float  # By `time.perf_counter`, which all processes share.
    event: Event
    dated: bool = False  # The sender chose the time; otherwise it is the time of arrival.


def socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        if end.family in (
            socket.AF_INET,
            socket.AF_INET6,
        ):  # On Windows it is TCP, which holds small sends back.
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return pair


class EventSender:
    """Past its rate it keeps the newest event of each control and key, so no final state is ever lost."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._queue: deque[Stamped] = deque()
        self._thin_at = _BACKLOG
        self._unsent = b""
        self._credit, self._credited_s = float(_BURST), time.perf_counter()
        self._retry: asyncio.TimerHandle | None = None

    def connect(self, connection: socket.socket | None) -> None:
        """Moves and settings wait for a new audio process. Notes that nobody heard do not."""
        if self._socket:
            self._socket.close()
        self._socket, self._unsent = connection, b""
        self._queue = deque(each for each in self._queue if each.event.kind in _LASTING)
        if connection:
            connection.setblocking(False)
            self._thin()
            self.flush()

    def put(self, time_s: float, event: Event, dated: bool = False) -> None:
        queue = self._queue
        # Only neighbours merge, so that "move, then note" keeps its meaning.
        may_merge = queue and event.kind in _CONTINUOUS and not (dated or queue[-1].dated)
        if may_merge and _control_of(queue[-1].event) == _control_of(event):
            queue.pop()
        queue.append(Stamped(time_s, event, dated))
        if len(queue) > self._thin_at:
            self._thin()

    def flush(self) -> None:
        if not self._socket or self._retry:
            return
        now_s = time.perf_counter()
        self._credit = min(self._credit + (now_s - self._credited_s) * _CREDIT_PER_S, _BURST)
        self._credited_s = now_s
        if not self._unsent:
            while self._queue and self._credit >= 1:
                stamped = self._queue.popleft()
                self._credit -= _MOVE_COST if stamped.event.kind in _COSTLY else 1
                self._unsent += _pack(stamped)
        try:
            if self._unsent:
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError:  # Full, or the audio process has died and is about to be replaced.
            pass
        if self._queue or self._unsent:
            self._retry = asyncio.get_running_loop().call_later(0.001, self._flush_again)

    def _flush_again(self) -> None:
        self._retry = None
        self.flush()

    def _thin(self) -> None:
        newest: dict[tuple[int, ...], Stamped] = {}
        for stamped in reversed(self._queue):
            newest.setdefault(_control_of(stamped.event), stamped)
        self._queue = deque(reversed(newest.values()))
        self._thin_at = len(self._queue) + _BACKLOG


class EventReceiver:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._partial = b""

    def take(self) -> Iterator[tuple[float, Event, bool]]:
        """At most one burst of what has arrived."""
        try:
            data = self._partial + self._socket.recv(_BURST * _RECORD.size)
        except OSError:
            return
        whole = len(data) - len(data) % _RECORD.size
        self._partial = data[whole:]
        for time_s, dated, kind, count, finger, number, channel, *values in _RECORD.iter_unpack(data[:whole]):
            yield time_s, Event(_KINDS[kind], tuple(values[:count]), number, channel, finger), dated


def _pack(stamped: Stamped) -> bytes:
    kind, values, number, channel, finger = stamped.event
    padding = (0.0,) * (MAX_AXES - len(values))
    return _RECORD.pack(
        stamped.time_s, stamped.dated, kind, len(values), finger, number, channel, *values, *padding
    )


def _control_of(event: Event) -> tuple[int, ...]:
    """Events that agree in this set the same thing, so the later one makes the earlier one moot."""
    kind, values, number, channel, finger = event
    return kind, 0 if kind == Kind.REGION else number, channel, finger, *map(math.isnan, values)
