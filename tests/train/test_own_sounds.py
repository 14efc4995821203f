"""A musician's own folder: long takes, odd files, a run that is stopped, and a second go."""

import itertools
import os
import shutil
import signal
import subprocess
import xml.etree.ElementTree
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
import soxr

from latentd import Instrument, UserError
from latentd.model.library import load_model
from latentd_train import clips, corpus
from latentd_train.clips import Cutting, analyse_files
from latentd_train.onsets import find_onsets
from latentd_train.training import Plan, train_model
from tests.support import ears
from tests.support.ears import RATE
from tests.support.rig import LATENTD, environment, run, wait_until

NAMES = ["C2", "G2", "Dm3", "F3", "Am3", "C4"]


def unused_port():
    """Under the range from which the system hands out ports, so that nothing else takes it meanwhile."""
    taken = {each.laddr.port for each in psutil.net_connections() if each.laddr}
    return next(port for port in itertools.count(21_000 + os.getpid() % 8000) if port not in taken)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, instrument):
    path = tmp_path_factory.mktemp("own")
    for name in NAMES:
        sound = instrument.render(chord=name, snap=1, hold_s=1, seconds=1.5)
        soundfile.write(path / f"piano_{name}_f_0.flac", sound, RATE)
    return path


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


def test_a_messy_folder_is_read_and_what_is_left_out_is_said(folder, tmp_path):
    sound = soundfile.read(folder / "piano_C2_f_0.flac")[0]
    (nested := tmp_path / "Flügel" / "take 2").mkdir(parents=True)
    soundfile.write(nested / "é.AIFF", soxr.resample(sound, RATE, 22_050), 22_050, format="AIFF")
    soundfile.write(nested / "late.ogg", np.pad(sound[:, 0], (2 * RATE, 0)), RATE)
    soundfile.write(tmp_path / "long.mp3", np.tile(sound, (3, 1)), RATE)
    for name in (".DS_Store", "._long.mp3", "long.mp3.asd", "memo.m4a"):
        (tmp_path / name).write_text("no sound")
    said = []
    found = analyse_files(corpus.find_recordings(tmp_path), Cutting(max_seconds=2), said.append)
    assert [each.path.name for each in found] == ["late.ogg", "é.AIFF", "long.mp3"]
    cut, skipped = said
    assert cut.startswith(f"cut short: {tmp_path / 'long.mp3'}: 2.0 of its 4.5 s")
    assert skipped.startswith(f"skipped: {tmp_path / 'memo.m4a'} cannot be read")
    assert len(analyse_files([tmp_path / "long.mp3"], Cutting(slices=True), said.append)) == 3


def test_an_analysis_is_kept_until_its_file_changes(folder, tmp_path, monkeypatch):
    path = Path(shutil.copy(folder / "piano_F3_f_0.flac", tmp_path))
    (first,) = analyse_files([path], Cutting(), print)
    with monkeypatch.context() as patch:
        patch.setattr(clips, "analyse", None)
        np.testing.assert_equal(analyse_files([path], Cutting(), print), [first])
    soundfile.write(path, soundfile.read(path)[0] / 2, RATE)
    assert analyse_files([path], Cutting(), print)[0].analysis.peak == pytest.approx(
        first.analysis.peak / 2, rel=0.01
    )


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(folder, tmp_path):
    command, broken = ["train", folder, "--steps", 400, "-o"], tmp_path / "broken.safetensors"
    with subprocess.Popen([LATENTD, *map(str, command), broken], env=environment()) as process:
        wait_until(Path(f"{broken}.checkpoint").exists, 120)
        process.send_signal(signal.SIGKILL)
    assert not broken.exists()
    assert "pass --resume" in run(*command, broken).stderr
    assert "other sounds or options" in run(*command, broken, "--resume", "--max-seconds", 1).stderr
    assert "from the beginning" not in run(*command, broken, "--resume").stderr
    assert run(*command, tmp_path / "whole.safetensors").returncode == 0
    assert broken.read_bytes() == (tmp_path / "whole.safetensors").read_bytes()
    assert not Path(f"{broken}.checkpoint").exists()


def test_two_hosts_train_the_model_that_one_does(folder, tmp_path):
    command = ["train", folder, "--steps", 100, "--coordinator", f"127.0.0.1:{unused_port()}", "--hosts", 2]
    settings = environment() | {"no_proxy": "127.0.0.1", "JAX_PLATFORMS": "cpu"}
    hosts = [
        subprocess.Popen(
            [LATENTD, *map(str, [*command, "--host-index", index, "-o", tmp_path / f"{index}.safetensors"])],
            env=settings,
            stderr=subprocess.PIPE,
            text=True,
        )
        for index in range(2)
    ]
    try:
        assert all("on 2 CPUs" in host.communicate(timeout=600)[1] for host in hosts)
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [0, 0]
    assert [path.name for path in tmp_path.iterdir()] == ["0.safetensors"]
    one, two = train_model(folder, Plan(steps=100), print), load_model(tmp_path / "0.safetensors")
    # Sums in another order round otherwise, and each step lets that grow.
    first, second = (model.decoder["head"]["kernel"] for model in (one, two))
    assert np.linalg.norm(first - second) < 0.02 * np.linalg.norm(first)
    assert two.card.training == pytest.approx(one.card.training, rel=0.02)


def test_a_run_that_diverges_stops_and_says_so(folder):
    with pytest.raises(UserError, match="diverged by step 100"):
        train_model(folder, Plan(steps=400, beta=np.inf), print)


def test_retraining_keeps_sounds_where_the_old_model_has_them(folder, tmp_path):
    corners = ["Em3", "C4", "Bdim3", "Dm2"]
    old = Instrument.load()
    for name in corners:
        soundfile.write(tmp_path / f"piano_{name}_f_0.wav", old.render(chord=name, snap=1), RATE)
    new = Instrument(train_model(tmp_path, Plan(steps=400, layout_from=load_model("chords")), print))
    for name in corners:
        at = old.model.pad.centre_of(old.model.pad.find_region(name))
        assert round(ears.notes(ears.after_onset(new.render(at, snap=1)))[0]) == ears.CHORDS[name][0]


@pytest.mark.parametrize(
    ("stem", "label"),
    [("piano_3_Af_d_m_45", "Abdim@3"), ("synth_lead_synthetic_010-060-100", "synth_lead"), ("kick 01", None)],
)
def test_other_data_sets_name_regions(stem, label):
    assert corpus.label_of(Path(f"{stem}.wav")) == label


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_the_map_names_each_region_in_place_and_in_its_legend(tmp_path, options):
    assert run("map", *options, "-o", tmp_path / "map.svg").returncode == 0
    texts = [each.text for each in xml.etree.ElementTree.parse(tmp_path / "map.svg").iterfind(".//{*}text")]
    assert {texts.count(name) for name in ears.CHORDS} == {2}


def test_the_report_has_both_versions_of_each_clip(folder, tmp_path):
    (data := tmp_path / "data").mkdir()
    shutil.copy(folder / "piano_G2_f_0.flac", data / "<b>.flac")
    assert run("eval", data, "--report", tmp_path / "report").returncode == 0
    assert "<h2>&lt;b&gt;.flac</h2><p>It lands in G2" in (tmp_path / "report/index.html").read_text()
    for kind in ("recording", "model"):
        assert ears.chord(ears.after_onset(soundfile.read(tmp_path / f"report/1-{kind}.wav")[0])) == "G2"
    assert "--force" in run("eval", data, "--report", tmp_path / "report").stderr
