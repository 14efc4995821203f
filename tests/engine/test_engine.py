import dataclasses

import jax
import numpy as np
import pytest

from latentd import events
from latentd.engine.engine import Engine
from latentd.engine.master import CEILING, KNEE, Master
from latentd.engine.overload import OverloadGuard
from latentd.events import Event, Kind, note
from latentd.parameters import GAIN, GLIDE, SNAP
from tests.support import ears
from tests.support.playing import mode, pedal, play, touch


def busy_performance(seconds):
    random = np.random.default_rng(1)
    makers = [
        lambda: note(int(random.integers(48, 72)), random.uniform(0.3, 1)),
        lambda: note(int(random.integers(48, 72)), random.uniform(0.3, 1)),
        lambda: note(int(random.integers(48, 72)), 0),
        lambda: events.touch(random.random(2)),
        lambda: Event(Kind.BEND, (random.uniform(-2, 2),)),
        lambda: events.setting(GAIN, random.uniform(0.5, 1)),
        lambda: events.setting(SNAP, random.random()),
        lambda: pedal(random.random() < 0.3),
        lambda: Event(Kind.KEYS_UP),
    ]
    return [(time_s, random.choice(makers)()) for time_s in np.sort(random.uniform(0, seconds, 80 * seconds))]


@pytest.mark.parametrize("block_size", [17, 64, 128, 441, 1024])
def test_the_sound_does_not_depend_on_the_block_size(engine, block_size):
    wanted = play(engine, busy_performance(4), 5)
    engine.reset()
    got = play(engine, busy_performance(4), 5, block_size)
    assert np.abs(wanted).max() > KNEE
    assert np.abs(got - wanted).max() < 1e-5


@pytest.mark.parametrize("frame", [0, 1, 77, 127, 128, 1000])
def test_a_note_starts_and_is_released_on_its_own_frames(engine, frame):
    held = play(engine, [(frame / 48_000, note(60, 0.8))], 0.2, 128)
    engine.reset()
    released = play(
        engine, [(frame / 48_000, note(60, 0.8)), ((frame + 3001) / 48_000, note(60, 0))], 0.2, 128
    )
    assert ears.onset(held, 0) == frame
    assert ears.onset(held - released, 0) == frame + 3001


def test_the_click_detector_hears_a_cut(engine):
    audio = play(engine, [(0, note(60, 0.8))], 0.3)
    audio[np.abs(audio[4800:9600, 0]).argmax() + 4800 :] = 0
    assert ears.click_db(audio[2400:]) > -50


@pytest.mark.parametrize(
    ("name", "snap", "glide_s"), [("drone", 0, 0), ("drone", 1, 0), ("strike", 0.85, 0.08)]
)
def test_a_fast_sweep_has_no_click(engine, name, snap, glide_s):
    start = [mode(name), events.setting(SNAP, snap), events.setting(GLIDE, glide_s)]
    sweep = [
        (t, events.touch((0.5 + 0.5 * np.sin(19 * t), 0.5 + 0.5 * np.cos(13 * t))))
        for t in np.arange(0, 3, 0.002)
    ]
    audio = play(engine, [*((0, each) for each in start), *sweep], 3)
    assert ears.level_db(audio) > -35
    assert ears.click_db(audio) < -75


def test_a_morph_keeps_shared_partials_in_phase(engine, model):
    still = play(engine, [(0, touch(model, "C3")), (0, mode("drone"))], 1)
    engine.reset()
    z = model.pad.locate(model.pad.centre_of(model.pad.find_region("C3")), SNAP.default)[0]
    trembling = [(0.1 + step / 100, Event(Kind.LATENT, tuple(z + 1e-4 * (step % 3)))) for step in range(80)]
    moved = play(engine, [(0, touch(model, "C3")), (0, mode("drone")), *trembling], 1)
    assert -120 < ears.level_db(moved - still) < ears.level_db(still) - 35


def test_stealing_keeps_the_limit_and_does_not_click(engine):
    audio = play(engine, [(step / 100, note(40 + step % 20, 0.4, step // 20)) for step in range(100)], 1.1)
    assert len(engine.voices) == 16
    assert ears.click_db(audio) < -75


def test_a_cluster_larger_than_the_limit_plays_its_last_notes(engine):
    play(engine, [(0, note(key, 0.3)) for key in range(30, 100)], 0.05)
    assert (len(engine.voices), engine.voices.dropped) == (16, 0)


def test_a_released_voice_is_stolen_before_a_held_one(engine, model):
    others = [(0.01 * step, each) for step in range(1, 40) for each in (note(90, 1e-3), note(90, 0))]
    audio = play(engine, [(0, mode("morph")), (0, touch(model, "G2")), (0, note(60, 0.8)), *others], 1.2)
    assert ears.chord(audio[-28_800:]) == "G2"


@pytest.mark.parametrize("rate", [16_000, 44_100, 96_000])
def test_any_sample_rate_plays_at_the_same_pitch_and_level(engine, model, rate):
    timed = [(0, touch(model, "Am2"))]
    audio, usual = play(Engine(model, rate, 2), timed, 1.5), play(engine, timed, 1.5)
    assert ears.notes(audio[rate // 10 :], rate) == pytest.approx(ears.CHORDS["Am2"], abs=0.05)
    assert ears.level_db(audio) == pytest.approx(ears.level_db(usual), abs=0.3)


@pytest.mark.parametrize("start", [60 * 86_400 * 48_000, 58 * 2**32 - 30_001, 2**31 - 30_001])
def test_sixty_days_on_and_across_a_wrap_it_plays_the_same(engine, model, start):
    timed = [(0, mode("drone")), (0.5, touch(model, "F2")), (0.60001, note(64, 0.7)), (0.9, note(64, 0))]
    wanted = play(engine, timed, 1.5)
    engine.reset(start)
    np.testing.assert_array_equal(play(engine, timed, 1.5), wanted)


def test_a_drone_held_for_sixty_days_has_not_changed(engine, model):
    young = play(engine, [(0, touch(model, "F2")), (0, mode("drone"))], 3)[-96_000:]
    engine.frame += 60 * 86_400 * 48_000
    old = play(engine, [], 2)
    assert ears.notes(old) == pytest.approx(ears.notes(young), abs=0.002)
    assert ears.level_db(old) == pytest.approx(ears.level_db(young), abs=0.05)
    assert ears.click_db(np.concatenate([young, old])) < -75
    assert ears.onset(play(engine, [(0, Event(Kind.PANIC)), (0.01, note(60, 1))], 0.1)[240:], 0) == 240


def test_nothing_is_traced_or_compiled_while_playing(engine, model, caplog):
    with jax.no_tracing(), jax.log_compiles():
        for block_size in (128, 33, 5000):
            assert play(engine, busy_performance(1), 1, block_size).any()
        engine.change_model(model, engine.prepare(model))
        play(engine, [], 0.1)
    assert not caplog.records


@pytest.mark.parametrize("scale", [-30, 100, 9e5])
def test_a_model_with_wild_weights_cannot_harm_the_speakers(model, scale):
    decoder = jax.tree.map(lambda array: np.clip(array * scale, -9e5, 9e5), model.decoder)
    card = model.card.model_copy(update={"output_gain": 1e6})
    wild = dataclasses.replace(
        model, decoder=decoder, card=card, slot_hz=np.linspace(-50, 900, 1024, dtype=np.float32)
    )
    audio = play(Engine(wild, 48_000, 4), busy_performance(2), 2)
    assert np.abs(audio).max() <= 1
    assert abs(audio.mean()) < 0.01


def test_the_limiter_is_transparent_below_its_knee_and_clean_above():
    tone = np.sin(2 * np.pi * 220 * np.arange(48_000) / 48_000).astype(np.float32)[:, None].repeat(2, 1)
    np.testing.assert_array_equal(Master(48_000, 48_000, 1).process(0.5 * tone, []), 0.5 * tone)
    limited = Master(48_000, 48_000, 1).process(4 * tone, [])
    assert 0.9 < np.abs(limited).max() <= CEILING + 1e-6
    assert len(ears.peaks(limited[4800:], range_db=40)) == 1
    assert not Master(48_000, 48_000, 1).process(tone * np.nan, []).any()


def test_overload_sheds_the_quietest_voices_and_gives_them_back(engine, model):
    quiet = [(0, note(key, 0.05)) for key in range(70, 85)]
    play(engine, [(0, mode("morph")), (0, touch(model, "C2")), (0, note(60, 0.9)), *quiet], 0.1)
    guard = OverloadGuard(engine)
    assert guard.observe(50) + guard.observe(0.2) == 0
    assert sum(guard.observe(0.95) for _ in range(100)) == 15
    assert ears.chord(play(engine, [], 0.7)[4800:]) == "C2"
    for _ in range(1000):
        guard.observe(0.2)
    assert engine.voices.limit == 16
