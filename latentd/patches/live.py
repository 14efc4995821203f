"""A Max for Live MIDI device."""

import itertools
from typing import Any

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import CENTRE, Pad
from latentd.model.pad_picture import label_places
from latentd.patches.panel import (
    HOST,
    PORT,
    Control,
    Rect,
    controls,
    name_size,
)
from latentd.patches.patcher import Patcher, name_rect

_LIVE_TYPE = 9
_MIDI_EFFECT = b"mmmm"
_SECONDS_FROM_1904 = 3_881_692_800  # A fixed date, so that the same model gives the same file.


def amxd(pad: Pad) -> bytes:
    """Live sends every value when it opens a set, so the device leaves out the transport."""
    patcher = Patcher(20)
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
        rect = name_rect(name, left + round(map_width * x), 10 + round(150 * (1 - y)), _LIVE_TYPE)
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
