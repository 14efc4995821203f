import gc
import subprocess
import sys

import numpy as np
import pytest

from latentd.chorale.choir.form import Form
from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.live.composer import Composer
from latentd.chorale.music.frames import RANGES
from latentd.chorale.music.keys import Key
from tests.chorale import tunes

ODE = [note for note, _ in tunes.ODE]
C_MAJOR = {0, 2, 4, 5, 7, 9, 11}


def play(accompanist, melody, clocked=False):
    return np.array(
        [
            (note, *accompanist.harmonise(note, 4 * beat % 16 if clocked else None))
            for beat, note in enumerate(melody)
        ]
    )


@pytest.mark.parametrize("clocked", [False, True])
@pytest.mark.parametrize("octave", [-1, 0, 2])
def test_a_tune_gets_whole_chords_of_its_key_under_it(network, octave, clocked):
    chords = play(Accompanist(network, Key()), [note + 12 * octave for note in ODE], clocked)
    assert (np.diff(chords) <= 0).all()
    assert not tunes.parallels(chords)
    assert np.isin(chords % 12, list(C_MAJOR)).mean() > 0.9
    assert np.mean([len(set(chord % 12)) >= 3 for chord in chords]) > 0.8
    assert set(chords[0] % 12) <= {0, 4, 7, 9, 11}


def test_wild_playing_brings_no_parallels_and_no_crossing(network):
    random = np.random.default_rng(0)
    accompanist = Accompanist(network)
    melody = np.concatenate([random.integers(40, 110, 200), random.integers(58, 84, 200)]).tolist()
    chords = [(note, *accompanist.harmonise(note, int(random.integers(16)))) for note in melody]
    assert (np.diff(chords) <= 0).all()
    assert not tunes.parallels(chords)
    assert all(voice <= note for note in (0, 127, 1, 126) for voice in accompanist.harmonise(note))


def test_the_key_follows_the_playing_until_it_is_set(network):
    accompanist = Accompanist(network)
    play(accompanist, ODE)
    assert accompanist.heard_key == Key()
    play(accompanist, [note + 4 for note in ODE])
    assert accompanist.heard_key == Key.parse("E")
    accompanist.key = Key.parse("Am")
    accompanist.pause()
    assert set(play(accompanist, [69])[0] % 12) == {9, 0, 4}


def test_a_few_notes_tell_the_key_of_each_new_tune(network):
    accompanist = Accompanist(network)
    play(accompanist, [62, 67, 67, 69, 71, 67, 71, 69, 62, 67, 67, 69, 71, 67])  # Yankee Doodle
    assert accompanist.heard_key == Key.parse("G")
    accompanist.pause()
    play(accompanist, [69, 69, 76, 76, 74, 72, 71, 69, 67, 69])  # God Rest You Merry
    assert accompanist.heard_key == Key.parse("Am")


def test_idling_and_a_note_that_is_taken_back_change_nothing(network):
    accompanist = Accompanist(network)
    for note, *voices in play(Accompanist(network), ODE).tolist():
        accompanist.harmonise(note - 17)
        accompanist.idle()
        accompanist.take_back()
        assert accompanist.harmonise(note) == voices


@pytest.mark.parametrize("temperature", [0.1, 0.8, 2.0])
def test_the_composer_keeps_the_rules_and_keeps_moving(network, temperature):
    composer = Composer(network, seed=3)
    pitches, struck = map(np.array, zip(*(composer.step(temperature) for _ in range(16 * 60)), strict=True))
    assert ((RANGES[:, 0] <= pitches) & (pitches <= RANGES[:, 1])).all()
    assert not tunes.parallels(pitches)
    assert struck[0].all()
    assert (struck[1:] >= (np.diff(pitches, axis=0) != 0)).all()
    assert struck.reshape(60, -1).any(axis=1).all()
    assert len(np.unique(pitches.reshape(60, -1), axis=0)) > 20


def test_the_composer_repeats_itself_only_for_the_same_seed(network):
    def two_pieces(seed, idles):
        composer = Composer(network, seed)
        return [(composer.step(0.8), idles and composer.idle())[0] for _ in range(16 * 14)]

    first = two_pieces(1, False)
    assert {pitch % 12 for pitch in first[0].pitches} <= {0, 4, 7}
    assert two_pieces(1, True) == first != two_pieces(2, False)


def test_an_idle_composer_plans_nothing_again(network, monkeypatch):
    composer = Composer(network)
    composer.step(0.8)
    monkeypatch.setattr(Form, "demand", lambda *_: pytest.fail("It runs in every block."))
    composer.idle()


def test_playing_leaves_nothing_for_the_garbage_collector(network):
    """The audio process runs without one."""
    accompanist, composer = Accompanist(network), Composer(network)
    gc.collect()
    gc.disable()
    try:
        for step in range(200):
            accompanist.harmonise(40 + step % 60, step % 16)
            composer.step(0.8)
        accompanist.pause()
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_playing_loads_nothing_heavy():
    code = "import sys, latentd.chorale.live.accompanist, latentd.chorale.live.composer; print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"jax", "music21", "mido", "latentd_train"} & set(said.split())
