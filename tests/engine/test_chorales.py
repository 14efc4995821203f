"""The live harmoniser and the autopilot, heard on MIDI out and in the sound."""

import numpy as np
import pytest

from latentd import events
from latentd.events import EVERY_CHANNEL, Event, Kind, note
from latentd.mapping.targets import to_chord
from latentd.model.library import load_model
from latentd.parameters import ADVENTURE, AUTOPILOT, HARMONIZE, KEY, TEMPO, TRANSPORT
from tests.support import ears
from tests.support.playing import chords_out, mode, pedal, play, touch

HARMONISE = 0, events.setting(HARMONIZE, 1)
STEER = [(0, events.setting(TEMPO, 240)), (0, events.setting(AUTOPILOT, 1))]
BEAT_FRAMES = 12_000
TUNE = [67, 67, 69, 71, 72, 71, 69, 67, 66, 67, 74, 72, 71, 69, 69, 67]  # In G major


def tune(keys, apart_s=0.1, held_s=0.09):
    return [
        (step * apart_s + held_s * up, note(key, 0.7 * (not up)))
        for step, key in enumerate(keys)
        for up in (0, 1)
    ]


def struck(engine):
    """By frame, from the top down."""
    chords = {}
    for frame, status, key, _ in engine.notes_out.messages:
        if status == 0x90:
            chords[frame] = sorted([*chords.get(frame, []), key], reverse=True)
    return chords


def held(engine):
    last = {key: status for _, status, key, _ in engine.notes_out.messages}
    return {key for key, status in last.items() if status == 0x90}


def is_set(engine, parameter):
    return bool(engine.performer.settings[parameter.index])


def test_a_melody_note_starts_on_its_frame_and_the_others_within_5_ms(engine):
    play(engine, [HARMONISE, *tune(TUNE)], 1.7)
    chords = struck(engine)
    assert len(chords) == 2 * len(TUNE)
    for step, key in enumerate(TUNE):
        assert chords[4800 * step] == [key]
        (lower,) = (notes for frame, notes in chords.items() if 0 < frame - 4800 * step <= 240)
        assert len(lower) >= 2
        assert lower[0] < key
    assert not held(engine)


def test_a_chord_that_is_chosen_aside_sounds_when_it_is_ready_and_only_for_its_own_note(engine):
    jobs = engine.prepare_chorales().harmoniser.jobs = []
    play(engine, [HARMONISE, (0, note(72, 0.7)), (0.05, note(72, 0)), (0.05, note(74, 0.7))], 0.1)
    jobs[0]()
    play(engine, [], 0.01)
    assert held(engine) == {74}
    jobs[1]()
    play(engine, [], 0.001)
    assert len(held(engine)) >= 3


def test_what_sounds_is_what_goes_out(engine):
    audio = play(engine, [HARMONISE, (0, note(72, 0.8))], 0.8)
    heard = {round(pitch) for pitch, _ in ears.peaks(audio[4800:], range_db=30)}
    assert held(engine) <= heard
    assert {round(pitch) for pitch in ears.notes(audio[4800:])} <= held(engine)


@pytest.mark.parametrize(("key", "pitch_class", "foreign"), [("G major", 6, 5), ("Dm", 5, 6)])
def test_a_key_that_is_set_colours_the_harmony(engine, key, pitch_class, foreign):
    play(
        engine, [HARMONISE, (0, events.setting(KEY, KEY.read(key))), *tune([74, 69, 74, 67, 69, 74] * 3)], 1.9
    )
    counts = np.bincount(np.concatenate(list(struck(engine).values())) % 12, minlength=12)
    assert counts[pitch_class] > 2 * counts[foreign]


@pytest.mark.parametrize(("top_s", "low_s"), [(0, 0), (0, 0.005), (0.008, 0), (0, 0.2)])
def test_two_hands_get_one_chord_under_the_top_key(engine, top_s, low_s):
    play(engine, [HARMONISE, (0, pedal(True)), (top_s, note(74, 0.7)), (low_s, note(48, 0.7))], 0.3)
    added = held(engine) - {74, 48}
    assert 2 <= len(added) <= 3
    assert max(added) > 48


@pytest.mark.parametrize(("other", "at_s"), [(74, 0.1), (71, 0.1), (76, 0.1), (73, 0.01)])
def test_a_held_key_keeps_a_harmony_after_a_newer_one_is_up(engine, other, at_s):
    play(engine, [HARMONISE, (0, note(72, 0.7)), (at_s, note(other, 0.7)), (0.2, note(other, 0))], 0.3)
    added = held(engine) - {72}
    assert len(added) >= 2
    assert all((72 - each) % 12 not in (1, 11) for each in added)
    play(engine, [(0, note(72, 0))], 0.01)
    assert not held(engine)


def test_a_legato_leap_down_is_harmonised(engine):
    play(engine, [HARMONISE, (0, note(81, 0.7)), (0.1, note(64, 0.7)), (0.13, note(81, 0))], 0.2)
    assert len(added := held(engine) - {64}) >= 2
    assert max(added) < 64


@pytest.mark.parametrize("chord", [(60, 64, 67), (63, 68, 72), (47, 62, 66), (65, 69, 74), (61, 66, 70)])
@pytest.mark.parametrize("apart_s", [0, 0.01, -0.01])
def test_the_voices_join_a_chord_that_is_played(engine, chord, apart_s):
    play(engine, [HARMONISE, *((0.03 + n * apart_s, note(key, 0.7)) for n, key in enumerate(chord))], 0.1)
    assert held(engine) > set(chord)
    assert {key % 12 for key in held(engine)} == {key % 12 for key in chord}


def test_the_left_hand_gets_no_chords_in_the_rests_of_the_melody(engine):
    play(engine, [HARMONISE, *tune([76]), *tune([48, 55], held_s=0.3)], 0.2)
    assert held(engine) == {48, 55}


def test_the_pedal_holds_only_the_latest_chord(engine):
    play(engine, [HARMONISE, (0, pedal(True)), *tune(TUNE[4:9])], 0.6)
    assert 1 <= len(held(engine) - set(TUNE[4:9])) <= 3
    play(engine, [(0, pedal(False))], 0.01)
    assert not held(engine)


def test_the_voices_bend_with_the_melody(engine):
    audio = play(engine, [HARMONISE, (0, note(72, 0.8)), (0.02, Event(Kind.BEND, (0.5,)))], 0.6)
    assert all(abs(pitch % 1 - 0.5) < 0.2 for pitch in ears.notes(audio[4800:]))


def test_a_low_key_gets_no_notes_under_the_piano(engine):
    play(engine, [HARMONISE, (0, note(28, 0.7))], 0.02)
    assert min(held(engine)) >= 21


def test_after_a_pause_a_tune_in_a_new_key_is_heard_at_once(engine):
    play(engine, [HARMONISE, *tune(TUNE, 0.05, 0.04), (0.9, Event(Kind.PANIC))], 4.5)
    play(engine, [(0, note(65, 0.7))], 0.02)
    assert {key % 12 for key in held(engine)} <= {5, 9, 0}


@pytest.mark.parametrize("seed", range(3))
def test_any_playing_ends_in_silence(engine, change_to, seed):
    random, down = np.random.default_rng(seed), set()
    play(engine, [HARMONISE], 0.001)
    for step in range(120):
        key = int(random.choice([0, 30, 48, 60, 64, 67, 72, 74, 127])), int(random.integers(2))
        down ^= {key}
        switches = pedal(random.random() < 0.5, key[1]), events.setting(HARMONIZE, random.random() < 0.8)
        timed = [note(key[0], 0.7 * (key in down), key[1]), *switches[: random.integers(-3, 3).clip(0)]]
        play(engine, [(0, event) for event in timed], random.choice([0.001, 0.01, 0.04]))
        if step % 50 == 25:
            change_to("keys" if step == 25 else "chords")
    ending = [*(note(key, 0, channel) for key, channel in down), pedal(False, 0), pedal(False, 1)]
    play(engine, [(0, event) for event in ending], 0.05)
    assert not held(engine)


def test_shedding_reaches_the_harmoniser_and_its_voices_never_steal_the_melody(engine):
    play(engine, [HARMONISE, (0, pedal(True)), *tune(TUNE[:6])], 0.6)
    engine.limit_voices(2)
    assert engine.n_voices_sounding == 2
    play(engine, [(0.1, note(79, 0.7))], 0.2)
    assert 79 in held(engine)


@pytest.mark.parametrize(
    "ending",
    [
        [note(72, 0), pedal(False)],
        [events.setting(HARMONIZE, 0), note(72, 0), pedal(False)],
        events.let_go(EVERY_CHANNEL),
        [Event(Kind.PANIC)],
    ],
)
def test_no_note_sticks(engine, ending):
    timed = [(0, pedal(True)), HARMONISE, (0, note(71, 0.7)), (0.1, note(72, 0.7)), (0.11, note(71, 0))]
    play(engine, timed, 0.2)
    assert len(held(engine)) >= 4
    play(engine, [(0, event) for event in ending], 0.1)
    assert not held(engine)
    play(engine, [], 10)
    assert engine.silent


def test_the_pad_plays_on_under_a_harmonised_melody(engine, model):
    play(engine, [HARMONISE, (0, note(84, 0.7)), (0.1, touch(model, "C2"))], 0.2)
    assert struck(engine)[4800] == [55, 52, 48]


@pytest.fixture
def change_to(engine, model):
    def change(name):
        engine.change_model(other := load_model(name), engine.prepare(other))

    yield change
    engine.change_model(model, engine.prepare(model))


def test_a_pitched_model_plays_the_voices_itself(engine, change_to):
    change_to("keys")
    play(engine, [HARMONISE, (0, note(72, 0.7))], 0.1)
    assert len(engine.voices) == engine.n_voices_sounding == len(held(engine)) >= 3


@pytest.mark.parametrize("ending", [events.setting(AUTOPILOT, 0), events.setting(TRANSPORT, 0)])
def test_on_a_pitched_model_the_autopilot_sings_and_the_pad_is_free(engine, change_to, ending):
    change_to("keys")
    audio = play(engine, [*STEER, (0.3, events.touch((0.5, 0.5)))], 2)
    assert 3 <= len(held(engine)) <= 4
    assert ears.level_db(audio[-9600:]) > -40
    play(engine, [(0, ending)], 0.1)
    assert not held(engine)


@pytest.mark.parametrize(
    ("chosen", "modes"), [("strike", ["morph", "strike"]), ("morph", ["morph", "morph"])]
)
def test_a_model_brings_its_mode_unless_another_was_chosen(engine, change_to, chosen, modes):
    play(engine, [(0, mode(chosen))], 0.01)
    assert [change_to(name) or engine.performer.mode for name in ("keys", "chords")] == modes


def test_a_drone_from_a_pitched_model_follows_the_next_model_on_midi_out(engine, change_to, model):
    change_to("keys")
    play(engine, [(0, mode("drone"))], 0.1)
    change_to("chords")
    play(engine, [(0, touch(model, "G3"))], 0.1)
    assert held(engine) == set(ears.CHORDS["G3"])


def test_the_sound_does_not_depend_on_the_block_size(engine):
    timed = [HARMONISE, *STEER, *tune(TUNE[:6], 0.13)]
    long = play(engine, timed, 1)
    engine.reset()
    np.testing.assert_allclose(play(engine, timed, 1, block_size=100), long, atol=1e-5)


def test_the_autopilot_strikes_known_chords_on_the_beat(engine):
    play(engine, STEER, 12)
    frames, names = zip(*chords_out(engine), strict=True)
    assert {frame % BEAT_FRAMES for frame in frames} == {0}
    assert len(frames) > 30
    assert set(names) <= set(ears.CHORDS)
    assert len({name[:-1] for name in names}) >= 4


def test_adventure_changes_its_course(engine):
    courses = []
    for adventure in (0, 1):
        engine.reset()
        play(engine, [(0, events.setting(ADVENTURE, adventure)), *STEER], 5)
        courses.append(chords_out(engine))
    assert courses[0] != courses[1]


def test_a_touch_takes_over_from_the_autopilot_and_a_further_axis_does_not(engine, model):
    play(engine, [*STEER, (0.3, events.turn(2, 0.9))], 0.6)
    assert is_set(engine, AUTOPILOT)
    play(engine, [(0, touch(model, "Bdim3"))], 1)
    assert chords_out(engine)[-1] == (28_800, "Bdim3")
    assert (is_set(engine, AUTOPILOT), is_set(engine, TRANSPORT)) == (False, False)


def test_the_autopilot_waits_for_a_midi_clock_that_has_stopped(engine):
    ticks = [(1 + tick / 48, Event(Kind.TICK, (tick,), channel=16)) for tick in range(96)]
    start, stop = Event(Kind.START, (0, 0), channel=16), Event(Kind.STOP, channel=16)
    play(engine, [*STEER, (0, events.setting(TRANSPORT, 0)), (0.99, start), *ticks, (2.99, stop)], 4)
    frames = np.array([frame for frame, _ in chords_out(engine)])
    assert (frames[0], frames[-1] < 144_000, is_set(engine, AUTOPILOT)) == (48_000, True, True)
    assert np.abs((frames + 12_000) % 24_000 - 12_000).max() <= 2


def test_on_harmony_a_chord_name_moves_the_register_that_the_autopilot_then_keeps(engine, change_to):
    change_to("harmony")
    play(engine, [(0, to_chord(engine.model.pad, "G7@2"))], 0.1)
    assert held(engine) == {55, 59, 62, 65}
    play(engine, STEER, 3)
    assert all(48 <= chord[-1] < 60 for chord in struck(engine).values())
    assert len({tuple(chord) for chord in struck(engine).values()}) > 3


def test_a_lost_note_off_does_not_keep_its_harmony_for_good(engine):
    later = [(21 + time_s, event) for time_s, event in tune(TUNE[:2], apart_s=0.3)]
    play(engine, [HARMONISE, (0, note(72, 0.7)), *later], 22)
    assert held(engine) <= {72}
