"""A Max patch."""

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import Pad
from latentd.patches.panel import (
    HOST,
    PORT,
    RESUBSCRIBE_MS,
    Control,
    Rect,
    captioned,
    lay_out_window,
)
from latentd.patches.patcher import Patcher, name_rect

_FEEDBACK_PORT = 9001
_STEPS = 1000  # A pictslider counts in whole numbers.


def maxpat(pad: Pad) -> bytes:
    panel = lay_out_window(pad)
    patcher = Patcher(panel.size[0] + 20)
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
        add("comment", name_rect(name, x, y, 12), text=name, textjustification=1, textcolor=[1, 1, 1, 1])
    for rect, colour in panel.areas:
        add("panel", rect, bgcolor=[*colour, 1], rounded=0, mode=0)
    return patcher.dumps(*panel.size)


def _max_control(patcher: Patcher, control: Control, rect: Rect) -> str:
    if control.kind == "choice":
        return patcher.add("umenu", rect, items=" , ".join(control.choices).split())
    if control.kind != "fader":
        return patcher.add(control.kind, rect)
    if (control.low, control.high) == (0, 1):
        return patcher.add("slider", rect, floatoutput=1, size=1.0, orientation=1)
    return patcher.add(
        "number" if control.whole else "flonum", rect, minimum=control.low, maximum=control.high
    )
