"""What the pad looks like, so that every patch and page draws the same one."""

import colorsys

import numpy as np

from latentd.model.pad import Pad

Colour = tuple[float, float, float]
_GOLDEN_TURN = 0.381966


def region_grid(pad: Pad, n_cells: int) -> np.ndarray:
    """[row from the top, column] the region in the middle of each cell."""
    middles = (np.arange(n_cells) + 0.5) / n_cells
    across = np.square(middles[:, None] - pad.points[:, 0])
    rows = [(across + np.square(y - pad.points[:, 1])).argmin(axis=1) for y in middles[::-1]]
    return pad.labels[np.array(rows)]


def region_colours(pad: Pad) -> list[Colour]:
    """A chord's hue goes by its root, and a higher one is lighter. White text reads on all of them."""
    colours = []
    for region, keys in enumerate(pad.region_keys):
        hue = keys[0] / 12 if len(keys) > 1 else region * _GOLDEN_TURN
        lightness = min(max(0.36 + 0.008 * (keys[0] - 60), 0.22), 0.46)
        red, green, blue = colorsys.hls_to_rgb(hue % 1, lightness, 0.5)
        colours.append((round(red, 3), round(green, 3), round(blue, 3)))
    return colours


def label_places(pad: Pad) -> list[tuple[float, float]]:
    """The middle of each region, or a sound in it if it bends around its middle."""
    places = []
    for region in range(len(pad.regions)):
        x, y = pad.points[pad.labels == region].mean(axis=0).tolist()
        is_inside = pad.labels[np.square(pad.points - (x, y)).sum(axis=1).argmin()] == region
        places.append((x, y) if is_inside else pad.centre_of(region))
    return places
