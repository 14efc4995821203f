"""Every kind of event in any order, as no player would send them and some day one will."""

import numpy as np
import pytest

from latentd import events
from latentd.engine.engine import Engine
from latentd.events import Event, Kind
from latentd.model.library import load_model
from latentd.parameters import AUTOPILOT, GESTURE, PARAMETERS, TRANSPORT
from latentd.paths.shapes import path_by_name
from tests.support import ears
from tests.support.ears import RATE
from tests.support.playing import mode, play

SCENE_S = 0.5
ENDING = [
    *(events.setting(each, 0) for each in (GESTURE, AUTOPILOT, TRANSPORT)),
    mode("strike"),
    *events.let_go(events.EVERY_CHANNEL),
    Event(Kind.STRIKE, (0.0,)),
]


@pytest.fixture(scope="module")
def models():
    return [load_model(name) for name in ("chords", "harmony", "keys")]


def any_event(random):
    parameter = PARAMETERS[random.integers(len(PARAMETERS))]
    channel, finger = int(random.integers(2)), int(random.choice([0, 0, 0, 1, 2]))
    key = int(random.choice([0, 36, 60, 62, 64, 67, 72, 127]))
    weighted = [
        (5, Event(Kind.TOUCH, tuple(random.random(2)), finger=finger)),
        (3, events.turn(random.integers(5), random.random())._replace(channel=channel, finger=finger)),
        (1, Event(Kind.LATENT, tuple(random.normal(0, 3, 2)))),
        (1, Event(Kind.REGION, (), int(random.integers(20)))),
        (2, Event(Kind.STRIKE, (random.choice([0, 0.7]),), finger=finger)),
        (12, events.note(key, random.choice([0, 0.7]), channel, finger)),
        (1, Event(Kind.BEND, (random.uniform(-2, 2),), channel=channel, finger=finger)),
        (2, Event(Kind.PEDAL, (float(random.integers(2)),), channel=channel)),
        (0.5, Event(Kind.KEYS_UP, channel=channel)),
        (6, events.setting(parameter, parameter.from_knob(random.random()))),
        (0.2, Event(Kind.PANIC, channel=channel)),
        (0.3, Event(Kind.START, (0.0, float(random.integers(8))), channel=channel)),
        (2, Event(Kind.TICK, (float(random.integers(4)),), channel=channel)),
        (0.3, Event(Kind.STOP, channel=channel)),
    ]
    weights = np.array([weight for weight, _ in weighted])
    return weighted[random.choice(len(weighted), p=weights / weights.sum())][1]


def perform(engine, models, seed, n_scenes, block_size=4096):
    random, scenes = np.random.default_rng(seed), []
    for _ in range(n_scenes):
        if random.random() < 0.4:
            model = models[random.integers(len(models))]
            engine.change_model(model, engine.prepare(model))
        if random.random() < 0.3:
            path = path_by_name(random.choice(["regions", "circle"]), engine.model.pad)
            engine.sequencer.set_path(engine.frame, path)
        times_s = np.sort(random.choice(random.uniform(0, SCENE_S, 12), random.integers(1, 40)))
        scenes.append(play(engine, [(time_s, any_event(random)) for time_s in times_s], SCENE_S, block_size))
    return np.concatenate(scenes)


@pytest.mark.parametrize("seed", range(12))
def test_when_all_is_let_go_nothing_is_left_on(models, seed):
    mute = Engine(models[seed % 3], RATE, (2, 16)[seed % 2], devices=())
    perform(mute, models, seed, n_scenes=12)
    play(mute, [(0.001, event) for event in ENDING], 1)
    held = set()
    for _, status, key, _ in mute.notes_out.messages:
        (held.add if status == 0x90 else held.remove)(key)
    assert (held, mute.n_voices_sounding) == (set(), 0)


@pytest.mark.parametrize("seed", range(2))
def test_it_sounds_the_same_at_any_block_size(models, seed):
    long, short = (perform(Engine(models[2], RATE), models, seed, 8, size) for size in (4096, 300))
    assert ears.level_db(long) > -60
    assert np.abs(long - short).max() < 1e-4
