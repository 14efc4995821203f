"""Where `--slice` cuts."""

import numpy as np
import pytest

from latentd_train.onsets import find_onsets
from tests.support import ears
from tests.support.ears import RATE

NAMES = ["C2", "G2", "Dm3", "F3", "Am3", "C4"]


def test_onsets_of_chords_played_legato_are_found(instrument):
    starts, take = (
        np.cumsum([0, 30_000, 9_000, 70_000, 20_000, 200_000]) + 5000,
        np.zeros(480_000, np.float32),
    )
    holds_s = np.diff(starts, append=400_000) / RATE
    for start, name, velocity, hold_s in zip(
        starts, NAMES, (1, 0.8, 0.8, 0.9, 0.8, 0.3), holds_s, strict=True
    ):
        sound = instrument.render(chord=name, velocity=velocity, hold_s=hold_s, seconds=3).mean(axis=1)
        take[start : start + len(sound)] += sound
    assert find_onsets(take, RATE) == pytest.approx(starts, abs=0.02 * RATE)


def test_onsets_of_drums_are_found_over_hiss():
    random, starts = np.random.default_rng(0), np.arange(0, 20) * 6000
    take = 1e-3 * random.normal(size=130_000)
    for start in starts:
        take[start : start + 9000] += (
            random.uniform(0.1, 0.5) * random.normal(size=9000) * np.exp(-np.arange(9000) / 900)
        )
    found = np.array(find_onsets(take.astype(np.float32), RATE))
    assert found == pytest.approx(starts, abs=0.005 * RATE)
    assert (found <= starts).all()


def test_bowed_notes_that_fade_into_one_another_are_found_once_each():
    time_s, starts_s = np.arange(6 * RATE) / RATE, [0.3, 1.5, 2.4, 3.9]
    take = np.zeros_like(time_s)
    for key, start_s, end_s in zip((57, 60, 59, 64), starts_s, [*starts_s[1:], 5.2], strict=True):
        turns = np.cumsum(ears.hz_of(key + 0.15 * np.sin(2 * np.pi * 5.5 * time_s))) / RATE
        envelope = np.clip((time_s - start_s) / 0.4, 0, 1) ** 2 * np.clip((end_s - time_s) / 0.4 + 1, 0, 1)
        take += envelope * sum(np.sin(2 * np.pi * number * turns) / number for number in range(1, 9))
    found = np.array(find_onsets(0.2 * take.astype(np.float32), RATE))
    assert found / RATE == pytest.approx(starts_s, abs=0.15)
