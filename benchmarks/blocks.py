"""Block times of the bundled models, paced like a callback."""

import itertools

import numpy as np

from latentd.engine.backend import prepare_jax

CASES = [(16, 128), (32, 128), (16, 64)]
STRIKES = {
    "each every 0.1 s, spread": {},
    "all in one block, every 0.1 s": {"together": True},
}


def main(_options):
    prepare_jax("cpu")
    from latentd.daemon.audio.workload import time_blocks
    from latentd.engine.engine import Engine
    from latentd.model.library import load_model

    for model, (n_voices, block_size) in itertools.product(("chords", "harmony", "keys"), CASES):
        engine = Engine(load_model(model), 48_000, n_voices, block_size)
        for name, strikes in STRIKES.items():
            times = time_blocks(engine, block_size, 2000, **strikes)
            p50, p99 = 1000 * np.percentile(times.took_s, [50, 99])
            print(
                f"{model}, {n_voices} voices, {block_size} frames, {name}: median {p50:.2f} ms, "
                f"99th {p99:.2f} ms ({times.p99_load:.0%}), {times.dropped_notes} notes dropped"
            )
