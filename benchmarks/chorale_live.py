"""The live chorale players: the time of each call, and their music over two hours."""

import gc
import time
from collections import Counter

import music21
import numpy as np

from latentd.chorale.choir.rules import find_parallels
from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.live.composer import Composer
from latentd.chorale.music.frames import RANGES, SOPRANO
from latentd.chorale.music.keys import Key
from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import read_weights
from latentd_train.chorale.corpus import load_corpus

FOLK_WORKS = ("essenFolksong/kinder0", "oneills1850/0001-0050")
TWO_HOURS = 2 * 60 * 72 * 4  # 16ths, at 72 beats a minute


def timed(times_ms, call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    times_ms.setdefault(call.__qualname__, []).append(1000 * (time.perf_counter() - start))
    return result


def chorale_melodies(split):
    """Each is its key, and its notes with their 16ths from the first downbeat."""
    for chorale in load_corpus(None).splits[split]:
        frames = np.flatnonzero(chorale.struck[:, SOPRANO])
        notes = chorale.pitches[frames, SOPRANO].tolist()
        yield chorale.key, list(zip(notes, (frames + chorale.sections[0].position).tolist(), strict=True))


def folk_melodies(work):
    """Those that end on their tonic chord, since the files name a tonic but seldom the mode."""
    for score in music21.corpus.parse(work).scores:
        flat = score.parts[0].stripTies().flatten()
        notes = [(each.pitch.midi, round(4 * each.offset)) for each in flat[music21.note.Note]]
        signature = flat[music21.key.KeySignature][0]
        tonic = getattr(signature, "tonic", signature.asKey().tonic).pitchClass
        degrees = [(note - tonic) % 12 for note, _ in notes]
        if degrees[-1] in (0, 3, 4, 7):
            yield Key.of(tonic, degrees.count(3) > degrees.count(4)), notes


def accompany(network, times_ms, name, melodies):
    """One tune after another with a pause between, every other one to a clock."""
    accompanist, counts = Accompanist(network), Counter()
    for number, (key, melody) in enumerate(melodies):
        accompanist.pause()
        chords = []
        for note, sixteenth in melody:
            position = sixteenth % 16 if number % 2 else None
            chords.append((note, *timed(times_ms, accompanist.harmonise, note, position)))
            timed(times_ms, accompanist.idle)
            counts["in the tune's key"] += accompanist.heard_key.number == key.number
        counts["notes"] += len(chords)
        counts["parallels"] += len(find_parallels(np.array(chords)))
        counts["crossings"] += int((np.diff(chords) > 0).any(axis=1).sum())
    print(f"Accompanist, on {name}:", dict(counts))


def compose(network, times_ms, temperature):
    composer, frames = Composer(network), []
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
    network, times_ms = Network(read_weights()), {}
    melodies = {"test chorales": list(chorale_melodies("test"))}
    melodies |= {work: list(folk_melodies(work)) for work in FOLK_WORKS}
    gc.disable()  # Or it would be timed, going through the frames that are kept here.
    for name, tunes in melodies.items():
        accompany(network, times_ms, name, tunes)
    for temperature in (0.4, 0.8, 1.5):
        compose(network, times_ms, temperature)
    for name, times in times_ms.items():
        print("{}: p50 {:.2f}, p99 {:.2f}, max {:.2f} ms".format(name, *np.percentile(times, (50, 99, 100))))
    gc.enable()
