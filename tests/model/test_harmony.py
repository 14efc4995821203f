"""The bundled `harmony`, judged by code that is not latentd's. The full sweep is a benchmark."""

import itertools

import numpy as np
import pytest

from latentd import Instrument, UserError
from latentd.model.pad_picture import region_grid
from tests.support import ears, notes
from tests.support.ears import RATE


@pytest.fixture(scope="module")
def harmony():
    return Instrument.load("harmony")


def classes(keys):
    return frozenset(key % 12 for key in keys)


def play(harmony, name, *axes, seconds=0.6):
    return harmony.render((*harmony.model.pad.position_of(name), *axes), seconds=seconds)


def test_it_has_every_root_in_eight_qualities_with_related_chords_side_by_side(harmony):
    assert len({tuple(notes.keys_of(name)) for name in harmony.regions}) == 12 * len(notes.QUALITIES)
    assert harmony.model.card.axes == ("register", "dynamics", "articulation")
    for column in region_grid(harmony.model.pad, 24).T:
        chords = [classes(notes.keys_of(harmony.regions[region])) for region in column]
        assert all(len(upper & lower) >= 2 for upper, lower in itertools.pairwise(chords))


def test_chords_keep_their_notes_wherever_the_three_axes_are(harmony):
    random = np.random.default_rng(0)
    heard = {name: notes.keys_heard(play(harmony, name, *random.random(3))[960:]) for name in harmony.regions}
    wrong = [name for name, keys in heard.items() if classes(keys) != classes(notes.keys_of(name))]
    assert len(wrong) <= 0.02 * len(heard), wrong


@pytest.mark.parametrize("octave", [2, 3, 4])
def test_a_name_with_an_octave_turns_the_register(harmony, octave):
    pad, keys = harmony.model.pad, notes.keys_of("G7", octave)
    assert notes.keys_heard(harmony.render(chord=f"G7@{octave}", seconds=0.6)[960:]) == keys
    assert list(pad.keys_at(pad.find_region("G7"), pad.position_of(f"G7@{octave}"))) == keys


def test_an_octave_that_it_lacks_is_refused(harmony):
    with pytest.raises(UserError, match="its octaves are @2, @3, @4"):
        harmony.render(chord="G7@5")


def test_dynamics_rise_and_articulation_goes_from_short_to_swelling(harmony):
    levels = [ears.level_db(play(harmony, "Dm", 0.5, force)) for force in np.linspace(0, 1, 5)]
    assert np.all(np.diff(levels) > 1.5)
    short, held, swell = (play(harmony, "Dm7", 0.5, 0.7, manner, seconds=1) for manner in (0, 0.5, 1))
    assert ears.level_db(short[-RATE // 4 :]) < ears.level_db(held[-RATE // 4 :]) - 20
    assert ears.level_db(swell[: RATE // 20]) < ears.level_db(swell[RATE // 4 :][: RATE // 20]) - 8


def test_a_rendered_chord_is_encoded_to_where_it_was_played(harmony):
    position, region, _ = harmony.encode(play(harmony, "Ebmaj7", 0, 1, 0.5, seconds=4), RATE)
    assert region == "Ebmaj7"
    assert position[2] < 0.25 < 0.6 < position[3]
