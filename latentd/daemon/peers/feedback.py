"""Sends each change of state to those who listen, and recognises it when they send it straight back."""

import asyncio
import contextlib
import ipaddress
import math
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from pythonosc.osc_message_builder import build_msg

from latentd.errors import UserError
from latentd.inputs.osc_packet import Message

PER_S = 30
MAX_ASKED = 16  # Listeners that added themselves. One more replaces the oldest.
LAN_PORT = 9000
_ECHO_S = 0.2
_HANDS_OFF_S = 0.1  # A control that is being moved is not told where it was.
_AWAY_S = 10.0  # A sender that was quiet for this long may have been reopened, and is told everything.

State = dict[str, tuple[Any, ...]]  # By address


class _Listener:
    def __init__(self, host: str, send: Callable[[bytes], object]) -> None:
        self.host, self.send = host, send
        self.knows: State = {}


class _Host:
    """What one machine has sent and been sent lately. Programs send from other ports than they hear on."""

    def __init__(self) -> None:
        self.last_heard_s = -math.inf
        self.heard_s: dict[str, float] = {}
        self.said: State = {}
        self.sent: dict[str, deque[tuple[float, tuple[Any, ...]]]] = {}


class Feedback:
    def __init__(self, sockets: Sequence[socket.socket], lan: bool, state: Callable[[], State]) -> None:
        self._sockets, self._lan, self._state = {each.family: each for each in sockets}, lan, state
        self._port = sockets[0].getsockname()[1]
        self._named: dict[Any, _Listener] = {}
        self._asked: dict[Any, _Listener] = {}
        self._connected: dict[Any, _Listener] = {}
        self._hosts: dict[str, _Host] = {}
        self._wanted = asyncio.Event()

    def resolve(self, targets: Iterable[str]) -> list[Any]:
        """Socket addresses for `HOST:PORT`. May wait for a name server."""
        found = []
        for target in targets:
            host, _, port = target.rpartition(":")
            if not (port.isdecimal() and 0 < int(port) < 65_536):
                raise UserError(f"--feedback takes HOST:PORT, as in 127.0.0.1:9000, not {target!r}")
            try:
                entries = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", port, type=socket.SOCK_DGRAM)
                address = min(each for each in entries if each[0] in self._sockets)[4]  # IPv4 first
            except (OSError, ValueError) as error:
                raise UserError(f"--feedback: the host {host!r} cannot be found") from error
            if not (self._lan or _is_loopback(str(address[0]))):
                raise UserError(f"--feedback {target} is on another machine, which needs --lan")
            found.append(self._checked(address))
        return found

    def name(self, addresses: Iterable[Any]) -> None:
        self._named = {each: self._named.get(each) or self._over_udp(each) for each in addresses}
        self._take_stock()

    def subscribe(self, sender: Any, port: int) -> None:
        if not 0 < port < 65_536:
            raise UserError("takes a port from 1 to 65535")
        address = self._checked((sender[0], port, *sender[2:]))
        self._asked.pop(address, None)
        self._asked[address] = self._over_udp(address)
        if len(self._asked) > MAX_ASKED:
            del self._asked[next(iter(self._asked))]
        self._take_stock()

    def connect(self, sender: Any, send: Callable[[bytes], object] | None) -> None:
        """For a TCP connection, as it opens and, with None, as it closes."""
        self._connected.pop(sender, None)
        if send:
            self._connected[sender] = _Listener(sender[0], send)
        self._take_stock()

    def meet(self, sender: Any) -> None:
        """For a message that was played. With `--lan` and no `--feedback`, a tablet is answered unasked."""
        if self._lan and not self._named and sender[0] not in self._hosts:
            with contextlib.suppress(UserError):
                self.subscribe(sender, LAN_PORT)

    def is_echo(self, message: Message, sender: Any) -> bool:
        if not (host := self._hosts.get(sender[0])):
            return False
        now_s = time.monotonic()
        if now_s - host.last_heard_s > _AWAY_S:
            for listener in self._listeners():
                if listener.host == sender[0]:
                    listener.knows.clear()
        host.last_heard_s = now_s
        address, arguments, _ = message
        if (sent := host.sent.get(address)) is None:
            return False
        was_told = any(values == arguments and now_s - sent_s < _ECHO_S for sent_s, values in sent)
        # A host may well go back to a value of its own, after something else has changed it.
        if was_told and (
            arguments != host.said.get(address) or arguments == _as_sent(self._state().get(address, ()))
        ):
            return True
        sent.clear()
        host.heard_s[address], host.said[address] = now_s, arguments
        return False

    async def run(self) -> None:
        while await self._wanted.wait():
            state, now_s = self._state(), time.monotonic()
            for listener in self._listeners():
                if listener.knows != state:
                    self._tell(listener, state, now_s)
            await asyncio.sleep(1 / PER_S)

    def _tell(self, listener: _Listener, state: State, now_s: float) -> None:
        host = self._hosts[listener.host]
        for address, values in state.items():
            if listener.knows.get(address) != values and now_s - host.heard_s.get(address, -1) > _HANDS_OFF_S:
                listener.knows[address] = values
                host.sent.setdefault(address, deque(maxlen=16)).append((now_s, _as_sent(values)))
                with contextlib.suppress(OSError):  # The network is down, or nobody listens.
                    listener.send(build_msg(address, list(values)).dgram)

    def _listeners(self) -> list[_Listener]:
        return [*(self._asked | self._named).values(), *self._connected.values()]

    def _over_udp(self, address: Any) -> _Listener:
        udp = self._sockets[socket.AF_INET6 if ":" in address[0] else socket.AF_INET]
        return _Listener(address[0], lambda packet: udp.sendto(packet, address))

    def _checked(self, address: Any) -> Any:
        if address[1] == self._port and _is_loopback(address[0]):
            raise UserError(
                f"feedback to port {self._port} would come straight back; use another, such as 9000"
            )
        return address

    def _take_stock(self) -> None:
        self._hosts = {each.host: self._hosts.get(each.host) or _Host() for each in self._listeners()}
        (self._wanted.set if self._hosts else self._wanted.clear)()


def _as_sent(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(float(np.float32(each)) if type(each) is float else each for each in values)


def _is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback
