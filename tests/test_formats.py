"""Files of each format version still open. The fixtures are never rewritten."""

from pathlib import Path

from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.music.keys import Key
from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import read_weights
from latentd.model.file import read_model
from tests.support import ears
from tests.support.playing import play, touch
from tests.support.rig import Daemon

FIXTURES = Path(__file__).with_name("fixtures")


def test_a_model_plays_its_chords(engine, model):
    stored = read_model(FIXTURES / "format-1.safetensors")
    engine.change_model(stored, engine.prepare(stored))
    try:
        assert ears.chord(ears.after_onset(play(engine, [(0, touch(stored, "F2"))], 0.8))) == "F2"
    finally:
        engine.change_model(model, engine.prepare(model))


def test_chorale_weights_begin_on_the_tonic():
    accompanist = Accompanist(
        Network(read_weights(FIXTURES / "format-1-chorale.safetensors")), Key.parse("C")
    )
    assert {note % 12 for note in accompanist.harmonise(72)} == {0, 4, 7}


def test_a_config_sets_options_and_mappings():
    with Daemon("--device", "none", "--config", FIXTURES / "format-1.toml") as daemon:
        daemon.send("/3/xy", 0.25, 0.75)
        daemon.send("/latentd/midi", 0xB0, 21, 127)
        daemon.wait_for(mode="morph", block_size=256, key="Em", position=[0.75, 0.25], glide=1.5)
