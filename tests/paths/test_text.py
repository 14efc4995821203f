import dataclasses
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentd import UserError
from latentd.model.library import load_model
from latentd.paths.path import Motion
from latentd.paths.shapes import SHAPES, default_path, path_by_name
from latentd.paths.text import format_path, parse_path, read_path
from tests.support.ears import CHORDS

CLEAN = "tempo 90\nAm3 2\nC3 1/3 glide\n0.3,0.7 1.5\nrest 1\nBdim2 1\n"


@pytest.fixture
def read(model, tmp_path):
    def read(content):
        (tmp_path / "a.path").write_bytes(content if isinstance(content, bytes) else content.encode())
        path = read_path(tmp_path / "a.path", model.pad)
        return format_path(path, model.pad, path.tempo)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.lower().strip(),
        CLEAN.replace(" ", "\t").replace("\n", "  \n\n"),
        CLEAN.replace(" ", "\u00a0"),
        "# mine\nTempo: 90 bpm\nA min 2 beats  # slow\nglide\nC 1/3\nstep\n(0.3, 0.7) 3/2\n-\nB°@2\n",
        "bpm=90\nAm, 2\nC major; 1 / 3 Glide\n.3,.7 1.50\nRest\nCb dim2\n",
    ],
)
def test_a_path_as_people_save_it_is_the_clean_one(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("C3\n\nB♭ 2", "line 3: this model has no region 'B♭'"),
        ("Am3 0", "line 1: a step lasts from 1/128"),
        ("Am3 -2", "line 1: a step lasts"),
        ("Am3 1,5", "line 1: 'Am3 1,5' is not one place and one length"),
        ("Am 2,5", "not one place and one length"),
        ("Am 2 1/2", "not one place and one length"),
        ("0.3 0.7 2", "line 1: .* is not one place and one length"),
        ("0.3,0.7,2", "line 1: a point has up to 2 numbers"),
        ("C3 1/0", "line 1"),
        ("tempo 900", "line 1: tempo must be a number from 20 to 300"),
        ("C3\ntempo 90", "line 2: a path has one tempo"),
        ("# nothing", "has no steps"),
        ("C3\n" * 20_000, "line 16385: a path has at most"),
        ("C" * 1000, "line 1: it is over the limit"),
        ("\n" * (3 << 20), "over the limit of 2048 kB"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_mistake_names_its_line_and_cause(read, text, said):
    with pytest.raises(UserError, match=said):
        read(text)


@given(st.text("ACG#b♭m0123/.,- \nrestglide", max_size=40))
def test_any_text_is_a_path_or_a_message(model, text):
    try:
        written = format_path(parse_path(text, model.pad, "", ""), model.pad, None)
    except UserError:
        return
    assert format_path(parse_path(written, model.pad, "", ""), model.pad, None) == written


@pytest.mark.parametrize(
    ("spellings", "region"),
    [
        (["Bb", "B♭", "bb", "A#", "A♯ maj", "B flat", "BbM"], "Bb@3"),
        (["Bbm", "bb min", "B♭-"], "Bbm@3"),
        (["G7", "g 7", "Gdom7@3"], "G7@3"),
        (["GM7", "Gmaj7", "GΔ"], "Gmaj7@3"),
        (["G7@4"], "G7@4"),
        (["KICK"], "kick"),
    ],
)
def test_chords_have_many_spellings(model, spellings, region):
    pad = dataclasses.replace(
        model.pad, regions=("G7@4", "Bb@3", "Bbm@3", "G7@3", "Gmaj7@3", "Gm7@3", "kick")
    )
    assert {pad.regions[pad.find_region(each)] for each in spellings} == {region}


def test_the_tour_by_thirds_visits_every_chord_by_its_shared_notes(model):
    path = default_path(model.pad)
    tour = [path[step].region for step in range(len(path))]
    assert set(tour) == set(CHORDS)
    for half in (tour[:8], tour[8:15]):
        assert all(CHORDS[low][1:] == CHORDS[high][:2] for low, high in itertools.pairwise(half))


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_stays_on_the_pad_and_visits_several_chords(model, name):
    path = path_by_name(name, model.pad)
    assert 0 <= path.places.min() < path.places.max() <= 1
    assert len({model.pad.locate(place, 1)[1] for place in path.places}) >= 7


def test_a_model_without_those_chords_tours_its_own_regions(model):
    pad = dataclasses.replace(model.pad, regions=tuple(f"sound {number}" for number in range(15)))
    assert len(default_path(pad)) == 15
    assert parse_path("sound 3\nsound 3 2", pad, "", "")[1][:2] == (2, Motion.STEP)


def test_an_octave_sets_the_register_axis_and_is_written_back():
    pad = load_model("harmony").pad
    path = parse_path("G7@2\nC4 2\nAm", pad, "a", "a")
    assert [path[step].place[2:] for step in range(3)] == [(0,), (1,), ()]
    assert format_path(path, pad, None) == "G7@2 1\nC@4 2\nAm 1\n"
