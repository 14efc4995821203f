"""50,000 OSC messages a second at the daemon while it and FluidSynth play side by side."""

import multiprocessing
import socket
import time

import numpy as np

from benchmarks.peer import fluidsynth
from tests.support.rig import Daemon, JackServer, Probe, packet

MESSAGES_PER_S = 50_000
SECONDS = 60
LAST_POSITION = [0.25, 0.75]


def main(_options):
    context = multiprocessing.get_context("spawn")
    with (
        JackServer(synchronous=False) as server,
        fluidsynth(server),
        Daemon("--device", "jack", "--mode", "morph", server=server) as daemon,
        Probe(server) as probe,
        context.Pool(3) as others,  # Busy Python in this process would hold up the probe, and so the server.
    ):
        probe.play_into("fluidsynth.*midi")
        keys = [(4800 * step, (0x90, 48 + step % 24, 90)) for step in range(10 * SECONDS + 60)]
        probe.send(keys)
        gaps = others.map_async(count_gaps, ["latentd:out_1", "fluidsynth.*:left"], 1)
        time.sleep(2)
        before = daemon.status()
        (sent, rate), after = others.apply(flood, [daemon.osc_port]), daemon.status()
        daemon.send("/latentd/xy", *LAST_POSITION)
        daemon.wait_for(position=LAST_POSITION, voices=0)
        change = {
            name: after[name] - before[name] for name in ("blocks", "late_blocks", "xruns", "shed_voices")
        }
        print(f"{rate:.0f} messages a second, {sent + 1 - daemon.status()['osc_received']} lost; {change}")
        print(f"block time {after['block_ms']}; the last position held and every note ended")
        print("gaps heard: latentd {}, FluidSynth {}".format(*gaps.get()))


def flood(port):
    """Moves in bursts of a millisecond's worth, and 20 notes a second that last 0.4 s."""
    angles = np.linspace(0, 2 * np.pi, MESSAGES_PER_S, endpoint=False)
    moves = [
        packet("/latentd/xy", float(0.5 + 0.4 * np.cos(a)), float(0.5 + 0.4 * np.sin(a))) for a in angles
    ]
    burst, sent = MESSAGES_PER_S // 1000, 0
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.connect(("127.0.0.1", port))
        started_s = time.perf_counter()
        for ms in range(1000 * SECONDS):
            time.sleep(max(started_s + ms / 1000 - time.perf_counter(), 0))
            packets = moves[ms % 1000 * burst :][:burst]
            if ms % 50 == 0:
                packets.append(packet("/latentd/note", 48 + (ms // 50 - 8) % 24, 0))
                if ms < 1000 * SECONDS - 400:
                    packets.append(packet("/latentd/note", 48 + ms // 50 % 24, 90))
            for each in packets:
                udp.send(each)
            sent += len(packets)
    return sent, sent / (time.perf_counter() - started_s)


def count_gaps(port_pattern):
    """Cycles that this listener missed, or in which it got the last block again."""
    import jack

    client = jack.Client("gaps", no_start_server=True, servername=JackServer.name)
    port, heard = client.inports.register("in"), []
    client.set_process_callback(lambda _: heard.append((client.last_frame_time, port.get_array()[0])))
    with client:
        client.connect(client.get_ports(port_pattern, is_audio=True, is_output=True)[0], port)
        time.sleep(SECONDS + 5)  # A client that leaves during the flood would cause xruns of its own.
    frames, samples = np.array(heard[750:]).T
    return int(np.sum((np.diff(frames) != 128) | (np.diff(samples) == 0) & (samples[1:] != 0)))
