"""The standard hard workload, paced like a callback. `latentd bench` and `--backend auto` both time it."""

import time
from typing import NamedTuple

import numpy as np

from latentd import events
from latentd.daemon.audio.priority import real_time
from latentd.engine.engine import Engine
from latentd.parameters import GLIDE, MODE
from latentd.synthesis.controls import SEGMENT_FRAMES

RESTRIKE_S = 0.1


class BlockTimes(NamedTuple):
    took_s: np.ndarray
    deadline_s: float
    dropped_notes: int
    real_time: bool

    @property
    def p99_load(self) -> float:
        return float(np.percentile(self.took_s, 99)) / self.deadline_s


def schedule_block(
    engine: Engine, block_size: int, restrike_s: float = RESTRIKE_S, together: bool = False
) -> None:
    """The pad circles without a rest, and each voice is stolen and struck again every `restrike_s`.

    The strikes are spread evenly, or come `together` within one block.
    """
    frame, n_voices = engine.frame, engine.voices.limit
    angle = 2 * np.pi * frame / engine.sample_rate
    engine.schedule(frame, events.touch((0.5 + 0.4 * np.cos(angle), 0.5 + 0.4 * np.sin(angle))))
    period = max(round(restrike_s * engine.sample_rate / block_size), 1) * block_size
    offsets = (np.arange(n_voices) * (block_size if together else period) // n_voices - frame) % period
    for voice in np.flatnonzero(offsets < block_size).tolist():
        engine.schedule(
            frame + int(offsets[voice]), events.note(48 + voice % 24, 0.8, channel=1 + voice // 24)
        )


def begin(engine: Engine, glide_s: float = 1.0) -> None:
    """A long glide keeps every voice at a z of its own."""
    engine.reset()
    engine.schedule(0, events.setting(MODE, MODE.from_choice("morph")))
    engine.schedule(0, events.setting(GLIDE, glide_s))


def rehearse(engine: Engine) -> None:
    """Runs each kernel once and leaves the engine reset. Otherwise the first note would make a block late."""
    begin(engine)
    for _ in range(12):
        schedule_block(engine, SEGMENT_FRAMES)
        engine.render(SEGMENT_FRAMES)
    engine.reset()


def time_blocks(
    engine: Engine, block_size: int, n_blocks: int, restrike_s: float = RESTRIKE_S, together: bool = False
) -> BlockTimes:
    """Leaves the engine reset."""
    begin(engine)
    period_s, took_s = block_size / engine.sample_rate, np.empty(n_blocks)
    with real_time() as granted:
        due_s = time.perf_counter()
        for block in range(n_blocks):
            schedule_block(engine, block_size, restrike_s, together)
            due_s = max(due_s + period_s, time.perf_counter() + period_s / 10)
            time.sleep(max(due_s - time.perf_counter(), 0))
            started_s = time.perf_counter()
            engine.render(block_size)
            took_s[block] = time.perf_counter() - started_s
    times = BlockTimes(took_s, period_s, engine.voices.dropped, granted)
    engine.reset()
    return times
