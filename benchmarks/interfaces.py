"""Each feature through each interface, on random inputs of a small size, a usual one and ten times that."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mido
import numpy as np
import soundfile

from benchmarks.commands import timed
from tests.support.browser import chromium, opened
from tests.support.rig import LATENTD, Daemon, JackServer, Probe

SECONDS = (6, 60, 600)
MODELS = ("harmony", "keys", "chords")
_CONFIG = """
[[map]]
from = "program"
channel = 1
to = "model"
[[map]]
from = "program"
channel = 2
to = "path"
[[map]]
from = "program"
channel = 3
to = "preset"
"""
_PYTHON = """
import sys, time
def show(name, *calls):
    took_s = [(time.perf_counter(), call(), time.perf_counter()) for call in calls]
    print(f"Python, {name}:", "; ".join(f"{end - start:.3f}" for start, _, end in took_s), "s")
import latentd
show("import and load", lambda: globals().update(piano=latentd.Instrument.load()))
show("a chord, first and again", *[lambda: piano.render(chord="Am")] * 2)
audio = piano.render(chord="G")
show("encode, first and again", *[lambda: piano.encode(audio, 48_000)] * 2)
show("a chord of a second instrument", lambda: latentd.Instrument.load("harmony").render(chord="G7"))
for kind, suffix in (("midi", "mid"), ("path", "path")):
    show(kind, *(lambda each=each: piano.render(**{kind: f"{each}.{suffix}"}) for each in sys.argv[1:]))
"""


def main(_options):
    print(f"Sizes are {SECONDS} s of music, unless a line says otherwise.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        random = np.random.default_rng(8)
        for seconds in SECONDS:
            write_song(Path(f"{seconds}.mid"), seconds, random)
            Path(f"{seconds}.path").write_text(path_text(seconds, random))
        command_line()
        subprocess.run([sys.executable, "-c", _PYTHON, *map(str, SECONDS)], check=True)
        live()


def write_song(file, seconds, random):
    """Four notes a second of any length, and two knobs that wander."""
    timed_messages = []
    for tick in random.integers(0, 960 * seconds, 4 * seconds).tolist():
        note = mido.Message("note_on", note=random.integers(45, 80), velocity=random.integers(30, 120))
        timed_messages += [(tick, note), (tick + int(random.integers(50, 1500)), note.copy(velocity=0))]
    turns = (64 + 60 * np.sin(random.normal(0, 0.1, (2, 20 * seconds)).cumsum(axis=1))).astype(int)
    for (axis, step), value in np.ndenumerate(turns):
        timed_messages.append((48 * step, mido.Message("control_change", control=16 + axis, value=value)))
    track, now = mido.MidiTrack(), 0
    for tick, message in sorted(timed_messages, key=lambda each: each[0]):
        track.append(message.copy(time=tick - now))
        now = tick
    mido.MidiFile(tracks=[track]).save(file)


def path_text(seconds, random):
    places, motions = random.random((4 * seconds, 2)), random.choice(["step", "glide", "drag"], 4 * seconds)
    steps = (f"{x:.3f},{y:.3f} 1/2 {motion}" for (x, y), motion in zip(places, motions, strict=True))
    return "\n".join(["tempo 120", *steps])


def command_line():
    def show(name, *commands):
        print(f"command, {name}:", "; ".join(f"{timed(LATENTD, *each)[0]:.2f}" for each in commands), "s")

    timed(LATENTD, "render", "--midi", "60.mid", "-o", "compiled.wav")
    show("devices; info; patch", ["devices"], ["info"], ["patch", "-o", "patches"])
    show("render --chord", ["render", "--chord", "Am", "-o", "chord.wav"])
    for option, given, made in (
        ("--midi", "mid", "wav"),
        ("--path", "path", "flac"),
        ("--path", "path", "mid"),
    ):
        commands = (["render", option, f"{each}.{given}", "-o", f"out{each}.{made}"] for each in SECONDS)
        show(f"render {option} to .{made}", *commands)


def live():
    Path("config.toml").write_text(_CONFIG)
    options = "--device", "jack", "--config", "config.toml", "--preset-dir", "."
    with (
        JackServer(synchronous=False) as server,
        Daemon(*options, server=server) as daemon,
        Probe(server, n_inputs=0) as probe,
        daemon.websocket("/live") as socket,
    ):
        probe.play_into("latentd:midi_in")
        for seconds, model in zip(SECONDS, MODELS, strict=True):
            for name, value in (("model", model), ("path", str(seconds)), ("store", str(seconds))):
                daemon.send(f"/latentd/{name}", value)
                time.sleep(0.5)
        files = sorted(map(str, SECONDS))
        programs = {"model": sorted(MODELS), "path": [""] * 6 + files, "preset": files}

        def by_program(kind, name):
            probe.send([(0, (0xC0 + list(programs).index(kind), programs[kind].index(name)))], 0)

        for route, send in (
            ("OSC", lambda kind, name: daemon.send(f"/latentd/{kind}", name)),
            ("MIDI", by_program),
            ("page", lambda kind, name: socket.say(json.dumps({"play": [[kind, [name]]]}))),
        ):
            for kind, names in (("model", MODELS), ("path", files), ("preset", files)):
                took_ms = [until_shown_ms(daemon, send, kind, name) for name in names]
                print(f"{route}, {kind} {names}:", "; ".join(f"{each:.0f}" for each in took_ms), "ms")
        page(daemon)
        print(f"{daemon.status()['late_blocks']} late blocks in {daemon.status()['blocks']}")


def until_shown_ms(daemon, send, kind, name):
    time.sleep(0.3)
    started_s = time.perf_counter()
    send(kind, name)
    while daemon.status()["model" if kind == "model" else "path"] != name:
        assert time.perf_counter() < started_s + 10, daemon.log
    return 1000 * (time.perf_counter() - started_s)


def page(daemon):
    def show(name, *calls):
        took_s = [(time.perf_counter(), call(), time.perf_counter()) for call in calls]
        print(f"page, {name}:", "; ".join(f"{end - start:.2f}" for start, _, end in took_s), "s")

    def post(route, body=b""):
        status, reply = daemon.ask(route, body=body)
        assert status == 200, reply

    recordings = []
    for seconds in (4, 4, 40):
        audio, rate = soundfile.read("chord.wav")
        soundfile.write(data := io.BytesIO(), np.tile(audio, (seconds // 4, 1)), rate, format="WAV")
        recordings.append(data.getvalue())
    show(
        "a dropped recording of 4 s, first and again; 40 s",
        *(lambda d=d: post("/encode", d) for d in recordings),
    )
    for seconds in SECONDS[:2]:
        daemon.send("/latentd/path", str(seconds))
        daemon.wait_for(path=str(seconds))
        kinds = ("path", "mid", "wav")
        show(
            f"{seconds} s downloaded as {kinds}",
            *(lambda kind=kind: post(f"/export/{kind}") for kind in kinds),
        )
    with chromium() as browser:
        for model in MODELS:
            daemon.send("/latentd/model", model)
            daemon.wait_for(model=model)
            with opened(browser, daemon.page) as tab:
                print(f"page, opening on {model}: {tab.evaluate('performance.now()') / 1000:.2f} s")
