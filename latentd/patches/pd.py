"""A Pure Data patch with no externals. Each control also listens to the name `latentd-NAME`."""

import itertools
import re

from latentd.model.pad import CENTRE, Pad
from latentd.patches.panel import HOST, PORT, RESUBSCRIBE_MS, Control, Rect, captioned, lay_out_window

_FEEDBACK_PORT = 9002
_COLOURS = "#fcfcfc #000000 #000000"


class _Canvas:
    def __init__(self) -> None:
        self._boxes: list[str] = []
        self._cords: list[str] = []
        self._column = self._row = 0

    def put(self, kind: str, x: float, y: float, text: str) -> int:
        self._boxes.append(f"#X {kind} {x:.0f} {y:.0f} {text};\n")
        return len(self._boxes) - 1

    def chain(self, *boxes: int | str) -> list[int]:
        """Wires each to the next. Text makes a new object, or a message box if it ends in `(`."""
        numbers = [each if isinstance(each, int) else self._new(each) for each in boxes]
        for source, target in itertools.pairwise(numbers):
            self.wire(source, 0, target, 0)
        self._row += 1
        if self._row > 24:
            self._column, self._row = self._column + 1, 0
        return numbers

    def wire(self, source: int, outlet: int, target: int, inlet: int) -> None:
        self._cords.append(f"#X connect {source} {outlet} {target} {inlet};\n")

    def records(self) -> str:
        return "".join(self._boxes + self._cords)

    def _new(self, text: str) -> int:
        self._row += 1
        kind = "msg" if text.endswith("(") else "obj"
        return self.put(kind, 10 + 260 * self._column, 26 * self._row, _escaped(text.removesuffix("(")))


def pd_patch(pad: Pad) -> bytes:
    panel, front, back = lay_out_window(pad, margin=30), _Canvas(), _Canvas()
    square, send, hear = panel.pad, "s latentd-osc", "r latentd-heard"
    _connect(back)
    for rect, colour in panel.areas:
        pale = "".join(f"{round(255 * (0.5 + 0.5 * each)):02x}" for each in colour)
        front.put(
            "obj",
            rect.x,
            rect.y,
            f"cnv 1 {rect.w:.0f} {rect.h:.0f} empty empty empty 0 0 0 10 #{pale} #000000 0",
        )
    middle = square.x + CENTRE * square.w - 5, square.y + CENTRE * square.h - 5
    front.put("obj", *middle, "cnv 1 10 10 empty latentd-cursor empty 0 0 0 10 #000000 #000000 0")
    for number, (name, x, y) in enumerate(panel.names):
        front.put("text", x - 4 * len(name), y + 10, _escaped(name))
        _put_control(front, Control("button", f"region-{number + 1}"), Rect(x - 9, y - 9, 18, 18))
        at_x, at_y = pad.centre_of(number)
        back.chain(f"r latentd-region-{number + 1}-out", f"{at_x:.4f} {at_y:.4f}(", "s latentd-xy")

    _put_control(
        front, Control("fader", "x", default=CENTRE), square._replace(y=square.y + square.h + 4, h=20)
    )
    front.put(
        "obj", square.x - 24, square.y, f"vsl 20 {square.h:.0f} 0 1 0 0 {_names('y')} 0 0 0 10 {_COLOURS} 0 1"
    )
    _, x, pair, _ = back.chain("r latentd-x-out", "f 0.5", "pack 0.5 0.5", "s latentd-xy")
    _, y = back.chain("r latentd-y-out", "t b f")
    back.wire(y, 0, x, 0)
    back.wire(y, 1, pair, 1)
    back.chain("r latentd-xy", "oscformat latentd xy", send)
    _, heard_xy, _ = back.chain(hear, "route xy", "; latentd-x set $1; latentd-y set $2(")
    _, parts = back.chain(heard_xy, "unpack")
    back.wire(parts, 0, x, 1)
    back.wire(parts, 1, pair, 1)
    to_screen = (
        f"expr {square.x - 5:.0f} + $f1 * {square.w:.0f}; {square.y - 5:.0f} + (1 - $f2) * {square.h:.0f}"
    )
    _, screen, place, _ = back.chain(heard_xy, to_screen, "pack", "; latentd-cursor pos $1 $2(")
    back.wire(screen, 1, place, 1)
    front.put("symbolatom", panel.readout.x, panel.readout.y, "16 0 0 0 - latentd-region - 20")
    back.chain(hear, "route region", "symbol", "s latentd-region")

    for control, caption, rect in captioned(panel, 26):
        front.put("text", caption.x, caption.y, _escaped(control.caption))
        _put_control(front, control, rect._replace(h=min(rect.h, 26)))
        _wire_control(back, control)
    note = "Start latentd, then click a chord or move the sliders."
    front.put("text", panel.readout.x, panel.size[1] - 30, _escaped(note))
    wiring = (
        f"#N canvas 40 40 1200 720 wiring 0;\n{back.records()}#X restore {panel.size[0] - 110} 6 pd wiring;\n"
    )
    return f"#N canvas 80 80 {panel.size[0] + 60} {panel.size[1]} 12;\n{front.records()}{wiring}".encode()


def _connect(back: _Canvas) -> None:
    """Pd drops its connection whenever latentd is not there, so it is made again every few seconds."""
    _, sender = back.chain("r latentd-osc", "netsend -u -b")
    _, _, tick, _, _, _ = back.chain(
        "loadbang",
        f"metro {RESUBSCRIBE_MS}",
        "t b b",
        f"f {_FEEDBACK_PORT}",
        "oscformat latentd subscribe",
        sender,
    )
    is_connected, _, port, _, _ = back.chain("f 0", "sel 0", f"f {PORT}", f"connect {HOST} $1(", sender)
    back.wire(tick, 1, is_connected, 0)
    back.wire(sender, 0, is_connected, 1)
    _, change, _ = back.chain("r latentd-port", "t b f b", tick)
    back.wire(change, 1, port, 1)
    back.wire(change, 2, back.chain("disconnect(", sender)[0], 0)
    back.chain(
        f"netreceive -u -b {_FEEDBACK_PORT} {HOST}",
        "oscparse",
        "list trim",
        "route latentd",
        "s latentd-heard",
    )


def _put_control(front: _Canvas, control: Control, rect: Rect) -> None:
    names, size = _names(control.name), f"{rect.h:.0f}"
    label = f"0 0 0 10 {_COLOURS}"
    text = {
        "fader": f"hsl {rect.w:.0f} {size} {control.low:g} {control.high:g} 0 0 {names} {label} 0 1",
        "choice": f"hradio {size} 1 0 {len(control.choices)} {names} {label} 0",
        "toggle": f"tgl {size} 0 {names} {label} 0 1",
        "button": f"bng {size} 250 50 0 {names} {label}",
    }[control.kind]
    front.put("obj", rect.x, rect.y, text)
    if control.choices:
        front.put(
            "text", rect.x + rect.h * len(control.choices) + 4, rect.y, " ".join(control.choices) + r", f 22"
        )


def _wire_control(back: _Canvas, control: Control) -> None:
    own, words = "latentd-" + control.name.replace("/", "-"), control.name.replace("/", " ")
    value = [f"f {control.high}"] if control.kind == "button" else ["int"] * control.whole
    back.chain(f"r {own}-out", *value, f"oscformat latentd {words}", "s latentd-osc")
    if control.choices:
        _, _, _, which = back.chain(
            "r latentd-heard", f"route {words}", "symbol", f"sel {' '.join(control.choices)}"
        )
        for number in range(len(control.choices)):
            back.wire(which, number, back.chain(f"; {own} set {number}(")[0], 0)
    elif control.kind != "button":
        first, *numbers = words.split()
        steps: list[int | str] = ["r latentd-heard", f"route {first}"]
        if numbers:  # oscparse gives the number in an address as a symbol, which route would not match.
            *_, parts, _, pair, route = back.chain(
                *steps, "list", "unpack s f", "f", "pack", f"route {numbers[0]}"
            )
            back.wire(parts, 1, pair, 1)
            steps = [route]
        back.chain(*steps, f"; {own} set $1(")


def _names(name: str) -> str:
    """What a control sends to, what it listens to, and its label."""
    own = "latentd-" + name.replace("/", "-")
    return f"{own}-out {own} empty"


def _escaped(text: str) -> str:
    return re.sub(r"[;,]", r" \\\g<0>", text.replace("\\", "/").replace("$", r"\$")).strip()
