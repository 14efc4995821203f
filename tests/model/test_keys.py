"""The bundled `keys`, judged by code that is not latentd's. benchmarks/instruments.py does the full sweep."""

import numpy as np
import pytest

from latentd import Instrument, events
from latentd.instrument import Score
from tests.support import ears, notes
from tests.support.ears import RATE


@pytest.fixture(scope="module")
def keys():
    return Instrument.load("keys")


def test_it_has_its_timbres_and_its_credit(keys):
    assert {"piano", "marimba", "harp", "organ", "strings", "flute", "voice"} < set(keys.regions)
    assert (len(keys.regions), keys.model.card.licence) == (15, "MIT")
    assert "MuseScore" in keys.model.card.credit


def test_every_key_is_in_tune_and_as_loud_as_the_rest_anywhere_on_the_pad(keys):
    random, loudness = np.random.default_rng(1), []
    for key in range(28, 101):
        audio = keys.render(random.random(2), note=key, snap=key % 2, seconds=1)
        assert notes.cents_by_spectrum(audio[2400:], key) == pytest.approx(0, abs=5)
        loudness.append(notes.loudness_db(audio))
    assert np.ptp(loudness) < 7


@pytest.mark.parametrize(("name", "key"), [("organ", 30), ("strings", 47), ("flute", 84), ("voice", 62)])
def test_sustaining_timbres_hold_until_the_key_comes_up(keys, name, key):
    audio = keys.render(chord=name, note=key, hold_s=12, seconds=14)
    early, late, after = (ears.level_db(audio[second * RATE :][:RATE]) for second in (2, 11, 13))
    assert late == pytest.approx(early, abs=3)
    assert after < late - 40


def test_a_held_note_morphs_without_a_click(keys):
    flute, trumpet = (keys.model.pad.position_of(name) for name in ("flute", "trumpet"))
    moves = [(1 + step / 50, events.touch(at)) for step, at in enumerate(np.linspace(flute, trumpet, 50))]
    opening = [(0.0, event) for event in (*keys.opening(flute), events.note(64, 0.8))]
    audio = np.concatenate(list(keys.stream(Score([*opening, *moves], 3))))
    assert len(ears.peaks(audio[-RATE // 2 :])) > len(ears.peaks(audio[RATE // 2 : RATE])) + 2
    assert ears.click_db(audio[RATE // 2 :]) < -70


@pytest.mark.parametrize("timbre", ["piano", "marimba", "strings"])
def test_the_last_note_of_a_cluster_starts_on_a_neighbours_decode_and_ends_on_its_own(keys, timbre):
    def play(unheard_keys):
        struck = [*(events.note(key, 1e-3) for key in unheard_keys), events.note(64, 0.8)]
        score = Score([(0.0, event) for event in (*keys.opening(chord=timbre), *struck)], 0.6)
        return np.concatenate(list(keys.stream(score)))

    borrowed, own = play(range(55, 61)), play(range(30, 36))
    attack, later = slice(0, RATE // 50), slice(RATE // 10, None)
    assert np.abs(borrowed - own)[attack].max() > 0.02 * np.abs(own[attack]).max()
    assert ears.level_db(borrowed[attack]) == pytest.approx(ears.level_db(own[attack]), abs=4)
    assert ears.level_db(borrowed[later]) == pytest.approx(ears.level_db(own[later]), abs=0.3)
    assert notes.cents_by_spectrum(borrowed[2400:], 64) == pytest.approx(0, abs=5)
    assert ears.click_db(borrowed[RATE // 100 :]) < -70


def test_by_default_the_timbre_does_not_jump_at_a_border(keys):
    pad = keys.model.pad
    line = np.linspace(pad.position_of("flute"), pad.position_of("marimba"), 400)
    border = next(step for step, at in enumerate(line) if pad.locate(at, 1)[1] != pad.find_region("flute"))

    def jump_db(**settings):
        before, after = (keys.render(line[step], seconds=0.5, **settings) for step in (border - 1, border))
        return ears.level_db(after - before) - ears.level_db(before)

    assert jump_db() < -15
    assert jump_db(snap=1) > -6


def test_switching_the_harmoniser_on_makes_no_jump_in_level():
    harmony = Instrument.load("harmony")
    chord, four_voices = (harmony.render(chord="C", note=67, seconds=1, harmonize=on) for on in (0, 1))
    assert ears.level_db(four_voices) == pytest.approx(ears.level_db(chord), abs=3)
