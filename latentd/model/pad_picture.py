"""What the pad looks like, so that every patch and page draws the same one."""

from collections import Counter

import numpy as np

from latentd.model.pad import Pad

Colour = tuple[float, float, float]
_GOLDEN_TURN = 0.381966
# In Oklab, every hue looks as bright as the next.
_CHROMA = 0.105
_OKLAB_TO_CONES = np.array([[1, 0.3963, 0.2158], [1, -0.1056, -0.0639], [1, -0.0895, -1.2915]])
_CONES_TO_RGB = np.array([[4.0767, -3.3077, 0.2310], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]])


def region_grid(pad: Pad, n_cells: int) -> np.ndarray:
    """[row from the top, column] the region in the middle of each cell."""
    middles = (np.arange(n_cells) + 0.5) / n_cells
    across = np.square(middles[:, None] - pad.points[:, 0])
    rows = [(across + np.square(y - pad.points[:, 1])).argmin(axis=1) for y in middles[::-1]]
    return pad.labels[np.array(rows)]


def region_colours(pad: Pad) -> list[Colour]:
    """A chord's hue goes by its root, and a higher one is lighter. White text reads on all of them."""
    colours, on_root = [], Counter[int]()
    for region, keys in enumerate(pad.region_keys):
        hue = 2 * np.pi * (0.06 + (keys[0] / 12 if len(keys) > 1 else region * _GOLDEN_TURN))
        lightness = min(max(0.53 + 0.007 * (keys[0] - 60), 0.42), 0.62)
        if len(keys) > 1:  # Chords on one root lie side by side, and take turns at being darker.
            lightness -= 0.07 * (on_root[keys[0]] % 2)
            on_root[keys[0]] += 1
        cones = _OKLAB_TO_CONES @ (lightness, _CHROMA * np.cos(hue), _CHROMA * np.sin(hue))
        red, green, blue = ((_CONES_TO_RGB @ cones**3).clip(0, 1) ** (1 / 2.2)).round(3).tolist()
        colours.append((red, green, blue))
    return colours


def loudness(pad: Pad) -> np.ndarray:
    """[sound] from 0 for the softest to 1 for the loudest."""
    return (pad.levels_db - pad.levels_db.min()) / max(np.ptp(pad.levels_db), 1)


def label_places(pad: Pad) -> list[tuple[float, float]]:
    """The middle of each region, or a sound in it if it bends around its middle."""
    places = []
    for region in range(len(pad.regions)):
        x, y = pad.points[pad.labels == region].mean(axis=0).tolist()
        is_inside = pad.labels[np.square(pad.points - (x, y)).sum(axis=1).argmin()] == region
        places.append((x, y) if is_inside else pad.centre_of(region))
    return places
