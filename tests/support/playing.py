"""Short ways to play the engine."""

import numpy as np

from latentd import events
from latentd.events import Event, Kind
from latentd.parameters import MODE


def mode(name):
    return events.setting(MODE, MODE.from_choice(name))


def touch(model, chord):
    return events.touch(model.pad.centre_of(model.pad.find_region(chord)))


def pedal(down, channel=0):
    return Event(Kind.PEDAL, (float(down),), channel=channel)


def play(engine, timed, seconds, block_size=4096):
    """`timed` holds (seconds from now, event). Returns [frame, 2]."""
    for time_s, event in timed:
        engine.schedule(engine.frame + round(time_s * engine.sample_rate), event)
    n_frames = round(seconds * engine.sample_rate)
    return np.concatenate(
        [engine.render(min(block_size, n_frames - at)) for at in range(0, n_frames, block_size)]
    )
