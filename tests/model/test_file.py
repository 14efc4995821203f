import json

import jax
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from latentd import UserError
from latentd.model import file, library

BUNDLED = library.named_models()["chords"]
WHOLE = BUNDLED.read_bytes()


def repacked(path, model, card=(), **changes):
    """A file with a right checksum and wrong contents."""
    arrays = safetensors.numpy.load(WHOLE) | {
        name.replace("__", "/"): array for name, array in changes.items()
    }
    arrays = {name: array for name, array in arrays.items() if array is not None}
    path.write_bytes(file.pack(arrays, model.card.model_dump() | dict(card)))
    return path


def test_a_model_comes_back_whole(model, tmp_path):
    file.write_model(model, tmp_path / "new" / "copy.safetensors")
    copy = library.load_model(tmp_path / "new" / "copy.safetensors")
    assert (copy.name, copy.card) == ("copy", model.card)
    parts = [
        (each.encoder, each.decoder, each.slot_hz, each.pad.points, each.pad.labels) for each in (copy, model)
    ]
    jax.tree.map(np.testing.assert_array_equal, *parts)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"slot_hz": np.zeros(5, np.float32)}, r"slot_hz is float32\(5,\), not float32\(1024,\)"),
        ({"slot_hz": np.full(1024, np.nan, np.float32)}, "slot_hz holds numbers that are huge or not finite"),
        ({"slot_hz": None}, "'slot_hz' is missing"),
        ({"pad__labels": np.array(3, np.int32)}, "damaged"),
        ({"pad__axis_spans": np.zeros(2, np.float32)}, "pad is out of range"),
        ({"card": {"regions": ["one"]}}, "pad and its regions do not agree"),
        ({"card": {"regions": ["\x1b[2J"]}}, "regions.0"),
        ({"card": {"dims": 99}}, "dims"),
        ({"card": {"output_gain": -1}}, "output_gain"),
    ],
)
def test_wrong_contents_are_named(model, tmp_path, changes, said):
    with pytest.raises(UserError, match=said):
        file.read_model(repacked(tmp_path / "bad", model, **changes))


@pytest.mark.parametrize(
    ("metadata", "said"),
    [
        (None, "no latentd metadata"),
        ({"latentd": json.dumps({"format_version": 99})}, "format version 99.*upgrade latentd"),
        ({"latentd": "[" * 100_000}, "damaged"),
        ({"latentd": " " * 2_000_000}, "over the limit"),
    ],
)
def test_foreign_and_future_files_are_told_apart(tmp_path, metadata, said):
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "other", metadata)
    with pytest.raises(UserError, match=said):
        file.read_model(tmp_path / "other")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(1 << 36)
    with pytest.raises(UserError, match="over the limit of 256 MB"):
        file.read_model(tmp_path / "huge")


@settings(max_examples=150)
@given(
    at=st.integers(0, 4000) | st.integers(0, len(WHOLE) - 1),
    patch=st.binary(min_size=1, max_size=8),
    cut=st.booleans(),
)
def test_any_damage_is_refused_or_harmless(model, tmp_path_factory, at, patch, cut):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(WHOLE[:at] + (b"" if cut else patch + WHOLE[at + len(patch) :]))
    try:
        loaded = file.read_model(path)
    except UserError:
        return
    assert loaded.card == model.card
    jax.tree.map(np.testing.assert_array_equal, loaded.decoder, model.decoder)


@pytest.mark.parametrize("name", ["../bundled/chords", str(BUNDLED), str(BUNDLED.with_suffix("")), ""])
def test_a_name_is_never_a_path(name):
    with pytest.raises(UserError, match="there is no model"):
        library.load_by_name(name, BUNDLED.parent)
