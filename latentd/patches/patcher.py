"""Max's patcher: boxes and cords, as JSON."""

import itertools
import json
from typing import Any

from latentd.patches.panel import (
    Rect,
)

_PORTS = {  # Inlets and outlets
    **dict.fromkeys(("comment", "panel", "udpsend", "midiout"), (1, 0)),
    **dict.fromkeys(("prepend", "slider", "toggle", "button", "udpreceive", "loadmess", "midiin"), (1, 1)),
    **dict.fromkeys(("message", "/", "pak", "metro", "vexpr"), (2, 1)),
    **dict.fromkeys(("number", "flonum", "live.dial"), (1, 2)),
    **dict.fromkeys(("umenu", "live.menu"), (1, 3)),
    "pictslider": (2, 2),
    "route": (2, 2),
    "midiparse": (1, 8),
}


class Patcher:
    """What is given a `rect` is shown. The wiring behind it is laid out in columns."""

    def __init__(self, wiring_x: float) -> None:
        self._boxes: list[dict[str, Any]] = []
        self._lines: list[dict[str, Any]] = []
        self._wiring_x, self._n_wired = wiring_x, 0

    def add(self, kind: str, rect: Rect | None = None, **more: Any) -> str:
        n_inlets, n_outlets = _PORTS[more["text"].split()[0] if kind == "newobj" else kind]
        box = {
            "id": f"obj-{len(self._boxes) + 1}",
            "maxclass": kind,
            "numinlets": n_inlets,
            "numoutlets": n_outlets,
        }
        if n_outlets:
            more["outlettype"] = [""] * n_outlets
        if rect:
            more |= {"presentation": 1, "presentation_rect": rect}
        else:
            column, row = divmod(self._n_wired, 20)
            rect, self._n_wired = (
                Rect(self._wiring_x + 220 * column, 10 + 34 * row, 200, 22),
                self._n_wired + 1,
            )
        self._boxes.append({"box": box | {"patching_rect": rect} | more})
        return str(box["id"])

    def object(self, text: str) -> str:
        return self.add("newobj", text=text)

    def chain(self, *boxes: str, outlet: int = 0, inlet: int = 0) -> None:
        """`outlet` is the first box's, and `inlet` the last one's."""
        for number, (source, destination) in enumerate(itertools.pairwise(boxes)):
            ends = [source, outlet * (number == 0)], [destination, inlet * (number == len(boxes) - 2)]
            self._lines.append({"patchline": {"source": ends[0], "destination": ends[1]}})

    def dumps(self, width: float, height: float, **more: Any) -> bytes:
        head = {
            "fileversion": 1,
            "appversion": {"major": 8, "minor": 5, "revision": 0, "architecture": "x64", "modernui": 1},
            "classnamespace": "box",
            "rect": [60, 90, width, height],
            "openinpresentation": 1,
        }
        patcher = head | more | {"boxes": self._boxes, "lines": self._lines}
        return json.dumps({"patcher": patcher}).replace('{"box"', '\n{"box"').encode() + b"\n"


def name_rect(name: str, x: int, y: int, size: int) -> Rect:
    """Round its middle. A comment that is too narrow would wrap."""
    half = round(0.35 * size * len(name)) + 6
    return Rect(x - half, y - size // 2 - 4, 2 * half, size + 8)
