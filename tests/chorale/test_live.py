import gc
import subprocess
import sys

import numpy as np
import pytest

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
def test_a_tune_gets_whole_chords_of_its_key_under_it(weights, octave, clocked):
    chords = play(Accompanist(weights, Key()), [note + 12 * octave for note in ODE], clocked)
    assert (np.diff(chords) <= 0).all()
    assert not tunes.parallels(chords)
    assert np.isin(chords % 12, list(C_MAJOR)).mean() > 0.9
    assert np.mean([len(set(chord % 12)) >= 3 for chord in chords]) > 0.8
    assert set(chords[0] % 12) <= {0, 4, 7, 9, 11}


def test_wild_playing_brings_no_parallels_and_no_crossing(weights):
    random = np.random.default_rng(0)
    accompanist = Accompanist(weights)
    melody = np.concatenate([random.integers(40, 110, 200), random.integers(58, 84, 200)]).tolist()
    chords = [(note, *accompanist.harmonise(note, int(random.integers(16)))) for note in melody]
    assert (np.diff(chords) <= 0).all()
    assert not tunes.parallels(chords)
    assert all(0 <= voice <= note for note in (0, 127, 1, 126) for voice in accompanist.harmonise(note))


def test_the_key_follows_the_playing_until_it_is_set(weights):
    accompanist = Accompanist(weights)
    play(accompanist, ODE)
    assert accompanist.heard_key == Key()
    play(accompanist, [note + 4 for note in ODE])
    assert accompanist.heard_key == Key.parse("E")
    accompanist.key = Key.parse("Am")
    accompanist.reset()
    assert set(play(accompanist, [69])[0] % 12) == {9, 0, 4}


def test_idle_changes_nothing_and_reset_starts_afresh(weights):
    accompanist = Accompanist(weights)
    plain = play(accompanist, ODE)
    accompanist.reset()
    for note, *voices in plain.tolist():
        accompanist.idle()
        assert list(accompanist.harmonise(note)) == voices


@pytest.mark.parametrize("temperature", [0.1, 0.8, 2.0])
def test_the_composer_keeps_the_rules_and_keeps_moving(weights, temperature):
    composer = Composer(weights, seed=3)
    pitches, struck = map(np.array, zip(*(composer.step(temperature) for _ in range(16 * 60)), strict=True))
    assert ((RANGES[:, 0] <= pitches) & (pitches <= RANGES[:, 1])).all()
    assert not tunes.parallels(pitches)
    assert struck[0].all()
    assert (struck[1:] >= (np.diff(pitches, axis=0) != 0)).all()
    assert struck.reshape(60, -1).any(axis=1).all()
    assert len(np.unique(pitches.reshape(60, -1), axis=0)) > 20


def test_the_composer_repeats_itself_only_for_the_same_seed(weights):
    def two_pieces(seed, idles):
        composer.reset(seed)
        return [(composer.step(), idles and composer.idle())[0] for _ in range(16 * 14)]

    composer = Composer(weights, home=Key.parse("Dm"))
    first = two_pieces(1, False)
    assert {pitch % 12 for pitch in first[0].pitches} <= {2, 5, 9}
    assert two_pieces(1, True) == first != two_pieces(2, False)


def test_playing_leaves_nothing_for_the_garbage_collector(weights):
    """The audio process runs without one."""
    accompanist, composer = Accompanist(weights), Composer(weights)
    gc.collect()
    gc.disable()
    try:
        for step in range(200):
            accompanist.harmonise(40 + step % 60, step % 16)
            composer.step()
        accompanist.reset()
        composer.reset()
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_playing_loads_nothing_heavy():
    code = "import sys, latentd.chorale.live.accompanist, latentd.chorale.live.composer; print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"jax", "music21", "mido", "latentd_train"} & set(said.split())
