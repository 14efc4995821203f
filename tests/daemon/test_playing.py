"""The real command, played by real clients."""

import time

import mido
import numpy as np
import pytest
import soundfile

from tests.support import ears
from tests.support.packets import BAD
from tests.support.rig import Daemon, Probe, bundle, packet, run, wait_until

OUTPUTS = {"jack": "latentd:out_", "system": "PortAudio:out_"}


@pytest.mark.parametrize("device", OUTPUTS)
def test_osc_and_midi_play_the_right_chord_through_jack(server, model, device):
    with (
        Daemon(
            "--device",
            device,
            "--midi",
            "none" if device == "jack" else "keys",
            "--wait-for-device",
            server=server,
        ) as daemon,
        Probe(server) as probe,
    ):
        probe.listen_to(OUTPUTS[device])
        if device == "jack":
            probe.play_into("latentd:midi_in")
        else:
            daemon.wait_for(midi_inputs=["keys:out"])
        x, y = model.pad.centre_of(model.pad.find_region("Am2"))
        daemon.oscsend("/latentd/xy", "ff", x, y)
        daemon.wait_for(region="Am2", voices=1)
        assert ears.chord(probe.hear(0.6)) == "Am2"

        x, y = (round(127 * each) for each in model.pad.centre_of(model.pad.find_region("F3")))
        daemon.oscsend("/latentd/mode", "s", "morph")
        daemon.wait_for(mode="morph")
        start = probe.send(
            [(0, (0xB0, 120, 0)), (0, (0xB0, 16, x)), (0, (0xB0, 71, y)), (4800, (0x90, 55, 100))]
        )
        assert ears.chord(probe.heard(start + 14_400, 28_800), transposed=-5) == "F3"
        probe.send([(0, (0x90, 55, 0))])
        daemon.wait_for(voices=0)


def test_the_virtual_port_plays_and_daw_mode_opens_nothing_else(server):
    with Probe(server) as probe, Daemon("--device", "none", "--daw", server=server) as daemon:
        probe.play_into("latentd:latentd")
        probe.send([(0, (0x90, 60, 100))])
        daemon.wait_for(voices=1, mode="morph", midi_inputs=["latentd"])


def test_live_and_offline_give_the_same_audio(server, tmp_path):
    sweep = [(6000 + 250 * step, (0xB0, 16 + step % 2, step % 128)) for step in range(200)]
    keys = [(0, (0x90, 60, 100)), (3010, (0x91, 67, 80)), (20_050, (0xE1, 0, 96)), (30_030, (0x80, 60, 0))]
    timed = sorted([*keys, *sweep, (60_000, (0x81, 67, 0))], key=lambda pair: pair[0])
    frames = [0] + [frame for frame, _ in timed]
    track = [
        mido.Message.from_bytes(data, (frame - before) // 10)
        for before, (frame, data) in zip(frames, timed, strict=False)
    ]
    mido.MidiFile(ticks_per_beat=2400, tracks=[mido.MidiTrack(track)]).save(tmp_path / "set.mid")
    assert run("render", "--midi", tmp_path / "set.mid", "-o", tmp_path / "set.wav").returncode == 0
    offline = soundfile.read(tmp_path / "set.wav")[0][:64_000]

    with Daemon("--device", "jack", server=server), Probe(server) as probe:
        probe.listen_to("latentd:out_")
        probe.play_into("latentd:midi_in")
        live = probe.heard(probe.send(timed, lead_frames=24_000), len(offline))
    assert ears.level_db(live) > -35
    assert np.abs(live - offline).max() < 1e-5
    assert ears.click_db(live) < -75


def test_a_fast_osc_sweep_has_no_click(tmp_path):
    with Daemon("--device", "none", "--mode", "drone", "--snap", 0, "--record", tmp_path / "a.wav") as daemon:
        for step in range(1000):
            daemon.send("/3/xy", abs(step % 200 / 100 - 1), abs(step % 146 / 73 - 1))
            time.sleep(0.002)
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert ears.level_db(audio) > -35
    assert ears.click_db(audio) < -75


def test_dated_bundles_play_at_their_times(tmp_path):
    with Daemon("--device", "none", "--record", tmp_path / "a.wav") as daemon:
        now = time.time()
        daemon.send_raw(bundle(packet("/latentd/chord", "G3"), at=now + 2))
        daemon.send_raw(bundle(packet("/latentd/panic"), at=now + 1.8))
        daemon.send("/latentd/chord", "C2")
        daemon.wait_for(region="G3")
        daemon.play_for(0.8)
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert ears.chord(ears.after_onset(audio)) == "C2"
    assert ears.chord(audio[-36_000:-7200]) == "G3"


def test_junk_is_counted_and_the_next_good_message_plays(tmp_path):
    with Daemon("--device", "none", "--record", tmp_path / "a.wav") as daemon:
        refused = [
            *BAD.values(),
            packet("/xy", float("nan"), 0.5),
            packet("/*/*", b"blob"),
            packet("/\x1b[2J"),
        ]
        for data in refused * 5:
            daemon.send_raw(data)
            time.sleep(0.001)
        daemon.wait_for(osc_rejected=5 * len(refused), position=[0.5, 0.5], voices=0)
        daemon.send_raw(packet("/latentd/z", 3e38, -3e38))
        daemon.play_for(0.3)
        daemon.send("/latentd/chord", "Dm3")
        daemon.play_for(1.5)
        assert len(daemon.log.splitlines()) < 25
        assert "\x1b" not in daemon.log
    audio = soundfile.read(tmp_path / "a.wav")[0]
    assert ears.chord(audio[-36_000:-7200]) == "Dm3"
    assert abs(audio.mean()) < 1e-3


def test_after_a_flood_the_last_position_holds_and_no_note_sticks():
    with Daemon("--device", "none", "--mode", "morph") as daemon:
        for step in range(300):
            notes = [
                packet("/latentd/note", 40 + (step + key) % 50, velocity)
                for velocity in (90, 0)
                for key in range(30)
            ]
            daemon.send_raw(bundle(*notes, packet("/latentd/xy", step / 300, 0.9)))
            wait_until(lambda step=step: step % 30 or daemon.status()["osc_received"] == 61 * (step + 1))
        daemon.send("/latentd/xy", 0.25, 0.75)
        daemon.wait_for(position=[0.25, 0.75], voices=0, osc_received=300 * 61 + 1)
