"""OSC over TCP. A connection's first byte shows its framing: a length before each packet, or SLIP."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

from pythonosc import slip

from latentd.inputs.osc_input import OscInput
from latentd.inputs.osc_packet import BadPacket

MAX_CONNECTIONS = 32
MAX_PACKET_BYTES = 65_536
_MAX_UNREAD_BYTES = 65_536  # Of feedback. A peer that reads none gets no more.
_READ_BYTES = 4096  # Then the other inputs have a turn.
_SLIP_STARTS = slip.END + b"/#"

Connect = Callable[[Any, Callable[[bytes], object] | None], None]


class OscTcp:
    def __init__(self, osc: OscInput, connect: Connect) -> None:
        self._osc, self._connect = osc, connect
        self._writers: set[asyncio.StreamWriter] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        sender = writer.get_extra_info("peername")
        self._writers.add(writer)
        try:
            with contextlib.suppress(ConnectionError, TimeoutError, asyncio.CancelledError):
                if len(self._writers) > MAX_CONNECTIONS:
                    raise BadPacket(f"{MAX_CONNECTIONS} TCP connections are open already")
                await self._converse(reader, writer, sender)
        except BadPacket as error:
            self._osc.refuse(error)
        finally:
            self._writers.discard(writer)
            self._connect(sender, None)
            writer.transport.abort()

    def close(self) -> None:
        for writer in self._writers:
            writer.transport.abort()

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, sender: Any
    ) -> None:
        if not (data := await reader.read(_READ_BYTES)):
            return
        is_slip = data[0] in _SLIP_STARTS
        if data[0] and not is_slip:  # A web page can send HTTP to any port, with a packet as its body.
            raise BadPacket("its TCP connection carries neither SLIP nor lengths")

        def send(packet: bytes) -> None:
            if not writer.is_closing() and writer.transport.get_write_buffer_size() < _MAX_UNREAD_BYTES:
                writer.write(slip.encode(packet) if is_slip else len(packet).to_bytes(4) + packet)

        self._connect(sender, send)
        unread = b""
        while data:
            packets, unread = (_split_slip if is_slip else _split_lengths)(unread + data)
            for packet in packets:
                self._osc.receive(packet, time.perf_counter(), sender)
            self._osc.flush()
            await asyncio.sleep(0)
            data = await reader.read(_READ_BYTES)


def _split_slip(data: bytes) -> tuple[list[bytes], bytes]:
    *frames, rest = data.split(slip.END)
    if len(rest) > 2 * MAX_PACKET_BYTES:
        raise BadPacket(f"it is over {MAX_PACKET_BYTES} bytes, or its TCP connection has no framing")
    plain = [each.replace(slip.ESC + slip.ESC_END, slip.END) for each in frames if each]
    return [each.replace(slip.ESC + slip.ESC_ESC, slip.ESC) for each in plain], rest


def _split_lengths(data: bytes) -> tuple[list[bytes], bytes]:
    packets, at = [], 0
    while len(data) - at >= 4:
        size = int.from_bytes(data[at : at + 4])
        if size > MAX_PACKET_BYTES:
            raise BadPacket(f"it is over {MAX_PACKET_BYTES} bytes")
        if len(data) - at - 4 < size:
            break
        packets.append(data[at + 4 : at + 4 + size])
        at += 4 + size
    return packets, data[at:]
