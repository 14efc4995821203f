"""A TouchOSC layout: one zlib stream of XML."""

import itertools
import uuid
import zlib
from collections.abc import Sequence
from typing import Any

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import CENTRE, Pad
from latentd.patches.panel import Control, Rect, lay_out, name_size

_DARK, _ACCENT, _WHITE = (0.07, 0.07, 0.09, 1.0), (0.96, 0.72, 0.3, 1.0), (1.0, 1.0, 1.0, 1.0)
_EAST, _TOGGLE_ON_PRESS, _LEFT, _MIDDLE = 1, 2, 1, 2
_COMMON = {
    "background": True,
    "color": _ACCENT,
    "cornerRadius": 0.0,
    "grabFocus": True,
    "interactive": True,
    "locked": False,
    "orientation": 0,
    "outline": False,
    "outlineStyle": 0,
    "pointerPriority": 0,
    "shape": 1,
    "visible": True,
}
_MOVING = {"cursor": True, "cursorDisplay": 0, "response": 0, "responseFactor": 100}
_OWN: dict[str, dict[str, Any]] = {
    "GROUP": {"color": _DARK, "interactive": False},
    "BOX": {"interactive": False},
    "XY": _MOVING
    | {"background": False, "color": _WHITE, "lines": True, "linesDisplay": 1, "lockX": False, "lockY": False}
    | {"gridX": False, "gridY": False, "gridStepsX": 10, "gridStepsY": 10},
    "FADER": _MOVING | {"orientation": _EAST, "bar": True, "barDisplay": 0, "grid": False, "gridSteps": 13},
    "BUTTON": {"buttonType": 0, "press": True, "release": True, "valuePosition": False, "cornerRadius": 4.0},
    "LABEL": {
        "background": False,
        "interactive": False,
        "font": 0,
        "textAlignH": _MIDDLE,
        "textAlignV": _MIDDLE,
    }
    | {"textClip": True, "textColor": _WHITE, "textLength": 0},
}


def touchosc(pad: Pad, width: int, height: int) -> bytes:
    panel, layout = lay_out(pad, width, height), _Layout()
    size = int(panel.pad.w * name_size(pad))
    text_size = min(round(panel.readout.h / 2.4), round(panel.readout.w / 24))
    for rect, colour in panel.areas:
        layout.add("BOX", "area", rect, color=(*colour, 1.0))
    for name, x, y in panel.names:
        half = min(round(0.35 * size * (len(name) + 1)), x, width - x)
        layout.label(name, Rect(x - half, max(y - size, 0), 2 * half, 2 * size), size)
    both = [_partial("VALUE", "FLOAT", axis) for axis in "xy"]
    layout.add("XY", "xy", panel.pad, {"x": CENTRE, "y": CENTRE}, _osc(PREFIX + "xy", both, "xy"))
    layout.label("", panel.readout, round(panel.readout.h * 0.7), PREFIX + "region")
    for control, rect in panel.buttons:
        kind = _TOGGLE_ON_PRESS if control.kind == "toggle" else 0
        layout.add("BUTTON", control.name, rect, {"x": 0}, _sends_value(control), buttonType=kind)
        layout.label(control.caption, rect, text_size)
    for control, caption, rect in panel.rows:
        if control.kind == "fader":
            layout.label(control.caption, caption, text_size, textAlignH=_LEFT)
            start = (control.default - control.low) / (control.high - control.low)
            layout.add("FADER", control.caption, rect, {"x": start}, _sends_value(control))
            continue
        # Its caption turns into the name of the current choice, once latentd answers.
        layout.label(control.caption, caption, text_size, control.address, textAlignH=_LEFT)
        for choice, part in zip(control.choices, rect.split(len(control.choices), 4), strict=True):
            message = _osc(
                control.address, [_partial("CONSTANT", "STRING", choice)], "x", "RISE", receive=False
            )
            layout.add("BUTTON", f"{control.name} {choice}", part, {"x": 0}, message)
            layout.label(choice, part, text_size)
    return zlib.compress(layout.document(Rect(0, 0, width, height)).encode())


class _Layout:
    def __init__(self) -> None:
        self._nodes: list[str] = []
        self._serials = itertools.count()

    def add(
        self,
        kind: str,
        name: str,
        rect: Rect,
        values: dict[str, Any] | None = None,
        osc: str = "",
        **own: Any,
    ) -> None:
        self._nodes.append(self._node(kind, name, rect, values or {}, osc and _tags(messages=osc), own))

    def label(self, text: str, rect: Rect, size: int, shows: str = "", **own: Any) -> None:
        osc = shows and _osc(shows, [_partial("VALUE", "STRING", "text")], ["text"], send=False)
        self.add("LABEL", "label", rect, {"text": text}, osc, textSize=size, **own)

    def document(self, rect: Rect) -> str:
        root = self._node("GROUP", "latentd", rect, {}, _tags(children="".join(self._nodes)), {})
        return f"<?xml version='1.0' encoding='UTF-8'?><lexml version='6'>{root}</lexml>"

    def _node(
        self, kind: str, name: str, rect: Rect, values: dict[str, Any], rest: str, own: dict[str, Any]
    ) -> str:
        properties = sorted((_COMMON | _OWN[kind] | own | {"name": name, "frame": rect}).items())
        defaults = (
            _tags(key=_text(key), locked=0, lockedDefaultCurrent=0, default=_text(value), defaultPull=0)
            for key, value in (values | {"touch": "false"}).items()
        )
        body = _tags(
            properties="".join(itertools.starmap(_property, properties)),
            values="".join(_tags(value=each) for each in defaults),
        )
        identity = uuid.uuid5(uuid.NAMESPACE_OID, f"latentd {next(self._serials)}")
        return (
            f"<node ID='{identity}' type='{kind}'>{_tags(includes='') * (kind == 'GROUP')}{body}{rest}</node>"
        )


def _sends_value(control: Control) -> str:
    conversion = "INTEGER" if control.whole else "FLOAT"
    argument = _partial("VALUE", conversion, "x", control.low, control.high)
    return _osc(control.address, [argument], "x", receive=control.kind != "button")


def _osc(
    address: str,
    arguments: list[str],
    triggers: Sequence[str],
    when: str = "ANY",
    send: bool = True,
    receive: bool = True,
) -> str:
    flags = {"enabled": 1, "send": int(send), "receive": int(receive), "feedback": 0, "noDuplicates": 0}
    return _tags(
        osc=_tags(
            **flags,
            connections="1" * 10,
            triggers="".join(_tags(trigger=_tags(var=_text(each), condition=when)) for each in triggers),
            path=_partial("CONSTANT", "STRING", address),
            arguments="".join(arguments),
        )
    )


def _partial(kind: str, conversion: str, value: str, low: float = 0, high: float = 1) -> str:
    return _tags(
        partial=_tags(type=kind, conversion=conversion, value=_text(value), scaleMin=low, scaleMax=high)
    )


def _property(key: str, value: Any) -> str:
    if isinstance(value, tuple):
        kind, parts = ("r", "xywh") if isinstance(value, Rect) else ("c", "rgba")
        content = _tags(**{part: f"{each:g}" for part, each in zip(parts, value, strict=True)})
    else:
        kind = {bool: "b", int: "i", float: "f", str: "s"}[type(value)]
        content = _text(value) if kind == "s" else f"{value:g}"
    return f"<property type='{kind}'>{_tags(key=_text(key), value=content)}</property>"


def _tags(**children: object) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for tag, content in children.items())


def _text(value: object) -> str:
    """As CDATA, which is all that TouchOSC is known to read."""
    return "<![CDATA[" + str(value).replace("]]>", "]]]]><![CDATA[>") + "]]>"
