"""The routes."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from aiohttp import web

from latentd.web import guard
from latentd.web.host import Host
from latentd.web.jobs import MAX_UPLOAD_BYTES, Jobs
from latentd.web.oscquery import OscQuery
from latentd.web.sockets import Sockets

MAX_CONNECTIONS = 128
_PAGE = Path(__file__).parent / "page"
# Not guessed, because Windows' registry often has the wrong type for scripts.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@contextlib.asynccontextmanager
async def serving(
    listeners: Iterable[socket.socket], host: Host, osc_port: int, token: str | None
) -> AsyncIterator[None]:
    files = {each.name: each for each in _PAGE.iterdir() if each.suffix in _TYPES}
    sockets, jobs, oscquery = Sockets(host), Jobs(host), OscQuery(osc_port, host)

    async def get_file(request: web.Request) -> web.StreamResponse:
        if not (file := files.get(request.match_info.get("name", "index.html"))):
            raise web.HTTPNotFound
        return web.Response(body=file.read_bytes(), content_type=_TYPES[file.suffix], charset="utf-8")

    async def get_root(request: web.Request) -> web.StreamResponse:
        """OSCQuery's tree and the page share an address, and only a browser asks for HTML."""
        wants_page = "text/html" in request.headers.get("Accept", "") and request.query.keys() <= {"token"}
        return await (guard.with_token(token, get_file) if wants_page else oscquery.answer)(request)

    async def get_status(_request: web.Request) -> web.StreamResponse:
        return web.json_response(host.status())

    app = web.Application(middlewares=[guard.same_site_only], client_max_size=MAX_UPLOAD_BYTES)
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes(
        [
            web.get("/", get_root),
            web.get("/status", get_status),
            web.get("/page/{name}", get_file),
            web.get("/live", guard.with_token(token, sockets.live)),
            web.get("/sound", guard.with_token(token, sockets.sound)),
            web.post("/encode", guard.with_token(token, jobs.encode)),
            web.post("/export/{kind:path|wav|mid}", guard.with_token(token, jobs.export)),
            web.get("/{address:.*}", oscquery.answer),
        ]
    )
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=0.2, keepalive_timeout=30, handler_cancellation=True
    )
    await runner.setup()
    async with contextlib.AsyncExitStack() as cleanup:
        cleanup.push_async_callback(runner.cleanup)
        cleanup.callback(jobs.close)
        cleanup.callback(sockets.close)
        for listener in listeners:
            server = await asyncio.get_running_loop().create_server(lambda: _admit(runner), sock=listener)
            cleanup.callback(server.close)
        yield


def _admit(runner: web.AppRunner) -> asyncio.BaseProtocol:
    assert runner.server
    return runner.server() if len(runner.server.connections) < MAX_CONNECTIONS else _Refusal()


class _Refusal(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()
