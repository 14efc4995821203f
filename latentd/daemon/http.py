"""`GET /status`."""

import ipaddress
import socket
from collections.abc import Callable
from typing import Any

from aiohttp import web


async def serve_http(listener: socket.socket, status: Callable[[], dict[str, Any]]) -> web.AppRunner:
    async def get_status(request: web.Request) -> web.Response:
        if not _is_own_name(request.url.host or ""):
            raise web.HTTPForbidden(text="Use this machine's address or name.")
        return web.json_response(status(), headers={"Cache-Control": "no-store"})

    app = web.Application()
    app.router.add_get("/status", get_status)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner


def _is_own_name(host: str) -> bool:
    """Another site can point its own name at this machine, and then read from it in a visitor's browser."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        name = socket.gethostname().lower()
        return host in ("localhost", name, f"{name}.local")
    return True
