"""Notes with places of their own, and what MIDI out says of them."""

import numpy as np
import pytest

from latentd import events
from latentd.events import Event, Kind
from latentd.mapping.controllers import midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping
from tests.support import ears
from tests.support.playing import chords_out, mode, pedal, play, touch

ANNOUNCE_MPE = [(0xB0, 101, 0), (0xB0, 100, 6), (0xB0, 6, 15)]


def finger(model, number, chord):
    return touch(model, chord)._replace(finger=number)


def midi(model, *timed):
    mapping = MidiMapping(Stage(model.pad), midi_table())
    return [(time_s, event) for time_s, message in timed for event in mapping.translate(message)]


def holds(audio, *keys):
    pitches = [pitch for pitch, _ in ears.peaks(audio)]
    return [any(abs(pitch - key) < 0.08 for pitch in pitches) for key in keys]


def test_each_finger_strikes_its_own_chord_and_lifts_alone(engine, model):
    timed = [(0, touch(model, "C2")), (0, finger(model, 1, "Dm3")), (1, Event(Kind.STRIKE, (0,), finger=1))]
    audio = play(engine, timed, 2.4)
    assert all(holds(audio[4800:40_000], *ears.CHORDS["C2"], *ears.CHORDS["Dm3"]))
    assert ears.chord(audio[-24_000:]) == "C2"


def test_in_a_drone_each_finger_morphs_only_its_own(engine, model):
    timed = [
        (0, touch(model, "C2")),
        (0, mode("drone")),
        (0, finger(model, 1, "Dm3")),
        (0.3, finger(model, 1, "F3")),
    ]
    audio = play(engine, timed, 1.5)
    assert holds(audio[-28_800:], 48, 52, 55, 65, 69, 62) == [True] * 5 + [False]
    assert len(engine.voices) == 2
    assert ears.click_db(audio) < -75
    engine.reset()
    assert np.abs(audio - play(engine, timed, 1.5, block_size=77)).max() < 1e-5


def test_an_mpe_note_has_its_own_bend(engine, model):
    keys = [(0, each) for each in (*ANNOUNCE_MPE, (0x91, 60, 100), (0x92, 60, 100))]
    up_a_tone = divmod(8192 + round(8192 * 2 / 48), 128)[::-1]
    bends = [(0.05, (0xE2, *up_a_tone)), (0.8, (0xE0, 0, 96))]
    audio = play(engine, [(0, mode("morph")), (0, touch(model, "C2")), *midi(model, *keys, *bends)], 1.5)
    assert all(holds(audio[4800:36_000], 48, 52, 55, 50, 54, 57))
    assert all(holds(audio[-30_000:], 49, 53, 56, 51, 55, 58))


def test_an_mpe_note_has_its_own_place_and_the_masters_pedal(engine, model):
    (x, y), (_, lower_y) = (model.pad.centre_of(model.pad.find_region(each)) for each in ("Em2", "Bdim2"))
    slide = (0xB2, 74, round(127 * (0.5 + lower_y - y)))
    keys = [(0, each) for each in (*ANNOUNCE_MPE, (0x91, 60, 100), (0x92, 60, 100), (0xB0, 64, 127))]
    later = [(0.05, slide), (0.3, (0x81, 60, 0)), (0.3, (0x82, 60, 0)), (0.3, (0xB2, 74, 64))]
    audio = play(engine, [(0, mode("morph")), (0, events.touch((x, y))), *midi(model, *keys, *later)], 1.2)
    assert all(holds(audio[-28_800:], *ears.CHORDS["Em2"], *ears.CHORDS["Bdim2"]))
    assert chords_out(engine)[-1][1] == [52, 55, 59, 62, 65]
    assert engine.performer.cursor.position[:2] == [x, y]


@pytest.mark.parametrize("name", ears.CHORDS)
def test_midi_out_holds_the_notes_that_sound(engine, model, name):
    audio = play(engine, [(0.01, touch(model, name))], 0.7)
    assert chords_out(engine) == [(480, ears.chord(audio[4800:]))]


def test_midi_out_follows_keys_morphs_and_the_pedal(engine, model):
    timed = [(0, touch(model, "C3")), (0, events.note(62, 0.5)), (0.1, touch(model, "Em3"))]
    timed += [(0.15, pedal(True)), (0.2, events.note(62, 0)), (0.3, pedal(False))]
    play(engine, timed, 0.4)
    assert list(engine.notes_out.messages) == [
        *((0, 0x90, key, 64) for key in (62, 66, 69)),
        (4800, 0x90, 73, 64),
        (4800, 0x80, 62, 0),
        *((14_400, 0x80, key, 0) for key in (73, 69, 66)),
    ]


def test_midi_out_leaves_no_note_on_after_stealing_or_a_panic(engine, model):
    keys = [(0.002 * key, events.note(key, 1)) for key in range(128)]
    play(engine, [*keys, (0.3, Event(Kind.PANIC))], 0.35)
    last = {key: status for _, status, key, _ in engine.notes_out.messages}
    assert len(last) > 100
    assert set(last.values()) == {0x80}
