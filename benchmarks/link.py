"""How far each step is from a Link peer's beat as it leaves the loudspeaker, in a network namespace."""

import asyncio
import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.support.namespace import run_in_own_network
from tests.support.rig import Daemon, JackServer, Probe, environment

TEMPO, SECONDS = 240, 20


def main(_options):
    errors_ms = np.array(run_in_own_network("benchmarks.link"))
    low, median, high = np.percentile(errors_ms, [5, 50, 95])
    print(f"{len(errors_ms)} steps: median {median:+.2f} ms, {low:+.2f} to {high:+.2f} from 5th to 95th")


async def step_errors_ms(path):
    import aalink

    peer = aalink.Link(TEMPO)
    peer.quantum, peer.start_stop_sync_enabled, peer.enabled = 4, True, True
    await asyncio.sleep(0.6)
    options = "--device", "jack", "--clock", "link", "--path", path, "--no-transport"
    with (
        JackServer(synchronous=False) as server,
        Daemon(*options, server=server) as daemon,
        Probe(server, n_inputs=0) as probe,
    ):
        probe.take_notes_from("latentd:midi_out")
        daemon.wait_for(tempo=TEMPO)
        peer.playing, readings = True, []
        for _ in range(100 * SECONDS):
            await asyncio.sleep(0.01)
            readings.append((probe.ear.frame_time, peer.beat))
        ports = subprocess.check_output(
            ["jack_lsp", "-l", "latentd:out_1"], env=environment(server), text=True
        )
    latency_frames = int(re.search(r"playback latency = \[ \d+ (\d+)", ports)[1])
    struck = np.unique([frame for frame, (status, *_) in probe.notes if status == 0x90])
    beats = np.interp(struck[:-1] + latency_frames, *np.transpose(readings))
    return ((beats - beats.round()) * 60_000 / TEMPO).tolist()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "beats.path")).write_text("C3\nF3\n")
        print(json.dumps(asyncio.run(step_errors_ms(path))))
