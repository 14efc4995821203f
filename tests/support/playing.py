"""Short ways to play the engine."""

import itertools

import numpy as np

from latentd import events
from latentd.events import Event, Kind
from latentd.parameters import MODE
from tests.support.ears import CHORDS


def mode(name):
    return events.setting(MODE, MODE.from_choice(name))


def touch(model, chord):
    return events.touch(model.pad.centre_of(model.pad.find_region(chord)))


def pedal(down, channel=0):
    return Event(Kind.PEDAL, (float(down),), channel=channel)


def chords_out(engine):
    """(frame, name) of each chord that MIDI out has come to hold with a note-on."""
    held, found = set(), []
    for frame, messages in itertools.groupby(engine.notes_out.messages, lambda message: message[0]):
        struck = False
        for _, status, key, _ in messages:
            (held.add if status == 0x90 else held.remove)(key)
            struck |= status == 0x90
        if struck:
            found.append(
                (frame, next((name for name, keys in CHORDS.items() if set(keys) == held), sorted(held)))
            )
    return found


def play(engine, timed, seconds, block_size=4096):
    """`timed` holds (seconds from now, event). Returns [frame, 2]."""
    for time_s, event in timed:
        engine.schedule(engine.frame + round(time_s * engine.sample_rate), event)
    n_frames = round(seconds * engine.sample_rate)
    return np.concatenate(
        [engine.render(min(block_size, n_frames - at)) for at in range(0, n_frames, block_size)]
    )
