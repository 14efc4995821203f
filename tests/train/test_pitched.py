"""A sample pack of two instruments, whose names disagree by an octave, becomes one keyboard."""

import json

import numpy as np
import pytest
import soundfile

from latentd import Instrument
from latentd.cli import offline, training
from latentd.cli.main import main
from latentd.model import shape
from latentd.model.file import write_model
from latentd.model.pitch import Pitch
from latentd_train.analysis import analyse, with_less_stretch
from latentd_train.plan import Plan
from latentd_train.training import train_model
from tests.support import ears, notes

RATE = 24_000
TIME_S = np.arange(2 * RATE) / RATE
SHARP = 0.3  # Semitones. The model is to play in tune all the same.


def tone(note, numbers, envelope, stretch=0.0):
    ratios = numbers * np.sqrt(1 + stretch * (numbers**2 - 1))
    waves = np.sin(2 * np.pi * ears.hz_of(note) * ratios[:, None] * TIME_S + numbers[:, None] ** 2)
    return 0.2 / numbers @ waves * envelope


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, said = tmp_path_factory.mktemp("pack"), []
    for name in ("pluck", "reed"):
        (folder / name).mkdir()
    for octave in (3, 4, 5):
        note = 12 * (octave + 1) + SHARP
        soundfile.write(
            folder / f"pluck/C{octave}.wav", tone(note, np.arange(1, 9), np.exp(-3 * TIME_S)), RATE
        )
        blown = tone(note + 7, np.arange(1, 9, 2), np.minimum(TIME_S / 0.05, 1))
        soundfile.write(folder / f"reed/G{octave - 1}.wav", blown, RATE)
    soundfile.write(folder / "reed/breath.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE)
    model = train_model(folder, Plan(steps=400, pitched=True), said.append)
    return Instrument(model), folder, said


def test_subfolders_are_the_regions_and_noise_is_left_out(trained):
    instrument, folder, said = trained
    assert (instrument.regions, instrument.model.card.note_range) == (("pluck", "reed"), (48, 79))
    assert said[0] == f"skipped: {folder / 'reed/breath.wav'} has no pitch; train it without --pitched"


@pytest.mark.parametrize("key", [36, 55, 64, 91])
def test_every_key_is_in_tune_and_has_the_timbre_of_its_region(trained, key):
    for name, has_octave in (("pluck", True), ("reed", False)):
        audio = trained[0].render(chord=name, note=key, seconds=0.8)
        assert notes.cents_by_spectrum(audio, key) == pytest.approx(0, abs=5)
        assert any(abs(pitch - key - 12) < 0.2 for pitch, _ in ears.peaks(audio)) == has_octave


def test_a_blown_note_holds_for_longer_than_its_recording_and_a_plucked_one_does_not(trained):
    def fall_db(name):
        audio = trained[0].render(chord=name, hold_s=8, seconds=8)
        return ears.level_db(audio[4800:48_000]) - ears.level_db(audio[-48_000:])

    assert abs(fall_db("reed")) < 2
    assert fall_db("pluck") > 30


def test_the_commands_work_at_each_recordings_own_pitch(trained, tmp_path, monkeypatch, capsys):
    instrument, folder, _ = trained
    write_model(instrument.model, path := tmp_path / "pack.safetensors")
    for module in (offline, training):
        monkeypatch.setattr(module, "load_instrument", lambda _: instrument)

    def answer(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert answer("info", path)["pitched"] is True
    (found,) = answer("encode", "--model", path, folder / "reed/G3.wav")
    assert (found["region"], found["note"]) == ("reed", pytest.approx(67 + SHARP, abs=0.02))
    figures = answer("eval", "--model", path, folder / "pluck")
    assert figures["right_region"] == 1
    assert figures["mel_error_db"] < 4
    assert main(["reconstruct", "--model", str(path), str(folder / "pluck/C5.wav"), "-o", str(tmp_path)]) == 0
    assert notes.cents_by_spectrum(soundfile.read(tmp_path / "C5.wav")[0], 72 + SHARP, RATE) == pytest.approx(
        0, abs=5
    )


def test_a_stiff_strings_harmonics_keep_their_numbers_and_can_be_drawn_in():
    numbers = np.arange(1, 31)
    clip = analyse(tone(40, numbers, np.exp(-TIME_S), stretch=4e-4), RATE, Pitch(40, 4e-4))
    assert set(numbers) <= set(clip.numbers)
    assert clip.hz[clip.numbers == 30] / ears.hz_of(60) == pytest.approx(35, abs=0.05)

    def tuner(clip):
        sizes = 10 ** (clip.table[shape.HELD_ROWS, : len(clip.hz)][20] / 20)
        return notes.cents_by_period(sizes @ np.sin(2 * np.pi * clip.hz[:, None] * TIME_S / 4), 36, RATE)

    assert tuner(with_less_stretch(clip, 2)) < 2.5 < 8 < tuner(clip)
