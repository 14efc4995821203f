"""The HTTP port: `/status` and OSCQuery."""

import ipaddress
import socket
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from aiohttp import web

from latentd.daemon.oscquery import OscQuery


async def serve_http(
    listeners: Iterable[socket.socket], status: Callable[[], dict[str, Any]], oscquery: OscQuery
) -> web.AppRunner:
    async def get_status(_request: web.Request) -> web.Response:
        return web.json_response(status())

    app = web.Application(middlewares=[_guard])
    app.router.add_get("/status", get_status)
    app.router.add_get("/{address:.*}", oscquery.answer)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    for listener in listeners:
        await web.SockSite(runner, listener).start()
    return runner


@web.middleware
async def _guard(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    if not _is_own_name(request.url.host or ""):
        raise web.HTTPForbidden(text="Use this machine's address or name.")
    response = await handler(request)
    response.headers["Cache-Control"] = "no-store"
    return response


def _is_own_name(host: str) -> bool:
    """Another site can point its own name at this machine, and then read from it in a visitor's browser."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        name = socket.gethostname().lower()
        return host in ("localhost", name, f"{name}.local")
    return True
