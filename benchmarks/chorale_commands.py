"""Each chorale command from start to end, on three sizes, and its longest silence on a terminal."""

import contextlib
import os
import pty
import subprocess
import tempfile
import time

import numpy as np

from tests.support.rig import LATENTD

LINES = (
    "compose --bars {bars} --seed 1 -o a.txt",
    "decode a.txt -o a.mid",
    "decode a.txt -o a.musicxml",
    "decode a.txt -o a.wav",
    "encode a.mid -o b.txt",
    "encode a.musicxml -o b.txt",
    "harmonize a.mid -o b.mid",
    "harmonize a.musicxml -o b.musicxml",
)


def report(line, folder):
    screen, terminal = pty.openpty()
    moments_s = [time.perf_counter()]
    command, environment = [LATENTD, "chorale", *line.split()], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # That is how a closed terminal ends.
            while os.read(screen, 1 << 16):
                moments_s.append(time.perf_counter())
    os.close(screen)
    assert process.returncode == 0
    gaps_s = np.diff([*moments_s, time.perf_counter()])
    print(f"{line}: {gaps_s.sum():.1f} s, silent for at most {gaps_s.max():.1f} s", flush=True)


def run_lines(bars):
    with tempfile.TemporaryDirectory() as folder:
        for line in LINES:
            report(f"{line.format(bars=bars)} --force", folder)


def main(_options):
    for bars in (2, 16, 160):
        run_lines(bars)
    report("eval", None)
