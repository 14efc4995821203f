"""What knobs do with no set-up: the default CCs, and the presets of common controllers.

The presets follow the factory settings that other projects' mappings record, not the makers' manuals.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from latentd.errors import UserError, suggest
from latentd.mapping.bindings import Binding, Entry, Table, make_table, parse_bindings
from latentd.parameters import PARAMETERS


class Controller(NamedTuple):
    title: str
    ports: str  # A pattern for its ports' names
    entries: list[Entry]


def _map(source: str, target: str, **more: Any) -> Entry:
    return {"from": source, "to": target, **more}


def _knobs(*ccs: int, first: int = 1) -> list[Entry]:
    return [_map(f"cc {cc}", f"knob {number}") for number, cc in enumerate(ccs, first)]


def _faders(*ccs: int) -> list[Entry]:
    return [_map(f"cc {cc}", to) for cc, to in zip(ccs, ("snap", "glide", "tempo", "gain"), strict=True)]


# In order of matching: a longer name comes before one that is part of it.
CONTROLLERS = {
    "nanokontrol2": Controller(
        "Korg nanoKONTROL2",
        r"nanokontrol ?2",
        [
            _map("cc 16-23", "knob 1"),
            _map("cc 0-1", "axis 1"),
            *_faders(4, 5, 6, 7),
            _map("cc 32-39", "region 1"),
            _map("cc 48-55", "region 9"),
            _map("cc 64", "mode strike"),
            _map("cc 65", "mode morph"),
            _map("cc 66", "mode drone"),
            _map("cc 67", "harmonize", toggle=True),
            _map("cc 68", "autopilot", toggle=True),
            _map("cc 3", "adventure"),
            _map("cc 70", "strike"),
            _map("cc 71", "panic"),
            _map("cc 41", "transport 1"),
            _map("cc 42", "transport 0"),
            _map("cc 43", "direction backwards"),
            _map("cc 44", "direction forwards"),
            _map("cc 46", "direction to-and-fro"),
            _map("cc 45", "gesture", toggle=True),
        ],
    ),
    "mpk-mini-3": Controller(
        "Akai MPK mini mk3", r"mpk ?mini ?(mk ?)?3", [_map("cc 70-77", "knob 1"), _map("cc 1", "y")]
    ),
    "mpk-mini": Controller("Akai MPK mini mk2", r"mpk ?mini", [_map("cc 1-8", "knob 1")]),
    "launch-control-xl": Controller(
        "Novation Launch Control XL",
        r"launch ?control ?xl",
        [_map("cc 13-20", "knob 1"), _map("cc 77-78", "axis 1"), *_faders(81, 82, 83, 84)],
    ),
    "launch-control": Controller(
        "Novation Launch Control",
        r"launch ?control",
        [
            _map("cc 21-28", "knob 1"),
            *_faders(45, 46, 47, 48),
            _map("note 9-12", "region 1"),
            _map("note 25-28", "region 5"),
        ],
    ),
    "minilab-3": Controller(
        "Arturia MiniLab 3",
        r"minilab ?3",
        [
            *_knobs(74, 71, 76, 77, 93, 18, 19, 16),
            *_faders(82, 83, 85, 17),
            *_knobs(86, 87, 89, 90, 110, 111, 116, 117),
            *_faders(14, 15, 30, 31),
        ],
    ),
    "minilab": Controller(
        "Arturia MiniLab and MiniLab mkII",
        r"minilab",
        [
            *_knobs(74, 71, 76, 77, 93, 73, 75, 18, 19, 16, 17, 91, 79, 72),
            _map("cc 7", "gain"),
            _map("cc 112", "gain", relative="offset-64"),
            _map("cc 114", "tempo", relative="offset-64"),
        ],
    ),
    "default": Controller(
        "Any other controller",
        r"",
        [
            _map("cc 16-23", "knob 1"),
            _map("cc 70-77", "knob 1"),
            *(_map(f"cc {each.cc}", each.name) for each in PARAMETERS if each.cc is not None),
        ],
    ),
}


def find_controller(name: str) -> str:
    """By a preset's name, or as the controller calls itself."""
    found = controller_for(name.replace("-", " ").replace("_", " "))
    if found == "default" and name.lower() != "default":
        raise UserError(f"there is no controller {name[:40]!r}; {suggest(name.lower(), CONTROLLERS)}")
    return found


def controller_for(port_name: str) -> str:
    return next(name for name, each in CONTROLLERS.items() if re.search(each.ports, port_name, re.I))


def midi_table(bindings: Iterable[Binding] = (), port_name: str = "", controller: str | None = None) -> Table:
    """The player's own bindings for this port, over its controller's."""
    own = [each for each in bindings if not each.source.is_osc and each.is_for(port_name)]
    entries = CONTROLLERS[controller or controller_for(port_name)].entries
    return make_table(own, [binding for entry in entries for binding in parse_bindings(entry)])
