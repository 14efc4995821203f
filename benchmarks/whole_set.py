"""Everything at once, and then a search of the recording for clicks, gaps, stuck notes and jumps in level."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure

from tests.support import ears
from tests.support.browser import chromium, drag, opened
from tests.support.rig import Daemon, JackServer, Probe

BEAT_FRAMES = 28_800  # 100 beats a minute
SCALE = [60, 62, 64, 65, 67, 69, 71, 72, 74, 76, 77, 79]
CLICK_DB = -60
SCENES = [
    [("model", "chords"), ("path", "thirds"), ("harmonize", 1)],
    [("model", "harmony"), ("autopilot", 1)],
    [("harmonize", 0), ("adventure", 0.9), ("autopilot", 1)],
    [("model", "keys"), ("harmonize", 1), ("path", "circle"), ("transport", 1)],
    [("model", "chords"), ("mode", "drone"), ("path", "fifths"), ("transport", 1)],
    [("mode", "strike"), ("path", "thirds"), ("transport", 1)],
]
SCENE_S = 10


def main(options):
    seconds = 60 * (options.minutes or 10)
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "set.wav")
        play(seconds, recording)
        audio = soundfile.read(recording, dtype="float32")[0]
    search(audio[ears.onset(audio) :][: round(seconds * ears.RATE)], options.picture)


def play(seconds, recording):
    random = np.random.default_rng(0)
    with (
        JackServer(synchronous=False) as server,
        Daemon("--device", "jack", "--record", recording, server=server) as daemon,
        Probe(server, n_inputs=0) as probe,
        chromium() as browser,
        opened(browser, daemon.page) as laptop,
        opened(browser, daemon.page, viewport={"width": 390, "height": 800}) as phone,
    ):
        phone.get_by_role("button", name="Listen here").click()
        probe.play_into("latentd:midi_in")
        probe.take_notes_from("latentd:midi_out")
        before, block_ms = daemon.status(), []
        probe.send(sorted(midi(seconds, random), key=lambda each: each[0]))
        for scene in itertools.islice(itertools.cycle(SCENES), int(seconds // SCENE_S)):
            end_s = time.monotonic() + SCENE_S
            for name, value in scene:
                daemon.send(f"/latentd/{name}", value)
                time.sleep(0.15)
            time.sleep(5)
            drag(laptop, *random.uniform(0.1, 0.9, (2, 2)), steps=6)
            while time.monotonic() < end_s:
                daemon.send(
                    "/latentd/xy", *(0.5 + 0.4 * np.sin([time.monotonic(), 0.7 * time.monotonic()])).tolist()
                )
                time.sleep(0.01)
            block_ms.append(list(daemon.status()["block_ms"].values()))
        time.sleep(1)
        for message in (("mode", "strike"), ("transport", 0), ("strike", 0)):
            daemon.send(f"/latentd/{message[0]}", message[1])
        time.sleep(12)
        after = daemon.status()
        counts = ("blocks", "late_blocks", "xruns", "shed_voices", "dropped_notes", "restarts")
        print({name: after[name] - before[name] for name in counts})
        typical, worst = np.median(block_ms, axis=0), np.max(block_ms, axis=0)
        print(f"median, 99th and longest block time: {typical} ms in a usual scene, and {worst} at worst")
        print(f"left sounding: {after['voices']} voices, and {len(probe.keys_held())} notes on MIDI out")
        print(f"the longest note on MIDI out lasted {longest_note_s(probe.notes):.1f} s")


def longest_note_s(notes):
    struck, longest = {}, 0
    for frame, (status, key, _) in notes:
        if status == 0x90:
            struck[key] = frame
        elif status == 0x80:
            longest = max(longest, frame - struck.pop(key, frame))
    return longest / ears.RATE


def midi(seconds, random):
    """A clock, and a loosely played tune with a bar of pedal now and then."""
    n_beats, degree = int(seconds * ears.RATE / BEAT_FRAMES), 4
    yield 0, (0xFA,)
    yield from ((1 + tick * BEAT_FRAMES // 24, (0xF8,)) for tick in range(24 * n_beats))
    for beat in range(n_beats - 1):
        degree = int(np.clip(degree + random.choice([-2, -1, -1, 0, 1, 1, 2]), 0, len(SCALE) - 1))
        start = beat * BEAT_FRAMES + int(random.integers(0, 1500))
        yield start, (0x90, SCALE[degree], int(random.integers(65, 100)))
        yield start + int(random.uniform(0.7, 0.94) * BEAT_FRAMES), (0x80, SCALE[degree], 0)
        if beat % 16 == 4 and beat + 4 < n_beats:
            yield from ((start, (0xB0, 64, 127)), (start + 3 * BEAT_FRAMES, (0xB0, 64, 0)))


def search(audio, picture):
    by_second = np.split(audio[: len(audio) // ears.RATE * ears.RATE], len(audio) // ears.RATE)
    clicks_db, levels_db = (np.array(list(map(ear, by_second))) for ear in (ears.click_db, ears.level_db))
    silent = np.abs(audio[: len(audio) // 32 * 32]).reshape(-1, 64).max(axis=1) == 0
    print(f"{(clicks_db > CLICK_DB).sum()} seconds with a click; the worst is {clicks_db.max():.0f} dB")
    print(f"{(np.diff(silent.astype(int)) == 1).sum()} gaps; peak {np.abs(audio).max():.2f}")
    print(
        f"level by the second: {levels_db.min():.0f} to {levels_db.max():.0f} dB; "
        f"largest step {np.abs(np.diff(levels_db)).max():.1f} dB"
    )
    if picture:
        figure = Figure((16, 8), layout="constrained")
        above, below = figure.subplots(2, height_ratios=(3, 1))
        first = ears.mono(audio[: len(SCENES) * SCENE_S * ears.RATE]) + 1e-9
        above.specgram(first, 2048, ears.RATE, noverlap=1024, vmin=-130, cmap="magma")
        below.plot(np.c_[levels_db, clicks_db], label=["level, dB", "above 21 kHz, dB"])
        below.legend()
        figure.savefig(picture)
