"""Everything that can happen to the instrument, as one kind of record."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from latentd.parameters import Parameter

EVERY_CHANNEL = -1
UNCHANGED = math.nan


class Kind(IntEnum):
    TOUCH = 0  # values: axes from the first. After a pause it counts as a new tap.
    TURN = 1  # values: axes, UNCHANGED for those that stay. A knob never taps.
    LATENT = 2  # values: raw z
    REGION = 3  # number: a region of the model
    STRIKE = 4  # values: velocity from 0 to 1; 0 releases
    NOTE = 5  # number: the key; values: velocity from 0 to 1; 0 releases
    BEND = 6  # values: semitones
    PEDAL = 7  # values: 1 down, 0 up
    KEYS_UP = 8
    SET = 9  # number: a row of PARAMETERS; values: its value
    PANIC = 10


class Event(NamedTuple):
    kind: Kind
    values: tuple[float, ...] = ()
    number: int = 0
    channel: int = 0  # Keys, bend and pedal act within one channel. Each input has its own 16.


Timed = tuple[int, Event]  # An event and the frame at which it happens.

MOVES = frozenset({Kind.TOUCH, Kind.TURN, Kind.LATENT, Kind.REGION})


def touch(position: Sequence[float]) -> Event:
    return Event(Kind.TOUCH, tuple(position))


def turn(axis: int, value: float) -> Event:
    return Event(Kind.TURN, (UNCHANGED,) * axis + (value,))


def note(key: int, velocity: float, channel: int = 0) -> Event:
    return Event(Kind.NOTE, (velocity,), key, channel)


def setting(parameter: Parameter, value: float) -> Event:
    return Event(Kind.SET, (value,), parameter.index)


def let_go(channel: int) -> list[Event]:
    """Lifts the pedal and every key."""
    return [Event(Kind.PEDAL, (0.0,), channel=channel), Event(Kind.KEYS_UP, channel=channel)]
