"""Memory and delay over a long set."""

import time

import numpy as np

from benchmarks import latency
from tests.support.rig import Daemon, JackServer, Probe


def main(options):
    random, minutes = np.random.default_rng(0), options.minutes or 30
    with JackServer(synchronous=False) as server, Daemon("--device", "jack", server=server) as daemon:
        for part in range(3):
            end_s = time.monotonic() + minutes * 30 * (part > 0)
            while time.monotonic() < end_s:
                daemon.send("/latentd/note", int(random.integers(48, 72)), int(random.choice([0, 0, 90])))
                daemon.send("/latentd/xy", *random.random(2).tolist())
                time.sleep(0.02)
            daemon.send("/latentd/panic")
            status, megabytes = (
                daemon.status(),
                sum(each.memory_info().rss for each in daemon.processes()) >> 20,
            )
            late = f"{status['late_blocks']} late blocks in {status['blocks']}, {status['restarts']} restarts"
            with Probe(server) as probe:
                probe.listen_to("latentd:out_")
                title = f"after {minutes * part / 2:g} minutes, {megabytes} MB, {late}; OSC"
                latency.report(title, probe, latency.send_osc(probe, daemon))
