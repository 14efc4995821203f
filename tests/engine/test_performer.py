"""The modes, as a player meets them."""

import numpy as np
import pytest

from latentd import events
from latentd.events import Event, Kind, note
from latentd.parameters import GAIN, GLIDE, TRANSPOSE
from tests.support import ears
from tests.support.playing import mode, pedal, play, touch


@pytest.fixture
def strikes(engine, monkeypatch):
    """The frames at which voices start."""
    frames, strike = [], engine.voices.strike
    monkeypatch.setattr(
        engine.voices, "strike", lambda frame, *rest: frames.append(frame) or strike(frame, *rest)
    )
    return frames


def last(audio, seconds=0.6):
    return audio[-round(seconds * ears.RATE) :]


def test_the_first_move_sounds_even_where_the_cursor_already_is(engine):
    assert not play(engine, [], 0.1).any()
    assert ears.chord(last(play(engine, [(0, events.touch((0.5, 0.5)))], 0.7)))


def test_entering_a_region_strikes_it_and_releases_the_last(engine, model):
    audio = play(engine, [(0, touch(model, "C2")), (0.2, touch(model, "Am3"))], 1.5)
    assert ears.chord(last(audio)) == "Am3"


def test_moving_within_a_region_strikes_only_after_a_pause(engine, model, strikes):
    play(engine, [(time_s, touch(model, "G2")) for time_s in (0, 0.1, 0.3, 0.5, 1.0)], 1.1)
    assert strikes == [0, 48_000]


def test_a_slowly_turned_knob_does_not_tap(engine, strikes):
    play(engine, [(time_s, events.turn(0, 0.5)) for time_s in (0, 1, 2)], 2.1)
    assert strikes == [0]


def test_a_finger_trembling_on_a_border_strikes_once(engine, model, strikes):
    xs = np.linspace(0, 1, 1001)
    border = xs[np.flatnonzero(np.diff([model.pad.locate((x, 0.3), 1)[1] for x in xs]))[0]]
    play(engine, [(step / 50, events.touch((border + 0.005 * (-1) ** step, 0.3))) for step in range(50)], 1)
    assert strikes == [0]


def test_a_strike_that_comes_too_soon_is_delayed_and_plays_the_last_place(engine, model, strikes):
    timed = [(0, touch(model, "C2")), (0.01, touch(model, "G2")), (0.02, touch(model, "F3"))]
    assert ears.chord(last(play(engine, timed, 1.3))) == "F3"
    assert strikes == [0, 2880]


def test_moves_on_one_frame_strike_no_chord_in_between(engine, strikes):
    play(engine, [(0, events.turn(0, 0.05)), (0, events.turn(1, 0.95))], 0.2)
    assert strikes == [0]


def test_a_move_and_a_note_together_are_one_chord(engine, model):
    audio = play(engine, [(0, touch(model, "F2")), (0, note(62, 0.8))], 0.7)
    assert ears.chord(last(audio), transposed=2) == "F2"
    assert len(engine.voices) == 1


@pytest.mark.parametrize("name", ["strike", "morph"])
def test_with_a_key_down_a_move_morphs(engine, model, strikes, name):
    timed = [(0, mode(name)), (0, note(60, 0.8)), (0.1, touch(model, "Dm2"))]
    assert ears.chord(last(play(engine, timed, 1.2))) == "Dm2"
    assert strikes == [0]


def test_in_morph_mode_a_move_alone_is_silent(engine, model):
    assert not play(engine, [(0, mode("morph")), (0, touch(model, "C3"))], 0.2).any()


def test_glide_sets_how_long_a_morph_takes(engine, model):
    def chord_after(glide_s):
        engine.reset()
        start = [mode("morph"), events.setting(GLIDE, glide_s), touch(model, "C2"), note(60, 0.8)]
        return ears.chord(
            last(play(engine, [*((0, each) for each in start), (0.05, touch(model, "G3"))], 0.7), 0.5)
        )

    assert chord_after(0) == "G3" != chord_after(4)


def test_a_drone_holds_its_level_morphs_and_stops_with_its_mode(engine, model):
    audio = play(engine, [(0, touch(model, "Em2")), (0, mode("drone"))], 20)
    assert ears.level_db(last(audio, 2)) == pytest.approx(ears.level_db(audio[48_000:144_000]), abs=0.3)
    assert ears.chord(last(play(engine, [(0, touch(model, "F3"))], 1))) == "F3"
    assert not last(play(engine, [(0, mode("morph"))], 4)).any()


def test_velocity_and_gain_scale_the_sound(engine):
    def level(velocity, gain):
        engine.reset()
        return ears.level_db(play(engine, [(0, events.setting(GAIN, gain)), (0, note(60, velocity))], 0.3))

    assert level(0.8, 0.6) - level(0.4, 0.6) == pytest.approx(12, abs=0.1)
    assert level(0.8, 0.6) - level(0.8, 0.3) == pytest.approx(12, abs=0.1)


def test_key_transposition_and_bend_add_up(engine, model):
    start = [mode("morph"), touch(model, "C3"), events.setting(TRANSPOSE, -12), note(67, 0.8, channel=3)]
    bends = [(0.1, Event(Kind.BEND, (1.5,), channel=3)), (0.1, Event(Kind.BEND, (-2.0,), channel=4))]
    audio = play(engine, [*((0, each) for each in start), *bends], 1.5)
    assert ears.notes(last(audio, 1.2)) == pytest.approx(np.add(ears.CHORDS["C3"], -3.5), abs=0.05)


def test_the_pedal_holds_notes_through_all_notes_off_until_it_lifts(engine):
    held = play(engine, [(0, note(60, 0.8))], 1.5)
    engine.reset()
    timed = [(0, note(60, 0.8)), (0.1, pedal(True)), (0.2, Event(Kind.KEYS_UP))]
    np.testing.assert_array_equal(play(engine, timed, 1.5), held)
    assert not last(play(engine, [(0, pedal(False))], 4)).any()


def test_the_pedal_layers_the_pads_chords(engine, model):
    play(engine, [(0, pedal(True, 16)), (0, touch(model, "C2")), (0.1, touch(model, "G2"))], 4)
    assert len(engine.voices) == 2
    play(engine, [(0, pedal(False, 16))], 3)
    assert len(engine.voices) == 1


def test_strike_zero_releases(engine):
    audio = play(engine, [(0, Event(Kind.STRIKE, (1.0,))), (0.2, Event(Kind.STRIKE, (0.0,)))], 4)
    assert ears.level_db(audio[:9600]) > -40
    assert not last(audio).any()


def test_panic_silences_within_five_milliseconds_without_a_click(engine):
    chord = [(0, note(key, 0.6)) for key in range(55, 63)]
    audio = play(engine, [(0, pedal(True)), *chord, (0.2003, Event(Kind.PANIC))], 0.4)
    assert not audio[9614 + 240 :].any()
    assert ears.click_db(audio[4800:]) < -75


def test_a_key_that_has_died_away_no_longer_keeps_the_pad_from_striking(engine, model):
    play(engine, [(0, note(84, 0.05))], 0.1)
    while engine.n_voices_sounding:
        play(engine, [], 1)
    assert ears.chord(last(play(engine, [(0, touch(model, "G2"))], 0.7))) == "G2"
