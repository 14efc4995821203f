"""Binds the daemon's ports: to loopback, unless `--lan` is given."""

import contextlib
import errno
import os
import socket

from latentd.errors import UserError

_RECEIVE_BUFFER_BYTES = 4 << 20  # The default holds only some 256 packets.


def bind_osc(port: int, lan: bool) -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    with contextlib.suppress(OSError):
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
    return _bind(udp, port, lan, "--osc-port")


def bind_http(port: int, lan: bool) -> socket.socket:
    tcp = socket.socket()
    if os.name == "posix":  # Elsewhere this option would let two servers share the port.
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    _bind(tcp, port, lan, "--http-port").listen()
    return tcp


def _bind(unbound: socket.socket, port: int, lan: bool, option: str) -> socket.socket:
    try:
        unbound.bind(("0.0.0.0" if lan else "127.0.0.1", port))
    except OSError as error:
        unbound.close()
        cause = (
            "is in use, perhaps by another latentd"
            if error.errno == errno.EADDRINUSE
            else f"is refused ({error.strerror})"
        )
        raise UserError(f"port {port} {cause}; choose another with {option}") from error
    unbound.setblocking(False)
    return unbound
