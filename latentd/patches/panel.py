"""The one panel that every patch shows: the pad, and a row for each control."""

import itertools
from typing import NamedTuple

import numpy as np

from latentd.mapping.addresses import PREFIX
from latentd.model.pad import CENTRE, Pad
from latentd.model.pad_picture import Colour, label_places, region_colours, region_grid
from latentd.parameters import KEY, PARAMETERS

HOST, PORT = "127.0.0.1", 8000
RESUBSCRIBE_MS = 2000  # So that it does not matter whether the patch or latentd starts first.
_N_CELLS = 120  # So that the borders of a grid of 3, 4, 5, 8 or 12 are drawn where they are
_LETTER_WIDTH, _LINE_HEIGHT = 0.6, 1.2  # In type sizes
_SMALLEST_NAME, _LARGEST_NAME = 1 / 70, 1 / 21
_PER_STRIP = 3
_DESKTOP_ROW, _DESKTOP_COLUMN, _DESKTOP_TYPE, _WIDEST_PAD = 36, 360, 12, 640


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
    def in_row(self) -> bool:
        return self.kind in ("fader", "choice")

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


def lay_out_window(pad: Pad, margin: int = 12) -> Panel:
    """A program's controls have a size of their own, so its window grows with the model's axes and names."""
    side = _DESKTOP_ROW * (3 + sum(each.in_row for each in controls(pad)))  # With the readout and two strips
    side = max(side, min(round(_DESKTOP_TYPE / name_size(pad)), _WIDEST_PAD))
    return lay_out(pad, side + _DESKTOP_COLUMN + 3 * margin, side + 2 * margin, margin)


def captioned(panel: Panel, side: int) -> list[tuple[Control, Rect, Rect]]:
    """The rows, and the buttons as squares with their captions beside them, where none can carry its own."""
    return panel.rows + [
        (control, rect._replace(x=rect.x + side + 2, w=rect.w - side - 2), rect._replace(w=side, h=side))
        for control, rect in panel.buttons
    ]


def lay_out(pad: Pad, width: int, height: int, margin: int = 12) -> Panel:
    """The controls go beside the pad, or under it on an upright screen."""
    side = min(width, height) - 2 * margin
    square = Rect(margin, margin, side, side)
    if width > height:
        column = Rect(side + 2 * margin, margin, width - side - 3 * margin, side)
    else:
        column = Rect(margin, side + 2 * margin, side, height - side - 3 * margin)
    in_rows = [each for each in controls(pad) if each.in_row]
    in_strip = [each for each in controls(pad) if each not in in_rows]
    strips = [in_strip[:_PER_STRIP], in_strip[_PER_STRIP:]]
    pitch = column.h // (1 + len(strips) + len(in_rows))
    gap, caption_w = max(pitch // 6, 2), column.w // 3.8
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


def name_size(pad: Pad) -> float:
    """The largest type, as a share of the pad's side, at which no region's name meets another or the edge."""
    x, y = np.array(label_places(pad)).T
    half_widths = _LETTER_WIDTH / 2 * np.array([len(name) + 0.5 for name in pad.regions])
    size = min(_LARGEST_NAME, *(np.minimum(x, 1 - x) / half_widths))
    for own in range(1, len(x)):
        beside = np.abs(x[:own] - x[own]) / (half_widths[:own] + half_widths[own])
        size = min(size, np.maximum(beside, np.abs(y[:own] - y[own]) / _LINE_HEIGHT).min())
    return max(float(size), _SMALLEST_NAME)


def _areas(pad: Pad, square: Rect) -> list[tuple[Rect, Colour]]:
    """A rectangle for each run of one region along a row, which grows downwards while the run is the same."""
    colours, areas = region_colours(pad), list[tuple[Rect, Colour]]()
    edges = [round(cell * square.w / _N_CELLS) for cell in range(_N_CELLS + 1)]
    above: dict[tuple[int, int, int], int] = {}
    for row, regions in enumerate(region_grid(pad, _N_CELLS).tolist()):
        start, here = 0, {}
        for region, run in itertools.groupby(regions):
            end = start + len(list(run))
            index = here[region, start, end] = above.get((region, start, end), len(areas))
            if index == len(areas):
                corner = square.x + edges[start], square.y + edges[row]
                areas.append((Rect(*corner, edges[end] - edges[start], 0), colours[region]))
            rect, colour = areas[index]
            areas[index] = rect._replace(h=square.y + edges[row + 1] - rect.y), colour
            start = end
        above = here
    return areas
