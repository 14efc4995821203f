"""Start-up, idling, and offline rendering beside FluidSynth, all through the real command."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import mido
import numpy as np

from benchmarks import peer
from tests.support.rig import LATENTD, Daemon, JackServer


def main(_options):
    print(f"--help: {np.median([timed(LATENTD, '--help')[0] for _ in range(5)]):.2f} s")
    with JackServer(synchronous=False) as server:
        for device in ("jack", "system", "none"):
            starts_s = []
            for _ in range(3):
                started_s = time.perf_counter()
                with Daemon("--device", device, server=server) as daemon:
                    starts_s.append(time.perf_counter() - started_s)
                    if len(starts_s) == 3:
                        idle = idle_share(daemon)
            print(f"--device {device}: ready in {max(starts_s[1:]):.2f} s; idle, {idle:.1%} of a core")
    with tempfile.TemporaryDirectory() as folder:
        song, sound = Path(folder, "a.mid"), Path(folder, "a.wav")
        ours = [LATENTD, "render", "--midi", song, "--mode", "morph", "--force", "-o", sound]
        theirs = ["fluidsynth", "-niq", *peer.OPTIONS, "-F", sound, peer.STEINWAY, song]
        for name, command, playing in (
            ("latentd, still pad", ours, {}),
            ("latentd, moving pad", ours, {"moving": True}),
            ("harmony, moving pad", [*ours, "--model", "harmony"], {"moving": True}),
            ("keys, moving pad", [*ours, "--model", "keys"], {"moving": True}),
            ("FluidSynth, the same triads", theirs, {"triad": (0, 4, 7)}),
        ):
            _, (short_s, short_mb), (long_s, long_mb) = [  # The first may have to compile.
                write_song(song, seconds, **playing) or timed(*command) for seconds in (31, 10, 310)
            ]
            speed = 300 / (long_s - short_s)
            print(
                f"render, {name}: {speed:.1f} times real time; {short_mb} MB for 10 s, {long_mb} MB for 310 s"
            )


def timed(*command):
    """Seconds, and peak megabytes."""
    started_s = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_kb = 0
    while process.poll() is None:  # getrusage would count this process's own peak as the child's.
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak_kb = int(found[1])
        time.sleep(0.005)
    assert process.returncode == 0
    return time.perf_counter() - started_s, peak_kb // 1024


def idle_share(daemon, seconds=10):
    before = sum(sum(each.cpu_times()[:2]) for each in daemon.processes())
    time.sleep(seconds)
    return (sum(sum(each.cpu_times()[:2]) for each in daemon.processes()) - before) / seconds


def write_song(path, seconds, moving=False, triad=(0,)):
    """16 keys are always down, and each is struck again every 2 s."""
    track, channels = mido.MidiTrack(), [0, 1, 2, 3, 4, 5, 6, 7]
    for step in range(40 * seconds):
        for voice in range(16) if step == 0 else [step // 5 % 16] * (step % 5 == 0):
            for velocity in (0, 70):
                keys = [48 + voice + interval for interval in triad]
                track += [
                    mido.Message("note_on", channel=channels[voice % 8], note=key, velocity=velocity)
                    for key in keys
                ]
        value = round(63 + 60 * np.sin(step / 9 + step % 2)) if moving else 64
        track.append(mido.Message("control_change", control=16 + step % 2, value=value, time=24))
    mido.MidiFile(tracks=[track]).save(path)
