"""What goes wrong on a stage, done to the real daemon."""

import dataclasses
import os
import resource
import signal
import socket
import subprocess

import numpy as np
import pytest
import soundfile

from latentd.model.file import write_model
from tests.support import ears
from tests.support.rig import Daemon, JackServer, Probe, all_ended, environment, run, wait_until


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_fades_out_finishes_the_recording_and_leaves_nothing(tmp_path, number):
    with Daemon("--device", "none", "--mode", "drone", "--record", tmp_path / "a.wav") as daemon:
        daemon.play_for(1)
        processes = daemon.processes()
        os.killpg(daemon.process.pid, number)  # As a terminal and systemd do.
        assert daemon.process.wait(30) == 0
        wait_until(lambda: all_ended(processes))
        assert "Traceback" not in daemon.log
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert ears.chord(audio[12_000:40_000])
    assert np.abs(audio[-48:]).max() < 1e-4
    assert ears.click_db(audio) < -75


def test_it_stops_while_a_controller_is_sending(server):
    with Probe(server) as probe, Daemon("--device", "none", "--midi", "keys", server=server) as daemon:
        probe.send([(20 * step, (0xB0, 16, step % 2)) for step in range(50_000)])
        wait_until(lambda: daemon.status()["position"][0] < 0.1)
        assert daemon.stop() == 0


def test_ctrl_c_during_start_up_is_quiet():
    with Daemon("--device", "none", ready=False) as daemon:
        processes = wait_until(lambda: len(daemon.processes()) == 3 and daemon.processes())
        wait_until(lambda: any("jaxlib" in each.path for each in daemon.audio_process().memory_maps()))
        os.killpg(daemon.process.pid, signal.SIGINT)
        assert daemon.process.wait(30) == 0
        wait_until(lambda: all_ended(processes))
        assert "Traceback" not in daemon.log


def test_a_killed_daemon_leaves_nothing_and_its_recording_opens(tmp_path):
    with Daemon("--device", "none", "--mode", "drone", "--record", tmp_path / "a.wav") as daemon:
        daemon.play_for(2)
        processes, played = daemon.processes(), daemon.status()["blocks"] * 128
        daemon.stop(signal.SIGKILL)
        wait_until(lambda: all_ended(processes))
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert len(audio) > played - 48_000
    assert ears.chord(audio[-28_800:])


def test_with_no_sound_card_and_no_midi_it_says_so_and_serves(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    (tmp_path / "rtmidi.py").write_text("raise ImportError('libasound.so.2 is missing')")
    with Daemon(env=environment() | {"PYTHONPATH": str(tmp_path)}) as daemon:
        daemon.oscsend("/xy1", "ff", 0.1, 0.1)
        daemon.wait_for(voices=1, backend="cpu", device="the page")
        assert daemon.log.count("no sound: PortAudio is not installed") == daemon.log.count("no MIDI: ") == 1
        assert "a tablet needs --lan" in daemon.banner
        control = daemon.processes()[0]
        assert {each.laddr.ip for each in control.net_connections()} <= {"127.0.0.1", "::1"}
        assert not any("jaxlib" in each.path for each in control.memory_maps())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--device", "hw:77"], ["'hw:77'", "system, JACK", "busy"]),
        (["--device", "system", "--sample-rate", "22050"], ["try --sample-rate 48000"]),
        (["--device", "none", "--midi", "moog"], ["no MIDI input matches 'moog'"]),
        (["--device", "none", "--backend", "gpu"], ["--backend gpu", "--backend cpu"]),
    ],
)
def test_something_named_and_missing_is_an_error(server, monkeypatch, arguments, said):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    result = run("--osc-port", 0, "--http-port", 0, *arguments, server=server)
    assert result.returncode == 2
    assert all(words in result.stderr.splitlines()[-1] for words in said), result.stderr


@pytest.mark.parametrize(
    ("option", "kind"), [("--osc-port", socket.SOCK_DGRAM), ("--http-port", socket.SOCK_STREAM)]
)
def test_a_port_in_use_is_an_error(option, kind):
    with socket.socket(type=kind) as taken:
        taken.bind(("127.0.0.1", 0))
        result = run("--osc-port", 0, "--http-port", 0, option, taken.getsockname()[1])
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "is in use" in result.stderr
    assert option in result.stderr


def test_changing_model_under_a_drone_is_seamless_and_a_bad_one_changes_nothing(model, tmp_path):
    write_model(
        dataclasses.replace(model, slot_hz=model.slot_hz * 2 ** (3 / 12)), tmp_path / "higher.safetensors"
    )
    (tmp_path / "broken.safetensors").write_bytes((tmp_path / "higher.safetensors").read_bytes()[:-9])
    options = ["--device", "none", "--mode", "drone", "--model-dir", tmp_path, "--record", tmp_path / "a.wav"]
    with Daemon(*options) as daemon:
        daemon.send("/latentd/chord", "G2")
        for name, said in (
            ("broken", "is damaged"),
            (str(tmp_path / "higher.safetensors"), "there is no model"),
        ):
            daemon.send("/latentd/model", name)
            wait_until(lambda said=said: said in daemon.log)
        daemon.play_for(1)
        assert daemon.status()["model"] == "chords"
        daemon.send("/latentd/model", "higher")
        daemon.wait_for(model="higher")
        daemon.play_for(1.5)
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert ears.chord(audio[16_000:44_000]) == ears.chord(audio[-36_000:-7200], transposed=3) == "G2"
    assert ears.click_db(audio) < -75
    levels = [ears.level_db(audio[at : at + 960]) for at in range(16_000, len(audio) - 12_000, 240)]
    assert min(levels) > np.median(levels) - 9


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_crashed_or_hung_audio_process_comes_back_with_its_state(number):
    with (
        JackServer(1024, synchronous=False) as server,
        Daemon("--device", "jack", server=server) as daemon,
        Probe(server) as probe,
    ):
        probe.listen_to("latentd:out_")
        for address, value in (("chord", "Bdim2"), ("mode", "drone"), ("gain", 0.5), ("transpose", 2)):
            daemon.send(f"/latentd/{address}", value)
        daemon.play_for(1)
        before = daemon.wait_for(transpose=2)
        daemon.audio_process().send_signal(number)
        daemon.wait_for(restarts=1, voices=1, **{name: before[name] for name in ("position", "mode", "gain")})
        daemon.play_for(0.3)
        assert ears.chord(np.nan_to_num(probe.hear(0.6)), transposed=2) == "Bdim2"
        assert "starting the sound again" in daemon.log


@pytest.mark.parametrize("device", ["jack", "system"])
def test_it_waits_for_the_server_and_outlives_it(device):
    options = ["--device", device, "--wait-for-device", "--mode", "drone", "--midi", "none"]
    with Daemon(*options, server=JackServer, ready=False) as daemon:
        wait_until(lambda: "waiting: " in daemon.log)
        with JackServer():
            daemon.wait_for_ready().send("/latentd/chord", "Em3")
            daemon.wait_for(region="Em3")
        daemon.wait_for(playing=False)
        daemon.send("/latentd/chord", "C3")
        with JackServer(256, 44_100) as server, Probe(server) as probe:
            daemon.wait_for(playing=True, sample_rate=44_100, region="C3")
            probe.listen_to("latentd:out_" if device == "jack" else "PortAudio:out_")
            daemon.play_for(0.5)
            assert ears.chord(probe.hear(0.6), 44_100) == "C3"


def test_it_follows_a_new_block_size_and_a_stalled_server(server):
    with Daemon("--device", "jack", "--mode", "drone", server=server) as daemon:
        subprocess.run(["jack_bufsize", "512"], env=environment(server), check=True, capture_output=True)
        region = daemon.wait_for(block_size=512, restarts=0)["region"]
        assert "block size is now 512" in wait_until(lambda: daemon.log)
        server.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: "has stalled" in daemon.log)
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "runs again" in daemon.log)
        daemon.wait_for(restarts=0, voices=1)
        with Probe(server) as probe:
            probe.listen_to("latentd:out_")
            daemon.play_for(0.3)
            assert ears.chord(probe.hear(0.6)) == region


def test_an_unplugged_controller_lets_go_and_is_opened_again(server):
    with Daemon("--device", "none", "--mode", "drone", server=server) as daemon:
        for _ in range(2):
            with Probe(server) as probe:
                daemon.wait_for(midi_inputs=["latentd", "keys:out"])
                probe.send([(0, (0xB0, 64, 127)), (0, (0x90, 60, 100))])
                daemon.wait_for(voices=2)
            daemon.wait_for(midi_inputs=["latentd"], voices=1)
        assert daemon.log.count("its notes are released") == 2


def test_a_full_disk_stops_the_recording_and_not_the_sound(tmp_path):
    with Daemon("--device", "none", "--mode", "drone", "--record", tmp_path / "a.wav") as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (500_000, 500_000))
        daemon.wait_for(recording=None)
        daemon.play_for(0.3)
        assert daemon.status()["voices"] == 1
        wait_until(lambda: "the sound goes on" in daemon.log)
        assert daemon.stop() == 0
    assert ears.chord(soundfile.read(tmp_path / "a.wav")[0][-28_800:])


def test_overload_sheds_voices_and_names_the_setting():
    with Daemon("--device", "none", "--voices", 512, "--sample-rate", 96_000, "--mode", "drone") as daemon:
        for step in range(3000):
            daemon.send("/latentd/note", 30 + step % 90, 40)
            daemon.send("/latentd/xy", step % 100 / 100, 0.5)
            if step % 20 == 0 and daemon.status()["shed_voices"]:
                break
            daemon.play_for(0.001)
        wait_until(lambda: "lower --voices or raise --block-size" in daemon.log)
        assert daemon.status()["restarts"] == 0
