"""OSCQuery: the addresses, their ranges and their values as JSON, for hosts that build their own controls."""

from typing import Any

from aiohttp import web

from latentd.mapping.addresses import PREFIX, addresses
from latentd.web.host import Host

_EXTENSIONS = ("ACCESS", "DESCRIPTION", "RANGE", "VALUE")
_ATTRIBUTES = ("FULL_PATH", "CONTENTS", "TYPE", *_EXTENSIONS)
_READ, _WRITE = 1, 2


class OscQuery:
    def __init__(self, osc_port: int, host: Host) -> None:
        self._osc_port, self._host = osc_port, host

    async def answer(self, request: web.Request) -> web.Response:
        wanted = request.query_string
        if wanted == "HOST_INFO":
            extensions = dict.fromkeys(_EXTENSIONS, True)
            return web.json_response(
                {
                    "NAME": "latentd",
                    "EXTENSIONS": extensions,
                    "OSC_PORT": self._osc_port,
                    "OSC_TRANSPORT": "UDP",
                }
            )
        node = self._tree()
        for part in filter(None, request.path.split("/")):
            if not (node := node.get("CONTENTS", {}).get(part, {})):
                raise web.HTTPNotFound(text="There is no such address.")
        if not wanted:
            return web.json_response(node)
        if wanted not in _ATTRIBUTES:
            raise web.HTTPBadRequest(text=f"Ask for HOST_INFO or one of {', '.join(_ATTRIBUTES)}.")
        if wanted == "VALUE" and wanted not in node:
            return web.Response(status=204)
        return web.json_response({wanted: node[wanted]} if wanted in node else {})

    def _tree(self) -> dict[str, Any]:
        pad, state = self._host.model.pad, self._host.osc_state()
        choices = {"chord": list(pad.regions)} | {
            kind: self._host.names(kind) for kind in ("model", "path", "preset")
        }
        root: dict[str, Any] = {"FULL_PATH": "/", "ACCESS": 0}
        for address in addresses(pad.dims):
            node, full_path = root, ""
            for part in (PREFIX + address.name).split("/")[1:]:
                full_path += f"/{part}"
                node = node.setdefault("CONTENTS", {}).setdefault(part, {"FULL_PATH": full_path, "ACCESS": 0})
            access = _READ * address.reads + _WRITE * address.writes
            node |= {"TYPE": address.types or "N", "DESCRIPTION": address.about, "ACCESS": access}
            if values := choices.get(address.name, address.choices):
                node["RANGE"] = [{"VALS": values}]
            elif address.low is not None:
                node["RANGE"] = [{"MIN": address.low, "MAX": address.high}] * len(address.types)
            if address.reads:
                node["VALUE"] = state[full_path]
        return root
