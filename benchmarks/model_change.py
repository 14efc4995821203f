"""Late blocks while the model changes under 16 voices, beside the same time without a change."""

import time

from tests.support.rig import Daemon, JackServer

N_CHANGES = 100


def main(_options):
    with (
        JackServer(synchronous=False) as server,
        Daemon("--device", "jack", "--mode", "drone", server=server) as daemon,
    ):
        for key in range(50, 65):
            daemon.send("/latentd/note", key, 50)
        for address, values in (("/latentd/snap", [1]), ("/latentd/model", ["harmony", "keys", "chords"])):
            before = daemon.wait_for(voices=16)
            for count in range(N_CHANGES):
                daemon.send(address, values[count % len(values)])
                time.sleep(0.2)
            after = daemon.status()
            blocks, late = (after[name] - before[name] for name in ("blocks", "late_blocks"))
            print(f"{N_CHANGES} times {address}: {late} late blocks in {blocks}; {after['block_ms']}")
