import numpy as np
import pytest

from latentd.model import shape
from latentd_train.analysis import analyse
from latentd_train.metrics import compare
from latentd_train.slots import choose_slots, make_examples

RATE = 32_000
TIME_S = np.arange(4 * RATE) / RATE
PARTIALS = [(130.8, -12, -6), (164.8, -18, -3), (1234.5, -40, -20)]  # Hz, dB, dB a second


def struck(key_up_s=2.5, detune=1.0):
    damper_db = -120 * np.maximum(TIME_S - key_up_s, 0)
    parts = [
        10 ** ((db + slope * TIME_S + damper_db) / 20) * np.sin(2 * np.pi * hz * detune * TIME_S)
        for hz, db, slope in PARTIALS
    ]
    return np.r_[np.zeros(5000), sum(parts)]


def test_partials_their_decays_and_the_release_are_measured():
    clip = analyse(struck(), RATE)
    assert clip.hold_s == pytest.approx(2.5, abs=0.03)
    knots = (shape.KNOT_TIMES_S > 0.1) & (shape.KNOT_TIMES_S < 1.2)
    for hz, db, slope in PARTIALS:
        column = np.abs(clip.hz - hz).argmin()
        assert 1200 * np.log2(clip.hz[column] / hz) == pytest.approx(0, abs=1)
        levels_db = clip.table[shape.HELD_ROWS, column] + clip.level_db
        assert levels_db[knots] == pytest.approx(db + slope * shape.KNOT_TIMES_S[knots], abs=0.5)
    loudest = np.abs(clip.hz - 130.8).argmin()
    assert clip.table[shape.TAIL_ROW, loudest] == pytest.approx(-6, abs=0.5)
    assert clip.table[shape.RELEASE_ROWS, loudest][3] == pytest.approx(-126 * shape.RELEASE_TIMES_S[3], abs=6)


def test_noise_goes_to_the_bands_with_its_energy():
    hiss = np.random.default_rng(0).normal(0, 0.1, len(TIME_S))
    clip = analyse(hiss, RATE)
    power = 10 ** ((clip.table[20:50] + clip.level_db) / 10) / 2
    assert power[:, len(clip.hz) :].sum(axis=1).mean() == pytest.approx(0.01, rel=0.1)


def test_takes_of_one_partial_share_a_slot_and_keep_their_tuning():
    clips = [analyse(struck(detune=detune), RATE) for detune in (0.9997, 1.0003)]
    slot_hz = choose_slots(clips)
    examples = make_examples(clips, slot_hz)
    columns = examples.peaks_db.argmax(axis=1)
    first, second = examples.columns[[0, 1], columns]
    assert first == second
    assert np.diff(examples.tables[[0, 1], shape.CENTS_ROW, columns]) == pytest.approx(1.04, abs=0.3)


def test_the_measures_hear_what_they_should():
    sound = struck()
    assert compare(sound, RATE, np.r_[np.zeros(3000), sound / 2], RATE) == pytest.approx(
        (0, 6.02, 0), abs=0.05
    )
    assert compare(sound, RATE, struck(detune=2 ** (2 / 12)), RATE).mel_db > 5
    dull = sound * np.clip(0.1 + (np.arange(len(sound)) - 5000) / 3200, 0, 1)
    assert compare(sound, RATE, dull, RATE).attack_db > 6


def test_a_staccato_stays_short_and_a_trimmed_drum_rings_out():
    staccato = analyse(struck(key_up_s=0.15), RATE)
    assert staccato.table[np.searchsorted(shape.KNOT_TIMES_S, 1.0)].max() < -60
    drum = np.random.default_rng(0).normal(size=RATE // 2) * 10 ** (-3 * TIME_S[: RATE // 2])
    assert not analyse(drum, RATE).table[shape.RELEASE_ROWS].any()
    assert analyse(drum[: RATE // 5], RATE).table[shape.RELEASE_ROWS][-1].max() < -30
