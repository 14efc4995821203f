"""The figures in docs/training.md. --data is the paper's recordings, or a folder of folders of notes."""

import os
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.commands import timed
from latentd import Instrument
from latentd_train.metrics import compare
from tests.support import notes
from tests.support.ears import RATE
from tests.support.rig import LATENTD, run


def main(options):
    if not options.data:
        raise SystemExit("fidelity needs --data: files named like piano_Am2_f_0.flac, or folders of notes")
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (chords, tenfold, commands) if any(options.data.glob("piano_*")) else (single_notes,):
            measure(options.data.resolve(), Path(scratch))


def train(folder, scratch, *options):
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)  # So that analysis counts
    model = scratch / "model.safetensors"
    seconds, megabytes = timed(LATENTD, "train", folder, *options, "-o", model, "--force")
    print("train", folder.name, *options, f"took {seconds:.0f} s and {megabytes} MB", flush=True)
    return model


def score(model, folder):
    print(f"  {folder.name}:", *run("eval", "--model", model, folder, "--json").stdout.split(), flush=True)


def chords(data, scratch):
    """Trains on takes 0 to 7 and scores take 8."""
    for name, takes in (("train", "[0-7]"), ("test", "8")):
        (scratch / name).mkdir()
        for path in data.glob(f"piano_*_{takes}.*"):
            (scratch / name / path.name).symlink_to(path)
    for options in (*(("--seed", seed) for seed in range(3)), ("--dims", 8)):
        model = train(scratch / "train", scratch, *options)
        score(model, scratch / "test")
    print("  mel difference between the ends of each axis:", axis_changes_db(Instrument.load(model)).round(1))


def axis_changes_db(instrument, n_places=24):
    dims, changes = instrument.model.card.dims, []
    for place in np.random.default_rng(0).random((n_places, 2)):
        for axis in range(dims):
            ends = np.tile(np.r_[place, [0.5] * (dims - 2)], (2, 1))
            ends[:, axis] = 0, 1
            low, high = (instrument.render(end).mean(axis=1) for end in ends)
            changes.append(compare(low, RATE, high, RATE).mel_db)
    return np.reshape(changes, (n_places, dims)).mean(axis=0)


def tenfold(data, scratch):
    """450 and 4,500 clips, no two the same. With so few steps, the difference is the analysis."""
    paths = sorted(data.glob("piano_*"))
    for count in (450, 4500):
        (folder := scratch / f"{count}-clips").mkdir()
        for number in range(count):
            samples, rate = soundfile.read(paths[number % len(paths)])
            soundfile.write(folder / f"{number}.wav", samples * (1 - number / 10_000), rate)
        train(folder, scratch, "--steps", 100, "--held-out", 0)


def commands(data, scratch, counts=(1, 40, 400)):
    """The other commands, on that many recordings."""
    for count in counts:
        (folder := scratch / f"{count}-recordings").mkdir()
        for path in sorted(data.glob("piano_*"))[:count]:
            (folder / path.name).symlink_to(path)
        files = sorted(folder.iterdir())
        for name, *words in (
            ("eval", folder),
            ("encode", *files),
            ("reconstruct", *files, "-o", scratch / f"{count}-reconstructed"),
        ):
            seconds, megabytes = timed(LATENTD, name, *words)
            print(f"{name} {count} took {seconds:.1f} s and {megabytes} MB", flush=True)


def single_notes(data, scratch):
    """Scores the clips that it was trained on, and plays every third key."""
    model = train(data, scratch, "--pitched")
    instrument = Instrument.load(model)
    for name in instrument.regions:
        score(model, data / name)
        sounds = {key: instrument.render(chord=name, note=key, seconds=1) for key in range(28, 101, 3)}
        cents = [notes.cents_by_spectrum(audio[RATE // 20 :], key) for key, audio in sounds.items()]
        print(f"    from {min(cents):.1f} to {max(cents):.1f} cents")
