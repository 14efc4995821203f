"""How long alto, tenor and bass take to follow a key on JACK, and what that costs beside a plain chord."""

import time

import numpy as np

from benchmarks.whole_set import SCALE
from tests.support.rig import Daemon, JackServer, Probe

N_NOTES, APART_FRAMES, HELD_FRAMES = 200, 7200, 5000


def main(_options):
    random = np.random.default_rng(0)
    keys = random.choice(SCALE, N_NOTES).tolist()
    frames = (APART_FRAMES * np.arange(N_NOTES) + random.integers(0, 1000, N_NOTES)).tolist()
    notes = zip(frames, keys, strict=True)
    tune = [(at + HELD_FRAMES * up, (0x90, key, 90 * (not up))) for at, key in notes for up in (0, 1)]
    for switch in ("--no-harmonize", "--harmonize"):
        with (
            JackServer(synchronous=False) as server,
            Daemon("--device", "jack", switch, server=server) as daemon,
            Probe(server, n_inputs=0) as probe,
        ):
            probe.play_into("latentd:midi_in")
            probe.take_notes_from("latentd:midi_out")
            before, start = daemon.status(), probe.send(tune)
            time.sleep(N_NOTES * APART_FRAMES / server.rate + 0.5)
            after = daemon.wait_for(voices=0)
        struck = np.array([frame - start for frame, data in probe.notes if data[0] == 0x90])
        chords = [struck[(struck >= at) & (struck < at + HELD_FRAMES)] - at for at in frames]
        delays_ms = [chord.max() / 48 if len(chord) > 1 else np.inf for chord in chords]
        p50, p99 = np.percentile(delays_ms, [50, 99], method="nearest")
        blocks, late = (after[name] - before[name] for name in ("blocks", "late_blocks"))
        print(f"{switch}: from a key to its last note on MIDI out, median {p50:.2f} ms, 99th {p99:.2f} ms")
        print(f"{late} late blocks in {blocks}; {after['block_ms']}; {len(probe.keys_held())} stuck notes")
