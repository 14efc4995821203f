"""The voice that plays buffers, through the one engine. Known chords take the place of the decoder."""

import numpy as np
import pytest

from latentd import events
from latentd.events import Event, Kind, note
from latentd.parameters import GLIDE, SNAP
from latentd.synthesis.buffers import (
    MAX_RECENT,
    DecodedAtOnce,
    DecodedMeanwhile,
    make_buffer,
    make_stand_ins,
)
from tests.support import ears
from tests.support.paper import TIMES_S, chord_sound, untrained_model
from tests.support.playing import mode, play, touch


@pytest.fixture(scope="module")
def paper(model):
    return untrained_model(model)


@pytest.fixture(scope="module")
def chords(paper):
    return DecodedAtOnce(lambda z: chord_sound(paper.pad.regions[paper.pad.place(z[:2])[1]]))


@pytest.fixture
def playing(engine, model, paper, chords):
    engine.change_model(paper, chords)
    engine.reset()
    yield engine
    engine.change_model(model, engine.prepare(model))


def levels_db(audio, window=4800):
    return np.array([ears.level_db(audio[at : at + window]) for at in range(0, len(audio) - window, 240)])


@pytest.mark.parametrize("key", [36, 60, 67, 84, 100])
def test_a_key_transposes_the_buffer_in_tune(playing, paper, key):
    audio = play(playing, [(0, touch(paper, "G2")), (0, note(key, 0.8))], 0.8 if key < 80 else 0.35)
    assert ears.notes(audio) == pytest.approx(np.array(ears.CHORDS["G2"]) + key - 60, abs=0.02)


def test_a_high_note_does_not_alias(playing, paper):
    sound = 0.1 * np.sin(2 * np.pi * np.c_[[500, 5000]] * TIMES_S).sum(axis=0)
    playing.change_model(paper, DecodedAtOnce(lambda _: sound))
    audio = play(playing, [(0, note(96, 0.8))], 0.4)[2400:]
    assert [round(ears.hz_of(pitch)) for pitch, _ in ears.peaks(audio, range_db=56)] == [4000]


@pytest.mark.parametrize("frame", [0, 77, 1000])
def test_a_note_starts_and_is_released_on_its_own_frames_and_then_ends(playing, frame):
    held = play(playing, [(frame / 48_000, note(60, 0.8))], 0.2, 128)
    playing.reset()
    released = play(playing, [(frame / 48_000, note(60, 0.8)), ((frame + 3001) / 48_000, note(60, 0))], 1)
    assert ears.onset(held, 0) == frame
    assert ears.onset(held - released[:9600], 0) == frame + 3001
    assert ears.level_db(released[24_000:]) < ears.level_db(held) - 50
    assert playing.voices.silent


def test_a_held_note_ends_with_its_buffer_and_a_panic_within_5_ms(playing):
    audio = play(playing, [(0, note(84, 0.8))], 1.5)
    assert playing.voices.silent
    assert ears.click_db(audio[480:]) < -90
    audio = play(playing, [(0, note(60, 0.8)), (0.1, Event(Kind.PANIC))], 0.2)
    assert audio[4800:4900].any()
    assert not audio[5040:].any()
    assert ears.click_db(audio[480:]) < -90


def test_a_drone_holds_its_chord_and_its_level_past_the_end_of_the_buffer(playing, paper):
    audio = play(playing, [(0, touch(paper, "Em3")), (0, mode("drone"))], 7)
    assert ears.notes(audio[-48_000:]) == pytest.approx(ears.CHORDS["Em3"], abs=0.02)
    assert np.ptp(levels_db(audio[12_000:])) < 1
    assert ears.click_db(audio[480:]) < -90


def test_a_morph_is_a_crossfade_that_keeps_the_level(playing, paper):
    start = [mode("drone"), events.setting(GLIDE, 0), touch(paper, "C2")]
    audio = play(playing, [*((0, each) for each in start), (1, touch(paper, "Bdim3"))], 2)
    assert (ears.chord(audio[19_200:48_000]), ears.chord(audio[57_600:])) == ("C2", "Bdim3")
    assert np.ptp(levels_db(audio[19_200:])) < 1
    assert ears.click_db(audio[480:]) < -90


def performance(paper):
    random = np.random.default_rng(2)
    makers = [
        lambda: note(int(random.integers(58, 64)), random.uniform(0.2, 0.5)),
        lambda: note(int(random.integers(58, 64)), 0),
        lambda: touch(paper, random.choice(paper.pad.regions)),
        lambda: Event(Kind.BEND, (random.uniform(-2, 30),)),
        lambda: mode(random.choice(["drone", "drone", "strike"])),
    ]
    return [(time_s, random.choice(makers)()) for time_s in np.sort(random.uniform(0, 1.5, 40))]


@pytest.mark.parametrize("block_size", [50, 441])
def test_the_sound_does_not_depend_on_the_block_size(playing, paper, block_size):
    wanted = play(playing, performance(paper), 1.6)
    playing.reset()
    assert ears.level_db(wanted) > -40
    assert np.abs(play(playing, performance(paper), 1.6, block_size) - wanted).max() < 1e-5


def test_live_a_strike_sounds_at_once_from_the_nearest_buffer_and_then_takes_its_own(playing, paper):
    buffers = DecodedMeanwhile(make_stand_ins(paper))
    playing.change_model(paper, buffers)
    z = paper.stand_ins["latents"][paper.pad.find_region("F2")] + 0.01
    first = play(playing, [(0, mode("morph")), (0, Event(Kind.LATENT, tuple(z))), (0, note(60, 0.8))], 0.7)
    wish = buffers.next_wish(0)
    assert wish[:2] == pytest.approx(z)
    buffers.add(make_buffer(wish, chord_sound("C4")))
    then = play(playing, [], 0.7)
    assert (ears.onset(first, 0), ears.chord(first), ears.chord(then[4800:])) == (0, "F2", "C4")
    assert ears.click_db(np.r_[first, then][480:]) < -90
    assert buffers.next_wish(0) is None


def test_only_recent_buffers_are_kept_beside_the_stand_ins():
    first, *later = (make_buffer(np.array([x, 0.0]), np.zeros(64_000)) for x in range(MAX_RECENT + 2))
    buffers = DecodedMeanwhile([first])
    for each in later:
        buffers.add(each)
    assert all(buffers.fetch(each.z) == (each, True) for each in (first, *later[1:]))
    assert not buffers.fetch(later[0].z)[1]


def test_a_drone_crosses_between_the_two_kinds_without_a_click_or_a_gap(playing, model, paper, chords):
    pieces = [play(playing, [(0, mode("drone")), (0, touch(model, "G2"))], 0.8, 128)]
    for each, seconds in ((model, 0.8), (paper, 0.8), (model, 0.02), (paper, 0.01), (model, 0.8)):
        playing.change_model(each, playing.prepare(each, chords if each is paper else None))
        pieces.append(play(playing, [], seconds, 128))
        if seconds > 0.5:
            assert ears.chord(pieces[-1][9600:]) == "G2"
            assert np.array_equal(*pieces[-1][9600:].T) == (each is paper)  # Only modal voices are stereo.
    audio = np.concatenate(pieces)
    assert ears.click_db(audio[480:]) < -75
    assert levels_db(audio, window=960).min() > min(ears.level_db(each[-9600:]) for each in pieces) - 6


def test_notes_ring_on_through_a_change_and_modal_ones_are_then_as_they_were(playing, model, paper):
    def modal_phrase():
        return play(playing, [(0, touch(model, "F3")), (0.1, touch(model, "C2"))], 0.3)

    held = [(0, events.setting(SNAP, 1)), (0, touch(paper, "Am2")), (0, note(60, 0.8))]
    wanted = play(playing, held, 0.4)
    playing.reset()
    first = play(playing, held, 0.2)
    playing.change_model(model, playing.prepare(model))
    np.testing.assert_allclose(np.r_[first, play(playing, [], 0.2)], wanted, atol=1e-6)
    playing.reset()
    soon = modal_phrase()
    play(playing, [], 3)
    playing.reset()
    np.testing.assert_array_equal(modal_phrase(), soon)
    assert ears.level_db(soon) > -35
