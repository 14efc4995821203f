import itertools

import numpy as np
import pytest

from latentd import events
from latentd.events import Event, Kind
from latentd.mapping.midi_clock import MidiClock
from latentd.parameters import DEFAULT_VELOCITY, DIRECTION, GESTURE, TEMPO, TRANSPORT
from latentd.paths.text import parse_path
from tests.support import ears
from tests.support.clocks import step_errors_ms, tick_times_s
from tests.support.ears import RATE
from tests.support.playing import chords_out, mode, play, touch

GO, HALT = events.setting(TRANSPORT, 1), events.setting(TRANSPORT, 0)


@pytest.fixture
def run(engine, model):
    def run(text, timed, seconds, tempo=240, block_size=4096, armed=True):
        engine.reset()
        engine.sequencer.set_path(0, parse_path(text, model.pad, "test", "test"), armed)
        return play(engine, [(0, events.setting(TEMPO, tempo)), *timed], seconds, block_size)

    return run


def clock(*timed):
    translate = MidiClock(16).translate
    return [(time_s, event) for time_s, message in sorted(timed) for event in translate(message)]


def ticks(from_s, to_s, period_s=0.01):
    return [(time_s, [0xF8]) for time_s in np.arange(from_s, to_s, period_s)]


@pytest.mark.parametrize("block_size", [97, 4096])
def test_every_step_sounds_as_a_strike_on_its_exact_frame(run, model, block_size):
    audio = run("C3 1/3\nrest 1\nG2 1/16\nF3 15/16", [(0, GO)], 3.7, 113, block_size)
    beats = {0: "C3", 1 / 3: None, 4 / 3: "G2", 4 / 3 + 1 / 16: "F3"}
    by_hand = []
    for lap, (beat, name) in itertools.product(range(3), beats.items()):
        time_s = round((lap * 7 / 3 + beat) * 60 / 113 * RATE) / RATE
        if name:
            by_hand.append((time_s, touch(model, name)))
        # A strike of its own counts, if the move's is put off for coming too soon.
        if not name or name == "F3":
            by_hand.append((time_s, Event(Kind.STRIKE, (DEFAULT_VELOCITY * bool(name),))))
    assert ears.level_db(audio) > -35
    assert np.abs(audio - run("C3", by_hand, 3.7)).max() < 1e-5


def test_steps_do_not_drift_in_an_hour(engine, model):
    engine.sequencer.set_path(0, parse_path("C3 1/3\nG2 2/3", model.pad, "", ""))
    for event in (events.setting(TEMPO, 113), mode("morph"), GO):
        engine.performer.handle(0, event)
        engine.sequencer.handle(0, event)
    for _ in range(2 * 113 * 60):
        engine.sequencer.advance(engine.sequencer.due)
    assert engine.sequencer.due == 3600 * RATE


@pytest.mark.parametrize(
    ("direction", "order"), [("forwards", "CFGCFG"), ("backwards", "GFCGFC"), ("to-and-fro", "CFGGFC")]
)
def test_directions(run, engine, direction, order):
    audio = run("C3 3\nF3 3\nG3 3", [(0, events.setting(DIRECTION, DIRECTION.read(direction))), (0, GO)], 4.5)
    assert [ears.chord(audio[36_000 * step + 14_400 :][:20_000]) for step in range(6)] == [
        f"{each}3" for each in order
    ]


def test_a_glide_morphs_the_struck_chord_and_is_the_same_at_any_block_size(run, engine):
    text = "C2 6 glide\nEm2 9"
    audio = run(text, [(0, GO)], 1.45)
    assert (ears.chord(audio[2400:24_000]), ears.chord(audio[-19_000:]), len(engine.voices)) == (
        "C2",
        "Em2",
        1,
    )
    assert ears.click_db(audio) < -75
    assert np.abs(audio - run(text, [(0, GO)], 1.45, block_size=100)).max() < 1e-5


def test_a_change_of_tempo_keeps_the_place_in_the_bar(run, engine):
    run("C3\nG3", [(0, GO), (0.125, events.setting(TEMPO, 120))], 1)
    assert chords_out(engine) == [(0, "C3"), (18_000, "G3"), (42_000, "C3")]


@pytest.mark.parametrize("stop", [HALT, Event(Kind.PANIC)])
def test_stopping_lets_the_chord_go(run, engine, stop):
    audio = run("C3", [(0, GO), (0.3, stop)], 2.5)
    assert not audio[-4800:].any()
    assert not engine.performer.settings[TRANSPORT.index]


def test_it_follows_start_stop_song_position_and_continue(run, engine):
    buttons = [(0.095, [0xFA]), (0.455, [0xFC]), (0.695, [0xFB]), (0.905, [0xFC]), (1.095, [0xFB])]
    messages = clock(*buttons, (1, [0xF2, 12, 0]), *ticks(0.1, 1.4))
    run("C3\nDm3\nEm3\nF3", messages, 1.4, tempo=60)
    wanted = [(0.1, "C3"), (0.34, "Dm3"), (0.82, "Em3"), (1.1, "F3"), (1.34, "C3")]
    assert chords_out(engine) == [(pytest.approx(time_s * RATE, abs=1), name) for time_s, name in wanted]
    assert engine.performer.settings[TEMPO.index] == 250


def test_a_daw_does_not_start_a_path_that_nobody_chose(run):
    assert not run("C3", clock((0, [0xFA]), *ticks(0.01, 0.3)), 0.3, armed=False).any()


def test_when_the_clock_falls_silent_its_tempo_carries_on(run, engine):
    run("C3\nG3", clock((0, [0xFA]), *ticks(0.01, 0.3)), 1.3, tempo=60)
    assert [frame for frame, _ in chords_out(engine)[-2:]] == pytest.approx([0.97 * RATE, 1.21 * RATE], abs=4)


def test_one_late_tick_does_not_change_the_tempo(run, engine):
    run("C3", clock((0, [0xFA]), *ticks(0.01, 0.295), (0.308, [0xF8]), (0.31, [0xF8])), 0.315)
    assert engine.performer.settings[TEMPO.index] == pytest.approx(250, rel=0.05)


def test_steps_stay_within_a_millisecond_of_a_jittery_clock_for_ten_minutes(model):
    errors = step_errors_ms(model, tick_times_s(600, lambda _: 120), 1)
    assert np.abs(errors).max().round(4) <= 1
    assert abs(errors[-500:].mean()) < 0.1
    assert errors.std() < 0.2


def test_steps_follow_a_ramp_of_a_jittery_clock(model):
    errors = step_errors_ms(model, tick_times_s(80, lambda s: np.interp(s, [10, 70], [100, 140])), 1)
    assert np.abs(errors).max() <= 1


@pytest.mark.parametrize(("direction", "looped"), [(0, "C3 G2 F3 C3 G2"), (1, "F3 G2 C3 F3 G2")])
def test_a_gesture_is_recorded_and_looped(run, engine, model, direction, looped):
    moves = [(0.5 + 0.1 * step, touch(model, name)) for step, name in enumerate(["C3", "G2", "F3"])]
    switches = [(0, events.setting(DIRECTION, direction)), (0.1, events.setting(GESTURE, 1))]
    run("Dm2", [*switches, *moves, (0.8, events.setting(GESTURE, 0))], 1.25)
    played = [(frame, name) for frame, name in chords_out(engine) if frame >= 0.8 * RATE]
    expected = [(round((0.8 + 0.1 * step) * RATE), name) for step, name in enumerate(looped.split())]
    # Backwards, the finger is already in the region that the loop starts with.
    assert played == (expected[1:] if direction else expected)
    assert engine.sequencer.recorded[0].beats == pytest.approx(1.2)


def test_a_gesture_goes_on_through_a_daws_loop_and_play_ends_it(run, engine, model):
    daw = clock((0, [0xFA]), (0.965, [0xF2, 0, 0]), *ticks(0.01, 1.6))
    moves = [
        (0.25 + 0.24 * step, touch(model, name)) for step, name in enumerate(["C3", "G2", "F3", "C2", "Am2"])
    ]
    run("Dm2", [(0.1, events.setting(GESTURE, 1)), *daw, *moves, (1.46, GO)], 1.6, armed=False)
    assert engine.sequencer.path.starts == pytest.approx([0, 1, 2, 3, 4, 5], abs=0.05)


def test_a_gesture_with_no_move_leaves_the_path(run, engine):
    run("Dm2", [(0, events.setting(GESTURE, 1)), (0.05, events.setting(GESTURE, 0))], 0.1)
    assert engine.sequencer.path.name == "test"
