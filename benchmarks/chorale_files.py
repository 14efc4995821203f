"""Chorale files: every four-part chorale there and back, tunes played by hand, and the time for 16 bars."""

import contextlib
import io
import tempfile
import time
from collections import Counter
from pathlib import Path

import music21
import numpy as np

from latentd.chorale.music.piece import line_of
from latentd.chorale.notation.reading import read_source, read_tune
from latentd.cli.main import main as latentd
from latentd.progress import track
from latentd_train.chorale.corpus import load_corpus
from tests.chorale import tunes


def chorale(*arguments):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        assert latentd(["chorale", *map(str, arguments), "--force"]) == 0, said.getvalue()
    return said.getvalue()


def written(path):
    """Notes, metres and bar lines as music21 itself reads them."""
    score = music21.converter.parse(path, forceSource=True)
    metres = [
        (each.offset, each.ratioString) for each in score.parts[0].flatten()[music21.meter.TimeSignature]
    ]
    return tunes.read_score(score), metres


def round_trips(folder):
    counts, paths = (
        Counter(),
        [path for path in music21.corpus.getComposer("bach") if path.suffix != ".rntxt"],
    )
    text, score, song, again = (folder / name for name in ("a.txt", "a.musicxml", "a.mid", "b.txt"))
    for path in track(paths, len(paths), "There and back"):
        if path.suffix == ".krn":
            path = music21.converter.parse(path).write("musicxml", folder / f"{path.stem}.xml")
        notes, metres = written(path)
        if len(notes) != 4:
            continue
        if "dropped" in chorale("encode", path, "-o", text):
            counts["need --grid 32"] += 1
            chorale("encode", path, "-o", text, "--grid", 32)
        chorale("decode", text, "-o", score)
        chorale("decode", text, "-o", song)
        piece, back = (read_tune(each, whole=True).piece for each in (path, score))
        lead_in = float(piece.bars[0].position)
        sung = [[(n, start - lead_in, end - lead_in) for n, start, end in t] for t in tunes.read_song(song)]
        chorale(
            "encode", song, "-o", again, "--key", piece.key, *["--grid", 32] * ("GRID" in text.read_text())
        )
        chorale("decode", again, "-o", folder / "b.mid")
        notes_back, metres_back = written(score)
        checks = {
            "the same notes in MusicXML": notes_back == notes,
            "the same metres and bar lines": metres_back == metres and back.bar_lines() == piece.bar_lines(),
            "the same key": back.key == piece.key,
            "the same notes in MIDI": sung == notes,
            "the same after MIDI and back": tunes.read_song(folder / "b.mid") == tunes.read_song(song),
        }
        counts.update(["four-part chorales", *(name for name, held in checks.items() if held)])
        if failed := [name for name, held in checks.items() if not held]:
            print(f"{path.name} does not have", " or ".join(failed), flush=True)
    print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")


def hand_played(folder):
    """The share of notes whose written length is found."""
    random, melodies = (
        np.random.default_rng(0),
        [line_of(each, 0) for each in load_corpus(None).splits["test"]],
    )
    for name, own_bpms in (("to a click", (None,)), ("freely", (66, 80, 100))):
        right = []
        for line in melodies:
            notes = [(note.pitch, float(note.start), float(note.end)) for note in line]
            played = tunes.by_hand(notes, random, 90, random.choice(own_bpms))
            found = read_source(tunes.write_song(folder / "hand.mid", played, bpm=90)).parts[0].line
            lengths = (np.diff([note.start for note in each]) for each in (line, found))
            right += list(np.equal(*lengths)) if len(found) == len(line) else [False] * len(line)
        print(f"played {name}: {np.mean(right):.1%} of {len(right)} notes get their written length")


def sixteen_bars(folder):
    for ending in ("mid", "musicxml"):
        tune, seconds = folder / f"tune.{ending}", []
        for seed in range(6):
            chorale("compose", "-o", tune, "--bars", 16, "--seed", seed)
            start = time.perf_counter()
            chorale("harmonize", tune, "-o", folder / f"out.{ending}")
            seconds.append(time.perf_counter() - start)
        print(f"16 bars, .{ending} to .{ending}: {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")


def main(_options):
    with tempfile.TemporaryDirectory() as folder:
        for measure in (sixteen_bars, hand_played, round_trips):
            measure(Path(folder))
