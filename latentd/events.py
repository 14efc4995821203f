"""Everything that can happen to the instrument, as one kind of record."""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from latentd.parameters import AUTOPILOT, MODE, TRANSPORT, Parameter

EVERY_CHANNEL = -1
UNCHANGED = math.nan
QUIETLY = 1  # As the number of a TURN or a LATENT: the move strikes nothing.
TAP = 2  # As the number of a TOUCH: a finger has just come down, however soon after the last.
TICKS_PER_BEAT = 24
BEATS_PER_BAR = 4


class Kind(IntEnum):
    TOUCH = 0  # values: axes from the first. After a pause it counts as a new tap.
    TURN = 1  # values: axes, UNCHANGED for those that stay. A knob never taps.
    LATENT = 2  # values: raw z
    REGION = 3  # number: a region of the model; values: any axes after the second
    STRIKE = 4  # values: velocity from 0 to 1; 0 releases
    NOTE = 5  # number: the key; values: velocity from 0 to 1; 0 releases
    BEND = 6  # values: semitones
    PEDAL = 7  # values: 1 down, 0 up
    KEYS_UP = 8
    SET = 9  # number: a row of PARAMETERS; values: its value
    PANIC = 10
    TICK = 11  # Of a MIDI clock. values: its count, so that a lost one costs no time
    START = 12  # values: the count of the tick to start on, and its beat in the song
    STOP = 13
    SYNC = 14  # From Ableton Link. values: the beat, the tempo


class Event(NamedTuple):
    kind: Kind
    values: tuple[float, ...] = ()
    number: int = 0
    channel: int = 0  # Keys, bend and pedal act within one channel. Each input has its own 16.
    # Above 0, a further finger on a pad, or an MPE note, whose TURN is a distance from the pad's place.
    finger: int = 0


class Command(NamedTuple):
    """A request for the control process, because it needs a file or a socket."""

    name: str
    argument: str | int = ""  # A name, or a place in the list of names


Action = Event | Command


Timed = tuple[int, Event]  # An event and the frame at which it happens.

MOVES = frozenset({Kind.TOUCH, Kind.TURN, Kind.LATENT, Kind.REGION})


def touch(position: Sequence[float]) -> Event:
    return Event(Kind.TOUCH, tuple(position))


def turn(axis: int, value: float) -> Event:
    return Event(Kind.TURN, (UNCHANGED,) * axis + (value,))


def note(key: int, velocity: float, channel: int = 0, finger: int = 0) -> Event:
    return Event(Kind.NOTE, (velocity,), key, channel, finger)


def setting(parameter: Parameter, value: float) -> Event:
    return Event(Kind.SET, (value,), parameter.index)


def arrive(
    settings: Mapping[Parameter, float], position: Sequence[float], z: Sequence[float] = ()
) -> list[Event]:
    """Sets the instrument up at a place, with no strike. What starts a sound comes last."""
    move = Event(Kind.LATENT, tuple(z), QUIETLY) if z else Event(Kind.TURN, tuple(position), QUIETLY)
    last = MODE, AUTOPILOT, TRANSPORT
    first = [setting(each, value) for each, value in settings.items() if each not in last]
    return [*first, move, *(setting(each, settings[each]) for each in last if each in settings)]


def let_go(channel: int) -> list[Event]:
    """Lifts the pedal and every key."""
    return [Event(Kind.PEDAL, (0.0,), channel=channel), Event(Kind.KEYS_UP, channel=channel)]
