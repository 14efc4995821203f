"""Trains on takes 0 to 7 of the paper's recordings with the default settings, and scores take 8."""

import os
import tempfile
from pathlib import Path

from benchmarks.commands import timed
from tests.support.rig import LATENTD, run


def main(options):
    if not options.data:
        raise SystemExit("fidelity needs --data, a folder of files named like piano_Am2_f_0.flac")
    with tempfile.TemporaryDirectory() as scratch:
        for name, takes in (("train", "[0-7]"), ("test", "8")):
            Path(scratch, name).mkdir()
            for path in options.data.resolve().glob(f"piano_*_{takes}.*"):
                Path(scratch, name, path.name).symlink_to(path)
        for seed in range(3):
            os.environ["XDG_CACHE_HOME"] = str(Path(scratch, f"cache-{seed}"))  # So that analysis counts
            model = Path(scratch, f"{seed}.safetensors")
            seconds, megabytes = timed(LATENTD, "train", Path(scratch, "train"), "--seed", seed, "-o", model)
            figures = run("eval", "--model", model, Path(scratch, "test"), "--json").stdout
            print(f"seed {seed}: {seconds:.0f} s, {megabytes} MB,", *figures.split(), flush=True)
