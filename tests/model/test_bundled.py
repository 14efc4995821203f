"""The bundled model, judged by an FFT that shares no code with it."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tests.support import ears

GRID = [(x, y) for x in np.linspace(0, 1, 32) for y in np.linspace(0, 1, 32)]


def short_note(instrument, **place):
    return instrument.render(**place, seconds=0.7)[4800:]


def test_it_has_the_papers_chords_and_credits_its_piano(model):
    assert set(model.card.regions) == set(ears.CHORDS)
    assert (model.card.dims, model.card.sample_rate, model.card.licence) == (2, 48_000, "MIT")
    assert "MuseScore" in model.card.credit


@pytest.mark.parametrize("name", ears.CHORDS)
def test_each_chord_holds_its_notes_within_five_cents(instrument, name):
    audio = instrument.render(chord=name)[4800:72_000]
    assert ears.notes(audio) == pytest.approx(ears.CHORDS[name], abs=0.05)


def test_the_pad_is_clean_everywhere_and_fairly_shared(instrument):
    sounds = [short_note(instrument, at=point) for point in GRID]
    heard = Counter(map(ears.chord, sounds))
    assert heard[None] <= 0.1 * len(GRID)
    assert min(heard[name] for name in ears.CHORDS) >= 0.03 * len(GRID)
    assert min(map(ears.level_db, sounds)) > -45


def test_without_snap_the_borders_are_new_blends_of_their_neighbours(instrument, model):
    borders = [
        (a, b)
        for a, b in pairwise(GRID)
        if a[0] == b[0] and model.pad.locate(a, 1)[1] != model.pad.locate(b, 1)[1]
    ]
    blends = 0
    for a, b in borders:
        audio = short_note(instrument, at=np.mean([a, b], axis=0), snap=0)
        assert ears.level_db(audio) > -45
        pitches = [pitch for pitch, _ in ears.peaks(audio)]
        wanted = {
            key for side in (a, b) for key in ears.CHORDS[instrument.regions[model.pad.locate(side, 1)[1]]]
        }
        blends += all(np.abs(np.subtract(pitches, key)).min() < 0.1 for key in wanted)
    assert len(borders) > 50
    assert blends >= 0.7 * len(borders)


@pytest.mark.parametrize("z", [(0, 0), (4, 4), (-8, 8), (1e30, -1e30)])
def test_raw_points_far_from_any_chord_still_sound(instrument, z):
    audio = short_note(instrument, z=z)
    assert -55 < ears.level_db(audio) < -6


def test_a_held_chord_decays_like_a_piano_and_is_stereo(instrument):
    audio = instrument.render(chord="C3", hold_s=12, seconds=12)
    levels = [ears.level_db(audio[second * ears.RATE :][: ears.RATE]) for second in (0, 2, 5, 11)]
    assert np.all(np.diff(levels) < -2)
    assert levels[2] > levels[0] - 50
    assert 0.5 < np.corrcoef(audio.T)[0, 1] < 0.995
