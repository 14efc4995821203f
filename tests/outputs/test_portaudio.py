"""PortAudio's real ALSA host, on PCMs that the test defines. It lists them once for each process."""

import json
import subprocess
import sys

import pytest

from tests.support.rig import JackServer, environment

ASOUNDRC = """
pcm.!default { type null }
pcm.fixed { type jack; playback_ports { 0 system:playback_1; 1 system:playback_2 } }
"""
PLAY = """
import json, sys, time
import numpy as np
from latentd.errors import UserError
from latentd.outputs.portaudio import PortAudioOutput

times_s = []
def render(n_frames, *_):
    times_s.append(time.perf_counter())
    return np.zeros((n_frames, 2), np.float32), ()
try:
    output = PortAudioOutput(*json.loads(sys.argv[1]))
except UserError as error:
    sys.exit(str(error))
output.start(render, None)
while len(times_s) < 8:
    time.sleep(0.01)
n_before = len(times_s)
output.close()
print(json.dumps([output.description, output.sample_rate, len(times_s) - n_before]))
"""


@pytest.fixture
def server():
    with JackServer(256) as running:  # At 128 frames, PortAudio 19.6 does not list the plug-in.
        yield running


@pytest.fixture
def play(tmp_path):
    def run(device, rate=None, block_size=128, server=None, **more):
        (tmp_path / ".asoundrc").write_text(ASOUNDRC)
        command = [sys.executable, "-c", PLAY, json.dumps([device, False, rate, block_size])]
        variables = environment(server) | {"HOME": str(tmp_path)} | more
        return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)

    return run


def test_a_pcm_that_takes_any_rate_plays_at_48_khz(play):
    assert json.loads(play(None).stdout)[:2] == ["default, ALSA", 48_000]


def test_a_refused_rate_is_one_line(play, server):
    (line,) = play("fixed", 22_050, server=server).stderr.splitlines()
    assert line.endswith("try --sample-rate 48000")


def test_closing_plays_out_what_is_in_the_buffer(play, server):
    *_, n_blocks_after = json.loads(play("fixed", block_size=2048, server=server).stdout)
    assert n_blocks_after >= 2


def test_a_portaudio_that_cannot_start_is_one_line(play, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise Exception('PulseAudio_Initialize: cannot connect')")
    (line,) = play(None, PYTHONPATH=f"{tmp_path}:.").stderr.splitlines()
    assert "PortAudio cannot start (PulseAudio" in line
