"""Binds the daemon's ports: to loopback, unless `--lan` is given. Each is on IPv6 too, where there is any."""

import contextlib
import errno
import os
import socket
from collections.abc import Iterator

from latentd.errors import UserError

_RECEIVE_BUFFER_BYTES = 4 << 20  # The default holds only some 256 packets.
_HOSTS = {socket.AF_INET: ("127.0.0.1", "0.0.0.0"), socket.AF_INET6: ("::1", "::")}


@contextlib.contextmanager
def bound(port: int, lan: bool, option: str, *kinds: int) -> Iterator[list[socket.socket]]:
    """Sockets of each kind and family, all on one port number."""
    for tries_left in reversed(range(1 if port else 20)):  # A free port of one kind may be taken in another.
        with contextlib.ExitStack() as stack:
            try:
                made = _bind_all(stack, port, lan, kinds)
            except OSError as error:
                if tries_left:
                    continue
                in_use = error.errno == errno.EADDRINUSE
                cause = (
                    "is in use, perhaps by another latentd" if in_use else f"is refused ({error.strerror})"
                )
                raise UserError(f"port {port} {cause}; choose another with {option}") from error
            yield made
            return


def _bind_all(
    stack: contextlib.ExitStack, port: int, lan: bool, kinds: tuple[int, ...]
) -> list[socket.socket]:
    made = []
    for family, hosts in _HOSTS.items():
        for kind in kinds:
            try:
                made.append(_bind(stack.enter_context(socket.socket(family, kind)), hosts[lan], port))
            except OSError as error:
                if family == socket.AF_INET or error.errno == errno.EADDRINUSE:
                    raise
            port = made[0].getsockname()[1]
    return made


def _bind(unbound: socket.socket, host: str, port: int) -> socket.socket:
    if unbound.family == socket.AF_INET6:
        unbound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    if unbound.type == socket.SOCK_DGRAM:
        with contextlib.suppress(OSError):
            unbound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
    else:
        unbound.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # A tablet may leave without a word.
        if os.name == "posix":  # Elsewhere this option would let two servers share the port.
            unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    unbound.bind((host, port))
    if unbound.type == socket.SOCK_STREAM:
        unbound.listen()
    unbound.setblocking(False)
    return unbound
