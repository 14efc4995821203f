"""A Max patch, and a Max for Live MIDI device. Both are a patcher in JSON."""

import itertools
import json
from typing import Any

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import CENTRE, Pad
from latentd.model.pad_picture import label_places
from latentd.patches.panel import (
    HOST,
    PORT,
    RESUBSCRIBE_MS,
    Control,
    Rect,
    captioned,
    controls,
    lay_out_window,
    name_size,
)

_FEEDBACK_PORT = 9001
_LIVE_TYPE = 9
_STEPS = 1000  # A pictslider counts in whole numbers.
_MIDI_EFFECT = b"mmmm"
_SECONDS_FROM_1904 = 3_881_692_800  # A fixed date, so that the same model gives the same file.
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


class _Patcher:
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


def maxpat(pad: Pad) -> bytes:
    panel = lay_out_window(pad)
    patcher = _Patcher(panel.size[0] + 20)
    add, new, chain = patcher.add, patcher.object, patcher.chain
    out, feedback = new(f"udpsend {HOST} {PORT}"), new(f"udpreceive {_FEEDBACK_PORT}")
    subscribe = add("message", text=f"{PREFIX}subscribe {_FEEDBACK_PORT}")
    chain(new("loadmess 1"), new(f"metro {RESUBSCRIBE_MS}"), subscribe, out)

    # Max draws the first box in front, and `set` moves a control without sending it back.
    xy = add(
        "pictslider", panel.pad, rightvalue=_STEPS, topvalue=_STEPS, invisiblebkgnd=1, bgcolor=[0, 0, 0, 0]
    )
    pair = new("pak 0.5 0.5")
    for axis in (1, 0):
        chain(xy, new(f"/ {_STEPS}."), pair, outlet=axis, inlet=axis)
    chain(pair, new(f"prepend {PREFIX}xy"), out)
    chain(feedback, new(f"route {PREFIX}xy"), new(f"vexpr int($f1 * {_STEPS})"), new("prepend set"), xy)
    readout = add("comment", panel.readout, text="latentd", fontsize=20, textjustification=1)
    chain(feedback, new(f"route {PREFIX}region"), new("prepend set"), readout)

    for control, caption, rect in captioned(panel, 24):
        add("comment", caption, text=control.caption)
        box = _max_control(patcher, control, rect)
        if control.kind == "button":
            chain(box, add("message", text=f"{control.address} {control.high}"), out)
            continue
        chain(box, new(f"prepend {control.address}"), out)
        setter = "setsymbol" if control.choices else "set"
        chain(feedback, new(f"route {control.address}"), new(f"prepend {setter}"), box)
    for name, x, y in panel.names:
        add("comment", _name_rect(name, x, y, 12), text=name, textjustification=1, textcolor=[1, 1, 1, 1])
    for rect, colour in panel.areas:
        add("panel", rect, bgcolor=[*colour, 1], rounded=0, mode=0)
    return patcher.dumps(*panel.size)


def _name_rect(name: str, x: int, y: int, size: int) -> Rect:
    """Round its middle. A comment that is too narrow would wrap."""
    half = round(0.35 * size * len(name)) + 6
    return Rect(x - half, y - size // 2 - 4, 2 * half, size + 8)


def _max_control(patcher: _Patcher, control: Control, rect: Rect) -> str:
    if control.kind == "choice":
        return patcher.add("umenu", rect, items=" , ".join(control.choices).split())
    if control.kind != "fader":
        return patcher.add(control.kind, rect)
    if (control.low, control.high) == (0, 1):
        return patcher.add("slider", rect, floatoutput=1, size=1.0, orientation=1)
    return patcher.add(
        "number" if control.whole else "flonum", rect, minimum=control.low, maximum=control.high
    )


def amxd(pad: Pad) -> bytes:
    """Live sends every value when it opens a set, so the device leaves out the transport."""
    patcher = _Patcher(20)
    add, new, chain = patcher.add, patcher.object, patcher.chain
    out, midi = new(f"udpsend {HOST} {PORT}"), new("midiin")
    chain(midi, new("midiout"))
    chain(midi, parse := new("midiparse"))
    chain(parse, new("route midievent"), new(f"prepend {PREFIX}midi"), out, outlet=7)

    by_name = {each.name: each for each in controls(pad)}
    mode = by_name["mode"]._replace(default=by_name["mode"].choices.index("morph"))
    switches = [by_name[name]._replace(choices=(f"no {name}", name)) for name in ("harmonize", "autopilot")]
    for number, control in enumerate([mode, *switches]):
        parameter = _live_parameter(control, order=3 if number else 1)
        menu = add("live.menu", Rect(8 + 76 * number, 8, 72, 16), **parameter)
        chain(menu, new(f"prepend {control.address}"), out)
    dials = [Control("fader", f"axis/{n}", default=CENTRE, title=title) for n, title in enumerate("xy", 1)]
    dials += [each for name, each in by_name.items() if name.startswith("axis/")]
    dials += [by_name[name] for name in ("snap", "glide", "gain", "transpose", "adventure")]
    for number, control in enumerate(dials):
        column, row = divmod(number, 2)
        dial = add("live.dial", Rect(8 + 56 * column, 34 + 62 * row, 50, 48), **_live_parameter(control, 2))
        chain(dial, new(f"prepend {control.address}"), out)
    left, map_width = 16 + 56 * -(-len(dials) // 2), round(_LIVE_TYPE / name_size(pad))
    for name, (x, y) in zip(pad.regions, label_places(pad), strict=True):
        rect = _name_rect(name, left + round(map_width * x), 10 + round(150 * (1 - y)), _LIVE_TYPE)
        add("comment", rect, text=name, fontsize=_LIVE_TYPE, textjustification=1)

    project = {
        "version": 1,
        "creationdate": _SECONDS_FROM_1904,
        "modificationdate": _SECONDS_FROM_1904,
        "viewrect": [0, 0, 300, 500],
        "autoorganize": 1,
        "hideprojectwindow": 1,
        "showdependencies": 1,
        "autolocalize": 0,
        "contents": {"patchers": {}},
        "layout": {},
        "searchpath": {},
        "detailsvisible": 0,
        "amxdtype": int.from_bytes(_MIDI_EFFECT),
        "readonly": 0,
        "devpathtype": 0,
        "devpath": ".",
        "sortmode": 0,
        "viewmode": 0,
        "includepackages": 0,
    }
    return _frozen(patcher.dumps(760, 520, devicewidth=left + map_width + 8, project=project) + b"\0")


def _frozen(patcher: bytes) -> bytes:
    """A device is an archive of one file. Sizes are big-endian in it, and little-endian outside."""

    def chunk(tag: bytes, data: bytes | int) -> bytes:
        data = data.to_bytes(4) if isinstance(data, int) else data
        return tag + (8 + len(data)).to_bytes(4) + data

    entry = {b"type": b"JSON", b"fnam": b"latentd.amxd\0\0\0\0", b"sz32": len(patcher), b"of32": 16}
    entry |= {b"vers": 0, b"flag": 17, b"mdat": _SECONDS_FROM_1904}
    listing = chunk(b"dlst", chunk(b"dire", b"".join(itertools.starmap(chunk, entry.items()))))
    archive = chunk(b"mx@c", (16 + len(patcher)).to_bytes(8)) + patcher + listing
    chunks = {b"ampf": _MIDI_EFFECT, b"ptch": archive}
    return b"".join(tag + len(data).to_bytes(4, "little") + data for tag, data in chunks.items())


def _live_parameter(control: Control, order: int) -> dict[str, Any]:
    title = control.caption.capitalize()
    value = {
        "parameter_longname": title,
        "parameter_shortname": title,
        "parameter_order": order,
        "parameter_initial_enable": 1,
        "parameter_initial": [control.default],
        "parameter_mmin": control.low,
        "parameter_mmax": control.high,
    }
    if control.choices:
        value |= {"parameter_type": 2, "parameter_enum": control.choices}
    else:
        value |= {"parameter_type": int(control.whole), "parameter_unitstyle": int(not control.whole)}
        value["parameter_exponent"] = control.curve
    return {"varname": title, "parameter_enable": 1, "saved_attribute_attributes": {"valueof": value}}
