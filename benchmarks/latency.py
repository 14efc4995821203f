"""From the event sent to the sound recorded, in JACK's frames, for latentd and FluidSynth."""

import socket
import time

import numpy as np

from benchmarks.peer import fluidsynth
from tests.support.rig import Daemon, JackServer, Probe, packet

N_NOTES = 300
HEARD = 10 ** (-80 / 20)
_random = np.random.default_rng(0)


def main(_options):
    with JackServer(synchronous=False) as server:
        with fluidsynth(server), Probe(server) as probe:
            probe.listen_to("fluidsynth.*:(left|right)")
            probe.play_into("fluidsynth.*midi")
            report("FluidSynth, JACK MIDI", probe, send_midi(probe))
        with Daemon("--device", "jack", server=server) as daemon, Probe(server) as probe:
            probe.listen_to("latentd:out_")
            probe.play_into("latentd:midi_in")
            report("latentd, JACK MIDI", probe, send_midi(probe))
            report("latentd, OSC", probe, send_osc(probe, daemon))
        with Daemon("--device", "system", "--daw", server=server) as daemon, Probe(server) as probe:
            probe.listen_to("PortAudio:out_")
            probe.play_into("latentd:latentd")
            sent = send_midi(probe)
            report("latentd, python-rtmidi to sounddevice", probe, sent)
            # RtMidi's JACK port drops each message's frame, and hands it over as its cycle starts.
            report("the same, from that hand-over", probe, sent - (sent - probe.blocks[0][0]) % 128)
            report("latentd, OSC to sounddevice", probe, send_osc(probe, daemon))


def send_midi(probe):
    frames = 4800 * np.arange(N_NOTES) + _random.integers(0, 1280, N_NOTES)
    timed = [each for at in frames.tolist() for each in ((at, (0x90, 60, 110)), (at + 1500, (0xB0, 120, 0)))]
    return probe.send(timed, lead_frames=48_000) + frames


def send_osc(probe, daemon):
    frames, strike = [], packet("/latentd/note", 60, 110)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.connect(("127.0.0.1", daemon.osc_port))
        for _ in range(N_NOTES):
            time.sleep(_random.uniform(0.05, 0.08))
            frames.append(probe.ear.frame_time)
            udp.send(strike)
            time.sleep(0.03)
            udp.send(packet("/latentd/panic"))
    return np.array(frames)


def report(name, probe, sent):
    audio = np.abs(np.nan_to_num(probe.heard(sent[0] - 200, sent[-1] - sent[0] + 2000))).max(axis=1)
    windows = [audio[frame - sent[0] :][:1700] > HEARD for frame in sent]
    delays_ms = [(window.argmax() - 200) / 48 if window.any() else np.inf for window in windows]
    p5, p50, p95 = np.percentile(delays_ms, [5, 50, 95], method="nearest")
    print(
        f"{name}: median {p50:.2f} ms, jitter {p95 - p5:.2f} ms, {np.isinf(delays_ms).sum()} unheard",
        flush=True,
    )
