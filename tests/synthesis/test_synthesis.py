import jax.numpy as jnp
import numpy as np
import pytest

from latentd.bench import worst_difference_db
from latentd.engine.engine import Engine
from latentd.model.shape import BAND_CENTRES_HZ, FLOOR_DB, N_PARTIALS, N_SLOTS
from latentd.synthesis import noise, oscillators, rows, sound
from tests.support import ears


def test_a_segment_is_within_90_db_of_a_float64_reference():
    random = np.random.default_rng(0)
    phases, hz = random.integers(0, 2**32, 128, np.uint32), random.uniform(20, 20_000, 128).astype(np.float32)
    amplitudes = random.random(128)
    waves = oscillators.oscillate(jnp.asarray(phases), oscillators.phase_steps(jnp.asarray(hz), 48_000))
    wanted = amplitudes @ np.sin(
        2 * np.pi * (phases[:, None] / 2**32 + hz.astype(float)[:, None] * np.arange(128) / 48_000)
    )
    assert np.abs(amplitudes @ np.asarray(waves) - wanted).max() < 10 ** (-90 / 20) * np.abs(wanted).max()


@pytest.mark.parametrize("n_above_floor", [0, 5, N_PARTIALS, 300, N_SLOTS])
def test_the_loudest_slots_are_chosen(n_above_floor):
    random = np.random.default_rng(n_above_floor)
    peaks_db = np.full(N_SLOTS, FLOOR_DB - 5, np.float32)
    peaks_db[random.permutation(N_SLOTS)[:n_above_floor]] = random.uniform(FLOOR_DB + 1, 0, n_above_floor)
    slots = np.asarray(sound.loudest_slots(jnp.asarray(peaks_db)))
    chosen = slots[slots < N_SLOTS]
    assert len(chosen) >= min(n_above_floor, N_PARTIALS - 8)
    assert set(chosen) == set(np.argsort(-peaks_db)[: len(chosen)])
    assert len(chosen) <= n_above_floor


@pytest.mark.parametrize("rate", [16_000, 96_000])
def test_a_noise_band_has_its_place_and_strength_at_any_rate(rate):
    band = noise.noise_loops(rate)[:, 12].reshape(-1)
    power = np.abs(np.fft.rfft(band)) ** 2
    assert np.mean(band**2) == pytest.approx(0.5, rel=0.01)
    assert np.fft.rfftfreq(len(band), 1 / rate) @ power / power.sum() == pytest.approx(
        BAND_CENTRES_HZ[12], rel=0.02
    )


def test_noise_moves_with_the_pitch():
    amplitudes = jnp.where(np.arange(32) == 15, 1.0, 0.001)
    loudest = int(noise.transpose_bands(amplitudes, jnp.float32(2)).argmax())
    assert BAND_CENTRES_HZ[loudest] == pytest.approx(2 * BAND_CENTRES_HZ[15], rel=0.08)


def test_partials_past_nyquist_are_silenced_and_not_folded(instrument):
    high, usual = (instrument.render(chord="C4", note=key, seconds=1)[:, 0] for key in (127, 60))
    spectrum = np.abs(np.fft.rfft(high))
    # The hammer's noise has moved up too, so a folded partial would show as a peak above it.
    for key in ears.CHORDS["C4"]:
        around = spectrum[round(48_000 - ears.hz_of(key + 127 - 60)) - 300 :][:600]
        assert around.max() < 6 * np.median(around)
    assert spectrum[23_900:].max() < np.abs(np.fft.rfft(usual)).max() / 1000


def test_the_gpus_form_of_the_step_matches_the_cpus(model, monkeypatch):
    reference = Engine(model, 48_000, 8, 128)
    monkeypatch.setattr(rows, "one_by_one", rows.all_at_once)
    assert -200 < worst_difference_db(Engine(model, 48_000, 8, 128), reference, n_blocks=120) < -80
