"""From a SoundFont to a model that plays, through the real commands."""

import dataclasses
import json
import shlex
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import soundfile

from latentd import Instrument
from latentd.cli.main import main
from latentd_train import corpus, objective, recipes, sampler
from latentd_train.plan import Plan
from latentd_train.training import train_model
from tests.support import ears
from tests.support.rig import run

SOUNDFONT = "/usr/share/sounds/sf2/TimGM6mb.sf2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("chords")
    assert main(["dataset", "chords", "--takes", "1", "--soundfont", SOUNDFONT, "-o", str(path)]) == 0
    return path


def test_a_data_set_does_not_replace_a_source_file_unasked(tmp_path, capsys):
    (tmp_path / "source.json").write_text("{}")
    assert main(["dataset", "chords", "--takes", "1", "--soundfont", SOUNDFONT, "-o", str(tmp_path)]) == 2
    assert "source.json exists" in capsys.readouterr().err


def test_the_users_fluidsynth_settings_do_not_reach_a_data_set(tmp_path, monkeypatch):
    recipe = recipes.Recipe(recipes.keys(None, 0).clips[:1], corpus.Source())
    monkeypatch.setenv("HOME", str(tmp_path))
    sampler.render_dataset(recipe, Path(SOUNDFONT), tmp_path / "plain")
    (tmp_path / ".fluidsynth").write_text("set synth.gain 0.1\n")
    sampler.render_dataset(recipe, Path(SOUNDFONT), tmp_path / "set")
    first, second = (soundfile.read(path)[0] for path in tmp_path.glob("*/*.flac"))
    np.testing.assert_array_equal(first, second)


def test_the_data_set_follows_the_recipe(folder):
    assert len(list(folder.glob("*.wav"))) == 45
    for name, keys in ears.CHORDS.items():
        takes = [soundfile.read(folder / f"piano_{name}_{dynamic}_0.wav")[0] for dynamic in "pmf"]
        assert takes[0].shape == (192_000, 2)
        assert np.all(np.diff([ears.level_db(take) for take in takes]) > 0)
        assert tuple(round(pitch) for pitch in ears.notes(ears.after_onset(takes[1]))[:3]) == keys


def test_a_trained_model_plays_its_chords(folder, tmp_path, capsys):
    data, path = shutil.copytree(folder, tmp_path / "my sounds"), tmp_path / "my model.safetensors"
    (data / "broken.wav").write_text("not audio")
    (data / "._piano_C2_f_0.wav").write_text("not a recording")
    result = run("train", data, "-o", path, "--steps", 1500)
    assert shlex.split(result.stdout.splitlines()[-1]) == ["latentd", "--model", str(path)]
    assert [("broken.wav" in line) for line in result.stderr.splitlines() if "skipped" in line] == [True]

    assert main(["eval", "--model", str(path), str(folder), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["clips"], figures["regions"], figures["right_region"]) == (45, 15, 1)
    assert figures["mel_error_db"] < 3.5
    assert figures["median_level_error_db"] < 1
    instrument = Instrument.load(path)
    assert "TimGM6mb" in instrument.model.card.credit
    for name, keys in ears.CHORDS.items():
        assert (
            tuple(round(pitch) for pitch in ears.notes(ears.after_onset(instrument.render(chord=name)))[:3])
            == keys
        )


def test_labels_only_name_regions_and_beta_weighs_the_kl_term(folder, tmp_path):
    (tmp_path / "named").mkdir()
    (tmp_path / "plain").mkdir()
    for index, path in enumerate(sorted(folder.glob("*.wav"))[:3]):
        shutil.copy(path, tmp_path / "named")
        shutil.copy(path, tmp_path / "plain" / f"{index}.WAV")
    plan = Plan(dims=5, steps=300, seed=5)
    named, plain = (train_model(tmp_path / name, plan, print) for name in ("named", "plain"))
    jax.tree.map(
        np.testing.assert_array_equal, (named.decoder, named.pad.points), (plain.decoder, plain.pad.points)
    )
    assert named.card.regions == ("Am2",)
    assert plain.card.regions[0] == "sound1"
    assert Instrument(plain).render((0.5, 0.5, 0.9), seconds=0.5).any()
    tight = train_model(tmp_path / "plain", dataclasses.replace(plan, beta=1000), print)
    assert tight.card.training["kl_nats"] < plain.card.training["kl_nats"] - 1


def test_the_kl_term_is_that_of_two_gaussians():
    mean, std = 0.7, 0.3
    z = np.random.default_rng(0).normal(mean, std, 1_000_000)
    sampled = np.mean(z**2 / 2 - ((z - mean) / std) ** 2 / 2 - np.log(std))
    assert objective.kl_from_prior(np.array([mean]), np.log([std])) == pytest.approx(sampled, abs=0.005)


def test_the_held_out_clips_are_one_take_of_every_sound(tmp_path):
    paths = [
        tmp_path / f"piano_{chord}_{level}_{take}.wav"
        for chord in ears.CHORDS
        for level in "fp"
        for take in range(10)
    ]
    held = corpus.hold_out([*paths, tmp_path / "piano_Rare_f_0.wav", tmp_path / "kick.wav"], 0.1, seed=0)
    assert len({path.stem[:-2] for path in held}) == len(held) == 30
    assert held != corpus.hold_out(paths, 0.1, seed=1)


def test_sounds_without_a_twin_are_held_out_only_when_that_is_asked_for():
    paths = [Path(f"drum {number}.wav") for number in range(120)]
    assert [len(corpus.hold_out(paths, share, seed=0)) for share in (Plan().held_out, 0.1)] == [0, 12]
