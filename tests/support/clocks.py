"""A MIDI clock with jitter, played into the sequencer alone, so that ten minutes take a second."""

from types import SimpleNamespace

import numpy as np

from latentd.engine.sequencer import Sequencer
from latentd.mapping.midi_clock import MidiClock
from latentd.parameters import PARAMETERS
from latentd.paths.path import Motion, PadPath, Step
from tests.support.ears import RATE


def tick_times_s(seconds, tempo_at):
    times_s = [0.1]
    while times_s[-1] < seconds:
        times_s.append(times_s[-1] + 60 / 24 / tempo_at(times_s[-1]))
    return np.array(times_s)


def step_errors_ms(model, true_s, jitter_ms, ticks_per_step=6, seed=0):
    """How far each step falls from its true time."""
    frames = []
    performer = SimpleNamespace(
        settings=[each.default for each in PARAMETERS],
        model=model,
        step_to=lambda frame, _: frames.append(frame),
    )
    sequencer, clock = Sequencer(performer, RATE), MidiClock(16)
    sequencer.set_path(0, PadPath.of("", [Step(ticks_per_step / 24, Motion.STEP, (0.5, 0.5))]))
    sequencer.handle(0, *clock.translate([0xFA]))
    jitter_s = np.random.default_rng(seed).uniform(-jitter_ms, jitter_ms, len(true_s)) / 1000
    for frame in np.round((true_s + jitter_s) * RATE).astype(int).tolist():
        while sequencer.due < frame:
            sequencer.advance(sequencer.due)
        sequencer.handle(frame, *clock.translate([0xF8]))
    wanted_s = true_s[:-2:ticks_per_step]
    return 1000 * (np.array(frames[: len(wanted_s)]) / RATE - wanted_s)
