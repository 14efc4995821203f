"""From a folder to a paper model, and that model in the commands."""

import dataclasses
import json

import click
import jax
import numpy as np
import pytest
import safetensors.numpy
import soundfile
from click.testing import CliRunner

from latentd import Instrument
from latentd.cli import listing, offline, training
from latentd.errors import UserError
from latentd.model.file import pack, read_model
from latentd.model.paper import codec
from latentd.model.paper.spectrogram import to_spectrogram
from latentd_train.checkpoint import Checkpoint
from latentd_train.paper.fit import Run, Setup, elbo_terms, first_weights, fit
from tests.support import ears
from tests.support.paper import chord_sound

NAMES = "C2", "G2", "F3"
SOUNDS = [chord_sound(name) for name in NAMES]
NARROW = Setup(dims=2, width=4)


def call(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module", autouse=True)
def _compile_quickly():
    """These networks run a few times, so optimising them would take longer than it saves."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("chords")
    for name, sound in zip(NAMES, SOUNDS, strict=True):
        soundfile.write(path / f"piano_{name}_f_0.wav", np.r_[np.zeros(999), sound], 16_000)
    return path


@pytest.fixture(scope="module")
def file(folder):
    path = folder / "narrow.safetensors"
    # Past the option parser, which wants 100 steps or more
    with click.Context(training.train) as context:
        context.invoke(training.train, folder=folder, output=path, arch="paper", width=4, steps=6)
    return path


def test_the_loss_is_half_the_summed_squared_error_and_training_lowers_it(file):
    def error(weights, sound):
        return elbo_terms(NARROW, weights, sound[None], jax.random.key(0)).reconstruction

    weights = first_weights(*NARROW, seed=0)
    before = np.mean([error(weights, sound) for sound in SOUNDS])
    assert read_model(file).card.training["reconstruction_nats"] < 0.95 * before
    weights["decoder"]["outlet"] = jax.tree.map(np.zeros_like, weights["decoder"]["outlet"])
    wanted = np.square(jax.jit(to_spectrogram)(SOUNDS[0])).sum() / 2
    assert error(weights, SOUNDS[0]) == pytest.approx(wanted, rel=1e-3)


def test_a_resumed_run_ends_as_an_unbroken_one_and_a_seed_counts(tmp_path):
    def weights(seed=0, resume=False, report=lambda *_: None):
        checkpoint = Checkpoint(tmp_path / "checkpoint", resume, seed)
        return np.concatenate(
            jax.tree.leaves(fit(SOUNDS, Run(NARROW, 1.0, 2, seed), report, checkpoint)), None
        )

    unbroken, steps = weights(), []
    np.testing.assert_array_equal(weights(resume=True, report=lambda done, _: steps.append(done)), unbroken)
    assert steps == [2]
    assert not np.array_equal(weights(seed=1), unbroken)


def test_a_run_that_diverges_stops():
    with pytest.raises(UserError, match="diverged by step 2"):
        fit(SOUNDS, Run(NARROW, np.inf, 5, 0), lambda *_: None, None)


@pytest.mark.parametrize("options", [("--width", 8), ("--arch", "paper", "--pitched")])
def test_options_of_the_other_arch_are_refused(folder, options):
    with pytest.raises(UserError, match="--arch"):
        call(training.train, folder, "-o", folder / "never", *options)


def test_it_works_in_the_offline_commands(file, folder, tmp_path):
    model, recording = read_model(file), folder / "piano_G2_f_0.wav"
    facts = json.loads(call(listing.info, file, "--json"))
    assert (facts["arch"], facts["width"], len(facts["regions"])) == ("paper", 4, 3)
    (found,) = json.loads(call(offline.encode, "--model", file, recording, "--json"))
    assert found["region"] == "G2"
    call(offline.reconstruct, "--model", file, recording, "-o", tmp_path)
    got, wanted = (
        soundfile.read(tmp_path / recording.name)[0],
        codec.decode(model.decoder, np.array(found["z"])),
    )
    assert ears.level_db(got[8000:56_000]) == pytest.approx(ears.level_db(wanted[8000:56_000]), abs=1.5)
    assert np.corrcoef(got[8000:56_000, 0], wanted[8000:56_000])[0, 1] > 0.9


def test_weights_that_overflow_give_no_nan(file):
    model = read_model(file)
    encoder, decoder = jax.tree.map(lambda array: np.full_like(array, 9e5), (model.encoder, model.decoder))
    assert np.isfinite(codec.decode(decoder, np.ones(2))).all()
    broken = Instrument(dataclasses.replace(model, encoder=encoder))
    assert np.isfinite(broken.encode(SOUNDS[0], 16_000).position).all()


@pytest.mark.parametrize(
    ("arrays", "card", "said"),
    [
        ({}, {"width": 8}, r"is float32\(.*\), not float32"),
        ({}, {"arch": "modal"}, "is missing"),
        ({}, {"pitched": True}, "cannot be pitched"),
        ({"stand_ins/sounds": np.full((3, 64_000), np.nan, np.float32)}, {}, "not finite"),
    ],
)
def test_a_damaged_file_is_refused(file, tmp_path, arrays, card, said):
    damaged = tmp_path / "damaged.safetensors"
    damaged.write_bytes(
        pack(safetensors.numpy.load_file(file) | arrays, read_model(file).card.model_dump() | card)
    )
    with pytest.raises(UserError, match=said):
        read_model(damaged)
