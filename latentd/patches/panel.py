"""The one panel that every patch shows: the pad, and a row for each control."""

import itertools
from typing import NamedTuple

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import CENTRE, Pad
from latentd.model.pad_picture import Colour, label_places, region_colours, region_grid
from latentd.parameters import KEY, PARAMETERS

HOST, PORT = "127.0.0.1", 8000
RESUBSCRIBE_MS = 2000  # So that it does not matter whether the patch or latentd starts first.
_N_CELLS = 32
_PER_STRIP = 3


class Rect(NamedTuple):
    x: float
    y: float  # From the top
    w: float
    h: float

    def split(self, n_parts: int, gap: float) -> list["Rect"]:
        width = (self.w + gap) / n_parts
        return [self._replace(x=round(self.x + n * width), w=round(width - gap)) for n in range(n_parts)]


class Control(NamedTuple):
    kind: str  # fader, choice, toggle, or button, which sends `high` when pressed and 0 when let go
    name: str
    low: float = 0
    high: float = 1
    default: float = 0
    choices: tuple[str, ...] = ()
    whole: bool = False
    curve: float = 1
    title: str = ""

    @property
    def address(self) -> str:
        return PREFIX + self.name

    @property
    def caption(self) -> str:
        return self.title or self.name.replace("/", " ")


class Panel(NamedTuple):
    size: tuple[int, int]
    pad: Rect
    readout: Rect  # The name of the current region
    rows: list[tuple[Control, Rect, Rect]]  # With its caption's place and its own
    buttons: list[tuple[Control, Rect]]
    areas: list[tuple[Rect, Colour]]
    names: list[tuple[str, int, int]]  # Of regions, each with its middle on the screen


def controls(pad: Pad) -> list[Control]:
    titles = dict(enumerate(pad.axis_names, 3))
    found = [
        Control("fader", f"axis/{number}", default=CENTRE, title=titles.get(number, ""))
        for number in range(3, pad.dims + 1)
    ]
    for each in [each for each in PARAMETERS if each is not KEY]:  # Its 25 choices would not fit in a row.
        kind = "choice" if each.choices else "toggle" if each.is_switch else "fader"
        found.append(
            Control(kind, each.name, each.low, each.high, each.default, each.choices, each.whole, each.curve)
        )
    return [Control("button", "strike", high=0.8), *found, Control("button", "panic")]


def lay_out(pad: Pad, width: int, height: int, margin: int = 12) -> Panel:
    """The controls go beside the pad, or under it on an upright screen."""
    side = min(width, height) - 2 * margin
    square = Rect(margin, margin, side, side)
    if width > height:
        column = Rect(side + 2 * margin, margin, width - side - 3 * margin, side)
    else:
        column = Rect(margin, side + 2 * margin, side, height - side - 3 * margin)
    in_rows = [each for each in controls(pad) if each.kind in ("fader", "choice")]
    in_strip = [each for each in controls(pad) if each not in in_rows]
    strips = [in_strip[:_PER_STRIP], in_strip[_PER_STRIP:]]
    pitch = column.h // (1 + len(strips) + len(in_rows))
    gap, caption_w = max(pitch // 6, 2), column.w // 4.2
    readout, *lines = (
        Rect(column.x, column.y + number * pitch, column.w, pitch - gap)
        for number in range(1 + len(strips) + len(in_rows))
    )
    buttons = [
        button
        for strip, line in zip(strips, lines, strict=False)
        for button in zip(strip, line.split(len(strip), gap), strict=True)
    ]
    rows = [
        (control, row._replace(w=caption_w), row._replace(x=row.x + caption_w, w=row.w - caption_w))
        for control, row in zip(in_rows, lines[len(strips) :], strict=True)
    ]
    names = [
        (name, round(square.x + x * side), round(square.y + (1 - y) * side))
        for name, (x, y) in zip(pad.regions, label_places(pad), strict=True)
    ]
    return Panel((width, height), square, readout, rows, buttons, _areas(pad, square), names)


def _areas(pad: Pad, square: Rect) -> list[tuple[Rect, Colour]]:
    """A rectangle for each run of one region along a row."""
    colours, areas = region_colours(pad), []
    edges = [round(cell * square.w / _N_CELLS) for cell in range(_N_CELLS + 1)]
    for row, regions in enumerate(region_grid(pad, _N_CELLS).tolist()):
        start = 0
        for region, run in itertools.groupby(regions):
            end = start + len(list(run))
            size = edges[end] - edges[start], edges[row + 1] - edges[row]
            areas.append((Rect(square.x + edges[start], square.y + edges[row], *size), colours[region]))
            start = end
    return areas
