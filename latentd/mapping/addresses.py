"""The table of latentd's own OSC addresses. Routing, OSCQuery, feedback and the reference derive from it."""

from typing import NamedTuple

from latentd.parameters import PARAMETERS

PREFIX = "/latentd/"


class Address(NamedTuple):
    name: str
    types: str
    about: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    reads: bool = False  # Feedback and OSCQuery report it.
    writes: bool = True


def addresses(dims: int) -> list[Address]:
    return [
        Address("xy", "ff", "The place on the pad", 0, 1, reads=True),
        Address("tap", "ff", "A place where a finger has just come down, so that it always strikes", 0, 1),
        *(Address(f"axis/{n}", "f", f"Axis {n} alone", 0, 1, reads=True) for n in range(1, dims + 1)),
        Address("z", "f" * dims, "Raw latent coordinates"),
        Address("chord", "s", "Goes to the region with this name"),
        Address("region", "s", "The name of the region at the pad's place", reads=True, writes=False),
        Address("strike", "f", "Strikes at this velocity; 0 releases", 0, 1),
        Address("note", "ii", "A key and its velocity; 0 releases", 0, 127),
        Address("midi", "iii", "The bytes of one MIDI message", 0, 255),
        Address("panic", "", "Silences everything and stops the sequencer"),
        *(
            Address(each.name, "s", each.about, choices=each.choices, reads=True)
            if each.choices
            else Address(
                each.name, "i" if each.is_switch else "f", each.about, each.low, each.high, reads=True
            )
            for each in PARAMETERS
        ),
        Address("path", "s", "The sequencer's path, by name", reads=True),
        Address("model", "s", "The model, by name", reads=True),
        Address("preset", "s", "Recalls a preset"),
        Address("store", "s", "Stores the whole state as a preset"),
        Address("learn", "s", "Binds the next control that moves to this target; `off` cancels", reads=True),
        Address("subscribe", "i", "Sends feedback to this port of the sender", 1, 65_535),
    ]
