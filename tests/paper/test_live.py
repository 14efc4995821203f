"""A paper model in the daemon, with its real worker."""

import signal

import numpy as np

from latentd.model.file import write_model
from tests.support import ears
from tests.support.paper import untrained_model
from tests.support.rig import Daemon, JackServer, Probe, all_ended, wait_until


def test_it_plays_from_stand_ins_and_then_from_its_worker_and_changes_to_modal(model, tmp_path):
    write_model(paper := untrained_model(model), tmp_path / "paper.safetensors")
    options = ["--device", "jack", "--mode", "drone", "--model", tmp_path / "paper.safetensors"]
    with JackServer(1024) as server, Daemon(*options, server=server) as daemon, Probe(server) as probe:
        probe.listen_to("latentd:out_")

        def wait_to_hear(chord):
            """None is the buzz of the untrained decoder, which is mono as all buffers are."""

            def heard():
                audio = np.nan_to_num(probe.hear(0.3))
                is_buzz = len(ears.peaks(audio)) > 20 and np.array_equal(*audio.T)
                return ears.level_db(audio) > -90 and (ears.chord(audio) == chord if chord else is_buzz)

            wait_until(heard, 300)  # The worker is niced, and compiles first.

        (worker,) = daemon.audio_process().children()
        assert worker.nice() >= 10
        worker.send_signal(signal.SIGSTOP)
        z = paper.stand_ins["latents"][paper.pad.find_region("G2")] + 0.01
        daemon.send("/latentd/z", *z.tolist())
        wait_to_hear("G2")
        worker.send_signal(signal.SIGCONT)
        wait_to_hear(None)
        daemon.send("/latentd/model", "chords")
        wait_to_hear("G2")
        wait_until(lambda: all_ended([worker]))
