import numpy as np
import pytest

from latentd.model.pitch import find_pitch, key_in_name
from tests.support.ears import hz_of

RATE = 32_000
TIME_S = np.arange(2 * RATE) / RATE


def tone(note, sizes, stretch=0.0, vibrato_cents=0.0):
    turns = np.cumsum(hz_of(note + vibrato_cents / 100 * np.sin(2 * np.pi * 5.5 * TIME_S))) / RATE
    ratios = [number * np.sqrt(1 + stretch * (number**2 - 1)) for number in range(1, len(sizes) + 1)]
    parts = [
        size * np.sin(2 * np.pi * ratio * turns + ratio**2) for ratio, size in zip(ratios, sizes, strict=True)
    ]
    return sum(parts) * np.exp(-TIME_S) + 1e-3 * np.random.default_rng(0).normal(size=len(TIME_S))


@pytest.mark.parametrize(
    ("note", "sizes", "stretch", "vibrato_cents"),
    [
        (103.2, [1], 0, 0),
        (57.7, [1, 0, 0.6, 0, 0.4, 0, 0.2], 0, 0),
        (48, [0.1, 1, 0.2, 0.8, 0.1, 0.3], 0, 0),
        (21.1, [0, *[1, 0.3] * 15], 5e-4, 0),
        (69, 1 / np.arange(1, 12), 0, 15),
    ],
    ids=["whistle", "clarinet", "weak odd harmonics", "piano bass", "violin"],
)
def test_the_pitch_is_found_within_three_cents(note, sizes, stretch, vibrato_cents):
    pitch = find_pitch(tone(note, sizes, stretch, vibrato_cents), RATE)
    assert pitch.note == pytest.approx(note, abs=0.03)
    assert pitch.stretch == pytest.approx(stretch, abs=5e-5)


@pytest.mark.parametrize("hint", [31, 36, 43, 50, 67, 74, 79])
def test_a_wrong_name_does_not_overrule_the_sound(hint):
    assert find_pitch(tone(55, 1 / np.arange(1, 20)), RATE, hint).note == pytest.approx(55, abs=0.03)


def test_a_name_settles_a_doubt():
    bell = tone(60, [1]) + tone(70.5, [0.6])
    assert [round(find_pitch(bell, RATE, hint).note, 1) for hint in (None, 58)] == [60, 70.5]


def test_noise_has_no_pitch():
    assert find_pitch(np.random.default_rng(0).normal(size=RATE) * np.exp(-8 * TIME_S[:RATE]), RATE) is None


@pytest.mark.parametrize(
    ("stem", "key"),
    [("A#3", 58), ("C8vH", 108), ("cello_Eb1_f", 27), ("flute_acoustic_002-072-100", 72), ("Pad2", None)],
)
def test_names_spell_keys(stem, key):
    assert key_in_name(stem) == key
