"""A musician's own folder: long takes, odd files, a run that is stopped, and a second go."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import types
import xml.etree.ElementTree
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
import soxr

from latentd import Instrument, UserError
from latentd.cli.main import main
from latentd.model.file import write_model
from latentd.model.library import load_model
from latentd_train import checkpoint, clips, corpus
from latentd_train.clips import analyse_files
from latentd_train.plan import Cutting, Plan
from latentd_train.training import train_model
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


def test_linked_folders_are_followed_once_and_a_lone_recording_will_do(folder, tmp_path):
    (tmp_path / "pack").symlink_to(folder)
    (tmp_path / "round").symlink_to(tmp_path)
    (tmp_path / "memo.oga").touch()
    assert len(corpus.find_recordings(tmp_path)) == len(NAMES) + 1
    assert corpus.find_recordings(tmp_path / "memo.oga") == [tmp_path / "memo.oga"]


def test_a_large_state_is_saved_less_often(tmp_path, monkeypatch):
    clock = types.SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(checkpoint, "time", clock)
    for n_bytes, steps_saved in ((1000, 6), (16_000_000, 0)):
        saver, state = checkpoint.Checkpoint(tmp_path / "state", True, 0), np.zeros(n_bytes, np.uint8)
        for clock.now_s in (0, 6):
            saver.save_now_and_then(state, clock.now_s)
        assert saver.restore(state)[1] == steps_saved


def test_a_coordinators_port_that_is_in_use_is_said(folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = run("train", folder, "-o", tmp_path / "model", "--coordinator", address, "--hosts", 2)
    assert (result.returncode, "is in use" in result.stderr) == (2, True)


def test_ctrl_c_ends_the_wait_for_other_hosts(folder, tmp_path):
    port = unused_port()
    command = ["train", folder, "-o", tmp_path / "model", "--coordinator", f"127.0.0.1:{port}", "--hosts", 2]
    with psutil.Popen([LATENTD, *map(str, command)], env=environment() | {"no_proxy": "127.0.0.1"}) as host:
        try:
            wait_until(lambda: any(each.status == "ESTABLISHED" for each in host.net_connections()), 120)
            host.send_signal(signal.SIGINT)
            assert host.wait(60) == -signal.SIGINT
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                host.kill()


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
    kept = Path(f"{broken}.checkpoint")
    with subprocess.Popen([LATENTD, *map(str, command), broken], env=environment()) as process:
        wait_until(kept.exists, 120)
        process.send_signal(signal.SIGKILL)
    assert not broken.exists()
    assert "pass --resume" in run(*command, broken).stderr
    with pytest.raises(UserError, match="other sounds or options"):
        train_model(folder, Plan(steps=400, max_seconds=1, checkpoint=kept, resume=True), print)
    assert "from the beginning" not in run(*command, broken, "--resume").stderr
    write_model(train_model(folder, Plan(steps=400), print), tmp_path / "whole.safetensors")
    assert broken.read_bytes() == (tmp_path / "whole.safetensors").read_bytes()
    assert not kept.exists()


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
    # Spread over the pad, and as many as `folder` has, so that they share its compiled loop
    names = ["Bdim3", "Bdim2", "Dm2", "C2", "C3", "Am3"]
    old = Instrument.load()
    for name in names:
        soundfile.write(tmp_path / f"piano_{name}_f_0.wav", old.render(chord=name, snap=1), RATE)
    new = Instrument(train_model(tmp_path, Plan(steps=400, layout_from=load_model("chords")), print))
    for name in names:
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
    assert main(["map", *options, "-o", str(tmp_path / "map.svg")]) == 0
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
