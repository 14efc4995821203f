"""FluidSynth, the C sampler that latentd is measured beside, on the piano that the model learnt."""

import contextlib
import subprocess

from latentd_train.sampler import STEINWAY
from tests.support.rig import environment, wait_until

OPTIONS = ["-R0", "-C0", "-r48000", "-g1", "-o", "synth.dynamic-sample-loading=1"]


@contextlib.contextmanager
def fluidsynth(server):
    command = ["fluidsynth", "-a", "jack", "-m", "jack", *OPTIONS, STEINWAY]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": environment(server)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **quiet) as process:
        try:
            listing = ["jack_lsp", "-s", server.name]
            wait_until(lambda: subprocess.run(listing, capture_output=True).stdout.count(b"fluidsynth") >= 3)
            yield process
        finally:
            process.terminate()
