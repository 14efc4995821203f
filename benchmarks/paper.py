"""A paper model played live: the cost of its blocks, the wait for its decoder, and changes of model."""

import dataclasses
import tempfile
import time
from pathlib import Path

import numpy as np

from latentd import Instrument
from latentd.model.file import write_model
from latentd.model.library import load_model
from tests.support import ears
from tests.support.paper import untrained_model
from tests.support.rig import Daemon, JackServer, Probe

N_STRIKES, N_CHANGES = 12, 8
_random = np.random.default_rng(0)


def main(_options, widths=(8, 32)):
    """Time does not depend on what the weights are, so these are untrained."""
    for width in widths:
        paper = untrained_model(load_model("chords"), width)
        # Under the limiter, so that live and offline agree to the sample.
        paper = dataclasses.replace(paper, card=paper.card.model_copy(update={"output_gain": 0.3}))
        with tempfile.TemporaryDirectory() as folder, JackServer(synchronous=False) as server:
            write_model(paper, Path(folder, "paper.safetensors"))
            options = "--device", "jack", "--model-dir", folder, "--model", "paper", "--mode", "morph"
            with Daemon(*options, server=server) as daemon:
                time.sleep(10)  # The decoder compiles.
                heard = strike_new_places(daemon, server)
                change_models(daemon, width)
        report_delays(heard, Instrument(paper), width)


def strike_new_places(daemon, server):
    heard = []
    with Probe(server) as probe:
        probe.listen_to("latentd:out_")
        probe.play_into("latentd:midi_in")
        for z in _random.uniform(-1, 1, (N_STRIKES, 2)).tolist():
            daemon.send("/latentd/z", *z)
            start = probe.send([(0, (0x90, 60, 127)), (48_000, (0xB0, 120, 0))], lead_frames=4800)
            heard.append((z, probe.heard(start, 48_000)))
    return heard


def report_delays(heard, instrument, width):
    """From a MIDI note at a new z to its first sound, and to where it is the offline render within -60 dB."""
    first_ms, exact_ms = [], []
    for z, audio in heard:
        wanted = instrument.render(z=z, velocity=1, seconds=1)
        first_ms.append(ears.onset(audio) / 48)
        exact_ms.append(np.flatnonzero(np.abs(audio - wanted)[:, 0] > 1e-3 * np.abs(wanted).max())[-1] / 48)
    for name, delays_ms in (("first sound", first_ms), ("its own sound", exact_ms)):
        print(f"width {width}, {name}: median {np.median(delays_ms):.2f} ms, worst {max(delays_ms):.2f} ms")


def change_models(daemon, width):
    """Under 16 voices of a drone that keeps moving, beside the same time without a change."""
    daemon.send("/latentd/mode", "drone")
    for key in range(50, 65):
        daemon.send("/latentd/note", key, 50)
    for names in ([], ["chords", "paper"]):
        before = daemon.wait_for(voices=16)
        for turn in range(N_CHANGES):
            if names:
                daemon.send("/latentd/model", names[turn % 2])
            for _ in range(15):
                daemon.send("/latentd/xy", *_random.random(2).tolist())
                time.sleep(0.1)
        after = daemon.status()
        blocks, late, xruns = (after[name] - before[name] for name in ("blocks", "late_blocks", "xruns"))
        what = f"{N_CHANGES} changes" if names else "no change"
        print(
            f"width {width}, {what}: {late} late and {xruns} xruns in {blocks}; {after['block_ms']}",
            flush=True,
        )
