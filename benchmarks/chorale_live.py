"""The live chorale players: the time of each call, and their music over two hours."""

import gc
import time
from collections import Counter

import numpy as np

from latentd.chorale.choir.rules import find_parallels
from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.live.composer import Composer
from latentd.chorale.music.frames import RANGES, SOPRANO
from latentd.chorale.network.weights import read_weights
from latentd_train.chorale.corpus import load_corpus

TWO_HOURS = 2 * 60 * 72 * 4  # 16ths, at 72 beats a minute


def timed(times_ms, call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    times_ms.setdefault(call.__qualname__, []).append(1000 * (time.perf_counter() - start))
    return result


def accompany(weights, times_ms):
    accompanist, counts = Accompanist(weights), Counter()
    for chorale in load_corpus(None).splits["test"]:
        frames, positions, bar_frames = np.flatnonzero(chorale.struck[:, SOPRANO]), *chorale.bar_grid()
        for clocked in (False, True):
            accompanist.reset()
            chords = []
            for frame in frames:
                note = int(chorale.pitches[frame, SOPRANO])
                clock = (int(positions[frame]), int(bar_frames[frame])) * clocked
                chords.append((note, *timed(times_ms, accompanist.harmonise, note, *clock)))
                timed(times_ms, accompanist.idle)
                counts["in the piece's key"] += accompanist.heard_key.number == chorale.key.number
            counts["notes"] += len(chords)
            counts["parallels"] += len(find_parallels(np.array(chords)))
            counts["crossings"] += int((np.diff(chords) > 0).any(axis=1).sum())
    print("Accompanist, on held-out melodies:", dict(counts))


def compose(weights, times_ms, temperature):
    composer, frames = Composer(weights), []
    for _ in range(TWO_HOURS):
        frames.append(timed(times_ms, composer.step, temperature))
        timed(times_ms, composer.idle)
    pitches, struck = map(np.array, zip(*frames, strict=True))
    bars = pitches.reshape(-1, 64)
    print(
        f"Composer at {temperature}: {len(bars)} bars, {len(np.unique(bars, axis=0))} of them different,",
        f"{len(find_parallels(pitches))} parallels,",
        f"{((pitches < RANGES[:, 0]) | (pitches > RANGES[:, 1])).sum()} notes out of range,",
        f"at most {np.diff(np.flatnonzero(struck.any(axis=1))).max()} 16ths between notes",
    )


def main(_options):
    weights, times_ms = read_weights(), {}
    gc.disable()  # Or it would be timed, going through the frames that are kept here.
    accompany(weights, times_ms)
    for temperature in (0.4, 0.8, 1.5):
        compose(weights, times_ms, temperature)
    for name, times in times_ms.items():
        print("{}: p50 {:.2f}, p99 {:.2f}, max {:.2f} ms".format(name, *np.percentile(times, (50, 99, 100))))
    gc.enable()
