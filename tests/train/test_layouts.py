"""Where sounds are put and what they are called, apart from training."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from latentd import UserError
from latentd.model import shape
from latentd.model.library import load_model
from latentd.synthesis.listener import spectrograms_db
from latentd_train import axes, corpus, layout, pins, recipes, regions
from latentd_train.analysis import analyse
from latentd_train.release_axis import ReleaseAxis
from latentd_train.slots import choose_slots, make_examples


def test_names_in_the_source_file_place_each_clip_of_harmony():
    recipe = recipes.harmony(None, 0)
    assert len({clip.file_name for clip in recipe.clips}) == 12 * 8 * 3 * 4 * 3
    pinned = pins.pin_by_name(recipe.source, [Path(clip.file_name) for clip in recipe.clips])
    pad = pins.pad_by_name(recipe.source, pinned, np.zeros(len(recipe.clips)))
    number = [clip.file_name for clip in recipe.clips].index("F#m7@4_pp_held_0.flac")
    assert [note.key for note in recipe.clips[number].notes] == [78, 81, 85, 88]
    z, _ = pad.locate((*pad.position_of("F#m7@4"), 0, 0.5), snap=1)
    assert z == pytest.approx(pinned.latents[number], abs=1e-6)


@pytest.mark.parametrize(
    ("source", "names", "complaint"),
    [
        ({"pad": [["kick", "snare"]]}, ["kick_1", "tom_1"], "tom_1.wav names no region"),
        ({"pad": [["kick", "snare"]]}, ["kick_1", "kick_2"], "puts snare on the pad, but no sound"),
        ({"pad": [["kick"]], "axes": {"force": ["soft", "hard"]}}, ["kick_1"], "names no force"),
        ({"pad": [["kick"]], "axes": {"force": ["soft"]}}, [], "axes: force: List should have at least 2"),
        ({"axes": {"force": ["soft", "hard"]}}, [], 'no "pad"'),
        ({"license": "CC0"}, [], "license: Extra inputs"),
    ],
)
def test_a_source_file_that_does_not_fit_its_sounds_is_explained(tmp_path, source, names, complaint):
    (tmp_path / "source.json").write_text(json.dumps(source))
    with pytest.raises(UserError, match=complaint):
        pins.pin_by_name(corpus.read_source(tmp_path), [Path(f"{name}.wav") for name in names])


def test_groups_of_unnamed_clips_take_the_word_that_their_files_share():
    stems = ["Pack Kick01", "Pack KICK02", "Pack hat_a", "Pack hat_b", "Pack 1"]
    points, words = (
        np.array([[0], [0], [5], [5], [9]]),
        [corpus.words_of(Path(f"{stem}.wav")) for stem in stems],
    )
    assert regions.name_the_rest(points, [None] * 5, words, 0) == ["kick", "kick", "hat", "hat", "sound1"]


def test_each_sound_of_a_small_kit_has_a_region():
    names = ["kick", "snare", "hat", "tom", "crash", "clap", "cowbell"]
    paths = [Path("kit", f"{name.title()}.wav") for name in names]
    assert regions.name_clips(np.random.default_rng(0).random((7, 2)), paths, 0) == names


def test_two_clips_are_laid_out_apart():
    clips = [analyse(np.sin(turn * np.arange(4000)), 8000) for turn in (0.2, 0.5)]
    first, second = layout.first_layout(make_examples(clips, choose_slots(clips)), 2, 0, None)
    assert np.linalg.norm(first - second) > 1


def test_thousands_of_unnamed_clips_make_32_regions():
    points = np.random.default_rng(0).random((2000, 2))
    assert len(set(regions.name_the_rest(points, [None] * 2000, [[]] * 2000, 0))) == 32


def test_ordering_the_axes_keeps_the_sounds_and_puts_the_largest_change_first():
    harmony = load_model("harmony")
    # Its register now lies along the last axis, and the other two hardly move.
    latents = harmony.pad.latents + np.random.default_rng(0).normal(size=(96, 5)) * [0, 0, 1, 0.05, 0.2]
    before = dataclasses.replace(
        harmony, pad=dataclasses.replace(harmony.pad, latents=latents.astype(np.float32))
    )
    before = axes._with_basis(before, np.eye(3)[:, ::-1])
    after = axes.with_ordered_axes(before)
    first, second = (
        np.maximum(spectrograms_db(each, each.pad.latents[:48]), -80) for each in (before, after)
    )
    assert np.abs(first - second).mean() < 0.01
    assert abs(np.corrcoef(after.pad.latents[:, 2], latents[:, 2])[0, 1]) > 0.95
    assert abs(np.corrcoef(after.pad.latents[:, 4], latents[:, 3])[0, 1]) > 0.8


def test_the_release_axis_moves_the_hold_and_slows_only_the_release():
    axis, own = ReleaseAxis(4, np.log(3.0)), np.log([3.1, 3.1])
    z = np.zeros((2, 16), np.float32)
    z[:, 4] = axis.place_of(own) + np.array([0, 2])
    assert np.exp(axis.log_hold_at(z, own)) == pytest.approx([3.1, 3.36], abs=0.01)
    wanted = 1 / axis.at_usual_speed(z, np.ones((2, shape.N_ROWS, 1), np.float32))
    assert (wanted[:, shape.HELD_ROWS] == 1).all()
    assert (wanted[1, shape.RELEASE_ROWS] < 0.6 * wanted[0, shape.RELEASE_ROWS]).all()
