import json
from pathlib import Path

import jax
import music21
import numpy as np
import pytest
import safetensors.numpy

from latentd import UserError
from latentd.chorale.choir.composing import compose
from latentd.chorale.music.frames import Chorale
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features, sketcher
from latentd.chorale.network.chords import log_softmax
from latentd.chorale.network.weights import BUNDLED, read_weights
from latentd.chorale.notation.tokens import Text, format_text
from latentd_train.chorale import measures, training
from latentd_train.chorale.corpus import BACH, split_by_tune
from latentd_train.chorale.examples import Example
from latentd_train.chorale.networks import ChordLstm, SketchLstm, fresh_state
from latentd_train.chorale.sketches import SketchExample


@pytest.fixture(scope="module")
def pieces(network):
    return [compose(network, 3, Key(seed % 3), 4, 1.0, seed) for seed in range(6)]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(training, "_STEPS_PER_CALL", 10)
    for arch, recipe in training.RECIPES.items():
        monkeypatch.setitem(training.RECIPES, arch, recipe._replace(n_rows=2, window=24))
    jax.config.update("jax_disable_most_optimizations", True)  # Compiling takes longer than these runs.
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def block_chords(*chords):
    pitches = np.repeat(chords, 4, axis=0)
    return Chorale(pitches, np.diff(pitches, axis=0, prepend=-1) != 0, np.zeros(len(pitches), bool), Key())


def test_the_bundled_weights_are_small_and_give_credit(weights):
    assert BUNDLED.stat().st_size < 4 << 20
    assert weights.card.data == BACH
    assert "Greentree" in weights.card.credit


def test_numpy_a_step_at_a_time_agrees_with_flax(weights, network, pieces):
    """NumPy is shown nothing of a chord before it has scored it, so training cannot be peeking either."""
    parts = (np.concatenate([getattr(pieces[0], name)] * 2) for name in ("pitches", "struck", "fermatas"))
    piece = Chorale(*parts, Key())
    cues = features.cues_of(piece, look_ahead=True)
    steps = jax.tree.map(lambda array: array[:, None], Example(piece).steps(cues))
    flax, _ = jax.jit(ChordLstm().apply)(
        {"params": weights.split(sketcher.PREFIX)[1].arrays}, steps, fresh_state(ChordLstm(), 1)
    )
    memory, nats, earlier = network.start(cues[0]), [], 0
    for frame in np.flatnonzero(piece.changes().any(axis=1)):
        waits, chord = np.array([frame - earlier]), features.to_tokens(piece.pitches[frame])
        answers = np.where(piece.struck[frame] & (chord == memory.chord[0]), features.AGAIN, chord)
        total = log_softmax(memory.wait_logits)[0, waits[0] - 1] if frame else 0
        moment, tokens = network.moment(memory.context, cues[frame], waits), np.zeros((1, 4), int)
        for slot, voice in enumerate(features.ORDER):
            tonic = features.tonic_token(cues[frame])
            logits = network.voice_logits(moment, memory.chord, tokens, slot, memory.offer, tonic)
            total += log_softmax(logits)[0, answers[voice]]
            tokens[0, voice] = answers[voice]
        nats.append(-total)
        memory, earlier = network.hear(memory, tokens, cues[frame], waits), frame
    np.testing.assert_allclose(nats, flax[:-1, 0], atol=2e-3)


def test_the_sketcher_agrees_with_flax_and_guesses_well(weights, network, pieces):
    piece, steps = pieces[0], SketchExample(pieces[0]).as_written()
    arrays, rows = weights.split(sketcher.PREFIX)[0].arrays, jax.tree.map(lambda array: array[:, None], steps)
    flax, _ = jax.jit(SketchLstm().apply)({"params": arrays}, rows, fresh_state(SketchLstm(), 1))
    votes = network.sketcher.votes(piece, features.cues_of(piece, look_ahead=False))
    frames, voices = np.indices((len(piece), 3))
    chances = votes[frames, voices, features.to_tokens(piece.pitches[:, 1:]), 1 * piece.struck[:, 1:]]
    np.testing.assert_allclose(-np.log(chances).reshape(-1, 6).mean(axis=1), flax[:, 0], atol=1e-3)
    assert np.median(chances) > 0.1


def test_settings_of_one_tune_stay_on_one_side(pieces):
    named = {
        f"{index}{shift}": each.transposed(shift) for index, each in enumerate(pieces) for shift in (0, 2)
    }
    splits = split_by_tune(named, {"00": "Hymn", "10": "Hymn"})
    side = {id(each): split for split, chorales in splits.items() for each in chorales}
    sides = {name: side[id(each)] for name, each in named.items()}
    assert all(sides[f"{index}0"] == sides[f"{index}2"] for index in range(6))
    assert sides["00"] == sides["10"]
    assert set(sides.values()) == {"train", "valid", "test"}


@pytest.mark.usefixtures("small_batches")
def test_training_learns_resumes_and_gives_weights_that_compose(chorale, pieces, monkeypatch):
    Path("mine").mkdir()
    for index, piece in enumerate(pieces):
        Path(f"mine/{index}.txt").write_text(format_text(Text(piece)))
    batches, calls = training._batches, []

    def interrupted_once(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return batches(*arguments)

    monkeypatch.setattr(training, "_batches", interrupted_once)
    line = "train --data mine -o w.safetensors --steps 30 --backend cpu"
    chorale(line, status=130)
    assert "--resume" in chorale(line, status=2)
    chorale(f"{line} --resume")
    assert len(calls) == 5  # Three to train, one that was stopped, and one for the sketcher
    figures = json.loads(chorale("eval --weights w.safetensors --data mine --mask B --json"))
    assert figures["nats_a_token"] < 1.2  # Untrained, it is about 2.
    assert figures["B_parallels_a_bar"] == 0
    chorale("compose --weights w.safetensors --bars 2 -o a.mid")


@pytest.mark.usefixtures("small_batches")
def test_the_original_has_its_published_size_and_learns(chorale, pieces):
    frames = [piece.pitches.tolist() for piece in pieces]
    Path("jsb.json").write_text(json.dumps({"train": frames[:4], "valid": frames[4:5], "test": frames[5:]}))
    said = chorale("train --data jsb.json --arch bachbot -o w.safetensors --steps 20 --backend cpu")
    assert float(said.split("Step 20: ")[1].split()[0]) < 4  # Untrained, it is over 5.
    size = sum(array.size for array in read_weights(Path("w.safetensors")).arrays.values())
    assert size == pytest.approx(1.38e6, rel=0.01)
    assert "without --arch bachbot" in chorale("compose --weights w.safetensors -o a.mid", status=2)


def test_weights_that_do_not_fit_are_refused(chorale, tmp_path):
    arrays = {"odd": np.zeros(1, np.float16)}
    for version, words in ((1, "do not fit its network"), (2, "upgrade latentd")):
        safetensors.numpy.save_file(arrays, "w", {"latentd_chorale": json.dumps({"format_version": version})})
        assert words in chorale("compose --weights w -o a.mid", status=2)
    Path("w").write_bytes(BUNDLED.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        read_weights(tmp_path / "w")


def test_measures_see_parallels_cadences_and_copies(pieces):
    tonic, fourth, fifth = (72, 64, 55, 48), (72, 65, 57, 53), (71, 62, 55, 43)
    assert measures.final_cadence(block_chords(fifth, tonic)) == "authentic"
    assert measures.final_cadence(block_chords(fourth, tonic)) == "plagal"
    assert measures.final_cadence(block_chords(fifth, (72, 67, 60, 52))) is None
    faulty = measures.part_writing([block_chords(tonic, (74, 65, 57, 50), fifth, (83, 62, 55, 43))])
    assert (faulty["parallels_a_bar"], faulty["notes_out_of_range"]) == (2, 1)
    passages = measures.Passages(pieces[:3])
    assert passages.copying([pieces[1].transposed(3)])["share_copied"] == 1
    assert passages.copying([pieces[4]])["share_copied"] == 0


def test_histograms_are_drawn(chorale):
    chorale(f"histograms '{music21.corpus.getWork('bach/bwv66.6')}' -o h.svg")
    assert "In C major or A minor" in Path("h.svg").read_text()
