"""The page's two WebSockets: one for playing and watching, and one for the sound.

Each has a task of its own that sends only the newest, so a frozen browser costs no time and no memory.
"""

import asyncio
import contextlib
import json
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import pydantic
from aiohttp import WSMsgType, web

from latentd.errors import UserError
from latentd.mapping.addresses import PREFIX
from latentd.parameters import MAX_AXES
from latentd.paths.path import DRAWN_NAME
from latentd.paths.text import parse_path
from latentd.web import view
from latentd.web.host import Host

MAX_SOCKETS = 32
MAX_MESSAGE_BYTES = 1 << 20
_HEARTBEAT_S = 10.0
_SEND_BUFFER_BYTES = 32 << 10
_SOUND_POLL_S = 0.002
_MAX_BEHIND_S = 0.25  # Sound that is older than this is of no use to anyone.
_PATH_GAP_S = 0.05


class _Request(pydantic.BaseModel):
    """Messages are OSC's, without the prefix."""

    play: list[tuple[str, list[float | str]]] = pydantic.Field([], max_length=64)
    path: str | None = None
    start: bool = False  # With a path, start it.


class Sockets:
    def __init__(self, host: Host) -> None:
        self._host, self._view = host, view.View(host)
        self._transports: set[asyncio.Transport] = set()

    def close(self) -> None:
        for transport in self._transports:
            transport.abort()

    async def live(self, request: web.Request) -> web.StreamResponse:
        held: dict[tuple[str, tuple[Any, ...]], None] = {}  # The messages that would let go of what it holds
        async with self._open(request, self._show) as peer:
            try:
                async for message in peer:
                    await self._obey(peer, message.data if message.type == WSMsgType.TEXT else "", held)
            finally:
                self._host.play(list(held))
        return peer

    async def sound(self, request: web.Request) -> web.StreamResponse:
        async with self._open(request, self._stream) as peer:
            await peer.receive()  # A listener has nothing to say but goodbye.
        return peer

    @contextlib.asynccontextmanager
    async def _open(
        self, request: web.Request, send: Callable[[web.WebSocketResponse], Coroutine[Any, Any, None]]
    ) -> AsyncIterator[web.WebSocketResponse]:
        if len(self._transports) >= MAX_SOCKETS or not (transport := request.transport):
            raise web.HTTPServiceUnavailable(text=f"{MAX_SOCKETS} sockets are open already.")
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        peer = web.WebSocketResponse(
            timeout=0.2, heartbeat=_HEARTBEAT_S, compress=False, max_msg_size=MAX_MESSAGE_BYTES
        )
        await peer.prepare(request)
        self._transports.add(transport)
        sending = asyncio.create_task(_until_gone(send(peer)))
        try:
            with contextlib.suppress(ConnectionError):
                yield peer
        finally:
            sending.cancel()
            self._transports.discard(transport)
            transport.abort()

    async def _obey(self, peer: web.WebSocketResponse, text: str, held: dict[Any, None]) -> None:
        try:
            request = _Request.model_validate_json(text)
            if request.path is not None:
                pad = self._host.model.pad
                path = await asyncio.to_thread(parse_path, request.path, pad, DRAWN_NAME, "the path")
                self._host.set_path(path, request.start)
                await asyncio.sleep(_PATH_GAP_S)
        except pydantic.ValidationError:
            await peer.close(code=1003)
            return
        except UserError as error:
            await peer.send_json({"refused": str(error)})
            return
        messages = [(PREFIX + name[:100], tuple(values[:MAX_AXES])) for name, values in request.play]
        self._host.play(messages)
        for address, values in messages:
            if release := _release_of(address, values):
                held[release] = None
                if release == (address, values) or len(held) > 256:
                    del held[release]
        await asyncio.sleep(0)

    async def _show(self, peer: web.WebSocketResponse) -> None:
        known: dict[str, Any] = {}
        while True:
            sections = self._view.sections()
            new = {name: each for name, each in sections.items() if not _same(known.get(name), each)}
            known = sections
            await peer.send_str(json.dumps(new))
            await asyncio.sleep(1 / view.PER_S)

    async def _stream(self, peer: web.WebSocketResponse) -> None:
        """The rate as text, and then frames of two float32s."""
        host, sample_rate = self._host, 0
        sent = host.n_frames_played
        while True:
            if sample_rate != host.sample_rate:
                await peer.send_str(str(sample_rate := host.sample_rate))
            start, sent = sent, host.n_frames_played
            if 0 < sent - start <= _MAX_BEHIND_S * sample_rate + 8192:
                await peer.send_bytes(host.audio(start, sent).tobytes())
            await asyncio.sleep(_SOUND_POLL_S)


def _release_of(address: str, values: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]] | None:
    if address == f"{PREFIX}note" and len(values) == 2:
        return address, (values[0], 0.0)
    return (address.removesuffix("/z") + "/z", (0.0,)) if address.startswith(f"{PREFIX}finger/") else None


def _same(known: Any, section: Any) -> bool:
    return known is section or known == section


async def _until_gone(sending: Coroutine[Any, Any, None]) -> None:
    with contextlib.suppress(ConnectionError):
        await sending
