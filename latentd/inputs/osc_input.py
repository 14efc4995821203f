"""From OSC packets to events: counting, pairing split pads, and holding bundles until their time."""

import asyncio
import heapq
import itertools
import logging
import math
import socket
import time
from collections.abc import Sequence
from typing import Any, Protocol

from latentd.errors import UserError
from latentd.events import Action, Command, Event, Kind
from latentd.inputs.osc_packet import IMMEDIATELY, BadPacket, Message, decode
from latentd.mapping.osc import OscMapping, UnknownAddress

log = logging.getLogger(__name__)

MAX_AHEAD_S = 60.0
MAX_WAITING = 4096
_HAND_OVER_S = 0.02  # A dated event goes to the audio process this early, which then places it exactly.
_PAIR_WAIT_S = 0.012  # For the other half of a pad that sends x and y apart.
_NTP_TO_UNIX_S = 2_208_988_800
_PACKETS_AT_ONCE = 256
_MAX_REMEMBERED_ADDRESSES = 256


class EventSink(Protocol):
    def put(self, time_s: float, event: Event, dated: bool = False) -> None: ...
    def flush(self) -> None: ...


class Desk(Protocol):
    """The rest of the daemon. A sender is a socket address."""

    def screen(self, message: Message, sender: Any) -> bool:
        """Sees each message first, and says whether to play it."""

    def notice(self, message: Message, sender: Any, outcome: Sequence[Action] | UserError) -> None: ...
    def run(self, command: Command, sender: Any) -> None: ...


class OscInput:
    def __init__(self, mapping: OscMapping, sink: EventSink, desk: Desk) -> None:
        self.received = self.rejected = 0
        self._mapping, self._sink, self._desk = mapping, sink, desk
        self._loop = asyncio.get_running_loop()
        self._waiting: list[tuple[float, int, Action, Any]] = []
        self._order = itertools.count()
        self._wake: asyncio.TimerHandle | None = None
        self._half: tuple[Event, asyncio.TimerHandle] | None = None
        self._unknown: set[str] = set()

    def read_from(self, udp: socket.socket) -> None:
        """Takes what has arrived, then hands it on in one piece."""
        for _ in range(_PACKETS_AT_ONCE):
            try:
                packet, sender = udp.recvfrom(65_536)
            except (BlockingIOError, ConnectionResetError):
                break
            self.receive(packet, time.perf_counter(), sender)
        self.flush()

    def flush(self) -> None:
        self._sink.flush()

    def refuse(self, error: BadPacket) -> None:
        self.rejected += 1
        log.warning("dropped an OSC packet: %s", error)

    def receive(self, packet: bytes, arrived_s: float, sender: Any) -> None:
        try:
            messages = decode(packet)
        except BadPacket as error:
            self.refuse(error)
        else:
            self.play(messages, arrived_s, sender)

    def play(self, messages: list[Message], arrived_s: float, sender: Any) -> None:
        due_s = {IMMEDIATELY: arrived_s}
        for message in messages:
            self.received += 1
            if not self._desk.screen(message, sender):
                continue
            try:
                actions = self._mapping.translate(message.address, message.arguments)
                if message.timetag not in due_s:
                    due_s[message.timetag] = (
                        arrived_s + message.timetag / 2**32 - _NTP_TO_UNIX_S - time.time()
                    )
                for action in actions:
                    if due_s[message.timetag] > arrived_s:
                        self._hold(due_s[message.timetag], arrived_s, action, sender)
                    else:
                        self._act(arrived_s, action, sender)
            except UserError as error:
                self._reject(message, error)
                self._desk.notice(message, sender, error)
            else:
                self._desk.notice(message, sender, actions)

    def _reject(self, message: Message, error: UserError) -> None:
        self.rejected += 1
        if isinstance(error, UnknownAddress):  # A layout sends these all the time, so each is said once.
            if message.address in self._unknown or len(self._unknown) == _MAX_REMEMBERED_ADDRESSES:
                return
            self._unknown.add(message.address)
        log.warning("OSC %r: %s", message.address, error)

    def _act(self, time_s: float, action: Action, sender: Any, dated: bool = False) -> None:
        if isinstance(action, Command):
            self._desk.run(action, sender)
            return
        is_half = not dated and action.kind == Kind.TOUCH and math.isnan(sum(action.values))
        if self._half and not dated:
            (first, timer), self._half = self._half, None
            timer.cancel()
            if is_half and math.isnan(first.values[0]) != math.isnan(action.values[0]):
                x, y = (first, action) if math.isnan(action.values[0]) else (action, first)
                action, is_half = Event(Kind.TOUCH, (x.values[0], y.values[1])), False
            else:
                self._sink.put(time_s, first)
        if is_half:
            self._half = action, self._loop.call_later(_PAIR_WAIT_S, self._give_up_on_pair)
            return
        if action.kind == Kind.PANIC and not dated:
            self._waiting.clear()
        self._sink.put(time_s, action, dated)

    def _give_up_on_pair(self) -> None:
        if self._half:
            self._sink.put(time.perf_counter(), self._half[0])
            self._sink.flush()
            self._half = None

    def _hold(self, due_s: float, now_s: float, action: Action, sender: Any) -> None:
        if due_s - now_s > MAX_AHEAD_S:
            raise UserError(f"is dated over {MAX_AHEAD_S:g} s ahead; check the sender's clock")
        if len(self._waiting) == MAX_WAITING:
            raise UserError(f"is dated ahead, and {MAX_WAITING} messages are waiting already")
        heapq.heappush(self._waiting, (due_s, next(self._order), action, sender))
        if self._waiting[0][2] is action:
            self._set_alarm()

    def _set_alarm(self) -> None:
        if self._wake:
            self._wake.cancel()
        if self._waiting:
            delay_s = self._waiting[0][0] - _HAND_OVER_S - time.perf_counter()
            self._wake = self._loop.call_later(delay_s, self._hand_over)

    def _hand_over(self) -> None:
        while self._waiting and self._waiting[0][0] - _HAND_OVER_S <= time.perf_counter():
            due_s, _, action, sender = heapq.heappop(self._waiting)
            self._act(due_s, action, sender, dated=True)
        self._sink.flush()
        self._set_alarm()
