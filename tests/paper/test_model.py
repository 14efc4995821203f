"""The paper's features and networks."""

import flax.linen as nn
import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from latentd.model.paper.networks import Decoder, Encoder, Enlargement
from latentd.model.paper.shape import FULL_WIDTH, weight_shapes
from latentd.model.paper.spectrogram import to_sound, to_spectrogram
from latentd_train.paper.fit import EPOCHS, Setup
from tests.support import ears
from tests.support.paper import TIMES_S, chord_sound


def traced_shapes(dims, width):
    picture, z = np.zeros((1, 128, 1024, 2), np.float32), np.zeros((1, dims), np.float32)
    drawn, decoder = jax.eval_shape(Decoder(width).init_with_output, jax.random.key(0), z)
    encoder = jax.eval_shape(Encoder(dims, width).init, jax.random.key(0), picture)
    assert drawn.shape == picture.shape
    weights = flatten_dict({"encoder": encoder["params"], "decoder": decoder["params"]}, sep="/")
    return {name: array.shape for name, array in weights.items()}


def test_the_full_width_has_the_papers_parameters_and_defaults():
    shapes = traced_shapes(2, FULL_WIDTH)
    counts = [sum(np.prod(size) for name, size in shapes.items() if name[0] == part) for part in "ed"]
    assert counts == [4_729_380, 12_331_394]
    assert shapes == weight_shapes(2, FULL_WIDTH)
    setup = Setup(2, FULL_WIDTH)
    assert (EPOCHS, setup.batch, setup.learning_rates) == (500, 5, {"encoder": 3e-5, "decoder": 3e-5})


def test_a_file_is_checked_against_the_shapes_of_the_networks():
    assert traced_shapes(5, 6) == weight_shapes(5, 6)


def test_an_enlargement_is_upsampling_and_a_transposed_convolution():
    random = np.random.default_rng(0)
    small = random.normal(size=(2, 3, 12, 4)).astype(np.float32)
    weights = {"params": {"kernel": random.normal(size=(2, 16, 4, 5)), "bias": random.normal(size=5)}}
    wanted = nn.ConvTranspose(5, (2, 16)).apply(weights, small.repeat(2, axis=1).repeat(2, axis=2))
    np.testing.assert_allclose(jax.jit(Enlargement(5).apply)(weights, small), wanted, atol=1e-4)


def test_the_features_of_a_sine():
    hz = 2003.0
    power, turns = np.moveaxis(jax.jit(to_spectrogram)(0.5 * np.sin(2 * np.pi * hz * TIMES_S)), 2, 0)
    assert power.shape == (128, 1024)
    assert power[:3] == pytest.approx(np.log(1e-6) / 13.82)  # Three frames hold only the zeros in front.
    assert power[3].max() > -0.5
    band = power[60].argmax()
    assert band + 1 == pytest.approx(1025 * np.log1p(hz / 700) / np.log1p(8000 / 700), abs=1)
    assert power[60, band] * 13.82 == pytest.approx(np.log((0.5 * 2048 / 4) ** 2), abs=0.5)
    # Its phase gains 0.192 of a half turn a hop, times what the band's triangle gathers of the bins.
    assert turns[10:, band] == pytest.approx(0.192 * 0.85, abs=0.04)


def test_the_inverse_gives_back_the_chord_its_level_and_its_timing():
    sound = chord_sound("Am2")
    back = np.asarray(jax.jit(lambda sound: to_sound(to_spectrogram(sound)))(sound))
    assert ears.chord(back[1600:11_200], 16_000) == "Am2"
    for start in range(0, 48_000, 8000):
        assert ears.level_db(back[start:][:8000]) == pytest.approx(ears.level_db(sound[start:][:8000]), abs=3)
