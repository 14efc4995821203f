"""Lets in only those who belong: no other site that is open in the browser, and with `--lan`, no stranger."""

import hmac
import ipaddress
import socket
from collections.abc import Awaitable, Callable

from aiohttp import web

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}


@web.middleware
async def same_site_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_own_name(request):
        raise web.HTTPForbidden(text="Use this machine's address or name.")
    if request.headers.get("Origin", f"//{request.host}").partition("//")[2].lower() != request.host.lower():
        raise web.HTTPForbidden(text="Only latentd's own page may ask.")
    return await handler(request)


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def with_token(token: str | None, handler: Handler) -> Handler:
    async def check(request: web.Request) -> web.StreamResponse:
        given = request.query.get("token", "").encode(errors="replace")
        if token and not hmac.compare_digest(given, token.encode()):
            raise web.HTTPForbidden(text="Open the address that latentd printed, with its token.")
        return await handler(request)

    return check


def _is_own_name(request: web.Request) -> bool:
    """Another site can point its own name at this machine, and then pass for it in a visitor's browser."""
    host = ""
    try:
        host = request.url.host or ""
        ipaddress.ip_address(host)
    except ValueError:
        name = socket.gethostname().lower()
        return host in ("localhost", name, f"{name}.local")
    return True
