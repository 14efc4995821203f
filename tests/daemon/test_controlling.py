"""Configs, learn mode, presets, MIDI out and the sequencer, on the real daemon."""

import configparser
import os
import shlex
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile

from latentd.daemon.storage.presets import LAST
from tests.support import ears
from tests.support.rig import LATENTD, Daemon, Probe, environment, run, wait_until


def test_a_config_is_reloaded_and_one_with_a_mistake_changes_nothing(tmp_path):
    config = tmp_path / "set.toml"
    (tmp_path / "intro.path").write_text("C3 4")
    text = 'device = "none"\ngain = 0.5\nsnap = 0.1\npath = "intro.path"\n'
    text += '[[map]]\nfrom = "/fader"\nto = "glide"\n'
    config.write_text(text)
    with Daemon("--config", config, "--snap", 0.3) as daemon:
        daemon.send("/fader", 1.0)
        daemon.wait_for(glide=4, gain=0.5, snap=0.3, path="intro", transport=True, region="C3")
        config.write_text(text.replace("to =", "too ="))
        wait_until(lambda: "there is no key 'too'; did you mean to?" in daemon.log)
        daemon.send("/fader", 0.0)
        daemon.wait_for(glide=0)
        config.write_text("voices = 8\n" + text.replace("glide", "transpose").replace("0.5", "0.25"))
        daemon.wait_for(gain=0.25, snap=0.3)
        daemon.send("/fader", 1.0)
        daemon.wait_for(glide=0, transpose=36)
        assert "restart latentd to change voices" in daemon.log


@pytest.mark.parametrize("device", ["jack", "none"])
def test_learning_binds_a_knob_and_a_fader_and_outlasts_a_restart(server, tmp_path, device):
    options = ["--device", device, "--config", tmp_path / "new.toml", "--preset-dir", tmp_path]
    port = "latentd:midi_in" if device == "jack" else "latentd:latentd"
    with (
        Daemon(*options, "--daw", "--learn", "gain,store a", "--monitor", server=server) as daemon,
        Probe(server) as probe,
    ):
        probe.play_into(port)
        probe.send([(0, (0x90, 60, 1)), (0, (0xB2, 9, 1)), (0, (0xB2, 9, 2)), (0, (0xB2, 10, 127))])
        wait_until(lambda: daemon.log.count("learnt: ") == 2)
        daemon.send("/latentd/learn", "axis", 2)
        daemon.wait_for(learn="y")
        daemon.send("/1/fader1/z", 1.0)
        daemon.send("/1/fader1", 0.5)
        wait_until(lambda: daemon.log.count("learnt: ") == 3)
        daemon.play_for(0.1)
        probe.send([(0, (0xB2, 9, 0)), (0, (0xB2, 10, 127))])
        daemon.wait_for(gain=0, learn="off")
        wait_until((tmp_path / "a.json").exists)
        assert "channel 3 cc 9 = 0 -> gain 0" in daemon.log
    with Daemon(*options, server=server) as daemon:
        daemon.send("/1/fader1", 1.0)
        daemon.wait_for(position=[0.5, 1])


def test_midi_over_osc_has_the_controllers_preset_and_can_be_learnt(tmp_path):
    options = ["--controller", "nanoKONTROL2", "--config", tmp_path / "a.toml", "--learn", "snap"]
    with Daemon("--device", "none", *options) as daemon:
        daemon.send("/latentd/midi", 0xB0, 30, 9)
        wait_until(lambda: "learnt: 'cc 30'" in daemon.log)
        daemon.send("/latentd/midi", 0xB0, 30, 0)
        daemon.send("/latentd/midi", 0xB0, 66, 127)
        daemon.wait_for(snap=0, mode="drone")


def test_a_jack_source_that_goes_away_lets_go_of_its_keys(server):
    with Daemon("--device", "jack", "--mode", "drone", server=server) as daemon:
        with Probe(server) as probe:
            probe.play_into("latentd:midi_in")
            probe.send([(0, (0x90, 60, 100))])
            daemon.wait_for(voices=2)
            daemon.play_for(1)
        daemon.wait_for(voices=1)


def test_a_preset_brings_back_the_whole_state(tmp_path):
    settings = {"mode": "morph", "snap": 0.25, "glide": 1.5, "gain": 0.5, "transpose": -3, "tempo": 77}
    settings |= {"direction": "backwards"}
    with Daemon("--device", "none", "--preset-dir", tmp_path) as daemon:
        daemon.send("/latentd/store", "plain")
        wait_until((tmp_path / "plain.json").exists)
        for name, value in settings.items():
            daemon.send(f"/latentd/{name}", value)
        daemon.send("/latentd/gesture", 1)
        daemon.send("/latentd/chord", "G2")
        daemon.play_for(0.1)
        daemon.send("/latentd/gesture", 0)
        daemon.send("/latentd/transport", 0)
        daemon.send("/latentd/z", 0.5, -0.5)
        for name in ("My Set", "../outside"):
            daemon.send("/latentd/store", name)
        wait_until(lambda: "a preset's name is" in daemon.log)
        stored = settings | {"position": daemon.status()["position"], "path": "gesture"}
        assert sorted(each.name for each in tmp_path.parent.glob("**/outside*")) == []
        daemon.send("/latentd/preset", "plain")
        daemon.wait_for(mode="strike", snap=0.85, position=[0.5, 0.5], path="thirds", voices=0)
        daemon.send("/latentd/path", "gesture")
        daemon.wait_for(path="gesture")
        daemon.send("/latentd/preset", "my set")
        daemon.wait_for(**stored)
    with Daemon("--device", "none", "--preset-dir", tmp_path, "--preset", "My Set", "--gain", 1) as daemon:
        daemon.wait_for(**stored | {"gain": 1})
        daemon.send("/latentd/transport", 1)
        daemon.wait_for(region="G2")


@pytest.mark.parametrize(
    ("content", "said"),
    [("{", "is damaged"), ('{"format_version": 2}', "newer latentd"), (None, "there is no preset 'a'")],
)
def test_a_bad_preset_is_a_clear_error(tmp_path, content, said):
    if content:
        (tmp_path / "a.json").write_text(content)
    result = run("--osc-port", 0, "--http-port", 0, "--preset-dir", tmp_path, "--preset", "a")
    assert (result.returncode, said in result.stderr) == (2, True)


def test_a_preset_of_the_first_format_opens():
    with Daemon("--device", "none", "--preset-dir", "tests/fixtures", "--preset", "format-1") as daemon:
        daemon.wait_for(mode="drone", gain=0.5, tempo=240, path="verse", transport=True, region="G3")


def test_the_systemd_units_command_comes_back_in_its_last_state(tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read("patches/latentd@.service")
    assert (unit["Service"]["Restart"], unit["Unit"]["StartLimitIntervalSec"]) == ("always", "0")
    _, command, *options = shlex.split(unit["Service"]["ExecStart"])
    assert (command, "--wait-for-device" in options) == (Path(LATENTD).name, True)
    (tmp_path / "latentd").mkdir()
    (tmp_path / "latentd/config.toml").write_text('device = "none"')
    home = {"env": environment() | {"XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}}
    last = tmp_path / f"latentd/presets/{LAST}.json"
    with Daemon(*options, **home) as daemon:
        daemon.send("/latentd/chord", "F2")
        daemon.send("/latentd/mode", "drone")
        wait_until(lambda: last.exists() and "drone" in last.read_text())
        os.killpg(daemon.process.pid, signal.SIGKILL)
    with Daemon(*options, **home) as daemon:
        daemon.wait_for(region="F2", mode="drone", voices=1, device="no device")
    last.write_text("")
    with Daemon(*options, **home) as daemon:
        assert "starting afresh" in daemon.log


@pytest.mark.parametrize(("device", "port"), [("jack", "latentd:midi_out"), ("none", "latentd-out:")])
def test_midi_out_plays_another_synth_and_leaves_no_note_hanging(server, device, port):
    with Probe(server) as probe, Daemon("--device", device, server=server) as daemon:
        probe.take_notes_from(port)
        for name in ("Am2", "C3"):
            daemon.send("/latentd/chord", name)
            wait_until(lambda name=name: probe.keys_held() == ears.CHORDS[name])
        assert not any(name.startswith("latentd-out") for name in daemon.status()["midi_inputs"])
        daemon.send("/latentd/mode", "drone")
        daemon.play_for(0.1)
        daemon.stop()
        wait_until(lambda: probe.keys_held() == ())


def test_a_named_midi_output_is_released_when_the_audio_process_dies(server):
    with (
        Probe(server) as probe,
        Daemon("--device", "none", "--midi-out", "ear:notes", server=server) as daemon,
    ):
        daemon.play_for(0.6)
        assert daemon.status()["midi_inputs"] == ["latentd", "keys:out"]
        daemon.send("/latentd/chord", "G3")
        wait_until(lambda: probe.keys_held() == ears.CHORDS["G3"])
        daemon.audio_process().kill()
        wait_until(lambda: probe.keys_held() == ())


def test_a_path_sounds_the_same_live_and_offline(tmp_path):
    (path := tmp_path / "a.path").write_text("tempo 200\nC3\nAm2 1/3\n0.1,0.1 2 glide\nG3 1/2\nrest 1/2")
    assert run("render", "--path", path, "--laps", 2, "-o", tmp_path / "offline.wav").returncode == 0
    with Daemon("--device", "none", "--path", path, "--record", tmp_path / "live.wav") as daemon:
        daemon.play_for(2.7)
    offline, live = (soundfile.read(tmp_path / f"{name}.wav")[0][:124_000] for name in ("offline", "live"))
    assert ears.level_db(live) > -35
    assert np.abs(live - offline).max() < 1e-5


@pytest.mark.parametrize("device", ["jack", "none"])
def test_the_sequencer_follows_a_real_midi_clock(server, device):
    options = ["--device", device, "--path", "thirds", "--daw", "--mode", "strike", "--midi-out", "latentd"]
    with Daemon(*options, server=server) as daemon, Probe(server) as probe:
        probe.play_into("latentd:midi_in" if device == "jack" else "latentd:latentd")
        probe.take_notes_from("latentd:midi_out" if device == "jack" else "latentd-out:")
        assert daemon.status()["transport"] is False
        start = probe.send(
            [(0, (0xFA,)), *((500 * tick, (0xF8,)) for tick in range(1, 180)), (90_000, (0xFC,))]
        )
        daemon.wait_for(transport=True)
        status = daemon.wait_for(transport=False)
    assert status["region"] == "Bdim2"
    if device == "jack":
        assert status["tempo"] == 240
        frames = sorted({frame - start for frame, data in probe.notes if data[0] == 0x90})
        assert frames == [500 + 24_000 * step for step in range(4)]
