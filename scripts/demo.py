"""Renders docs/demo.mp3: a path on `chords`, the autopilot on `harmony`, and a harmonised tune on `keys`."""

import numpy as np
import soundfile

from latentd import Instrument, events
from latentd.instrument import Score
from latentd.parameters import AUTOPILOT

# The opening of "Old Hundredth", from the Genevan Psalter of 1551, as keys and beats
TUNE = zip(
    (67, 67, 66, 64, 62, 67, 69, 71, 71, 71, 71, 69, 67, 72, 71, 69, 67),
    [2, 1, 1, 1, 1, 1, 1, 2] * 2 + [4],
    strict=True,
)
BEAT_S = 0.6
TIMBRES = ("piano", "harp", "marimba", "strings", "voice", "organ")


def path():
    return Instrument.load("chords").render(path="fifths", tempo=120)


def autopilot(seconds=10):
    harmony = Instrument.load("harmony")
    timed = [(0, event) for event in harmony.opening(autopilot=1, transport=1, tempo=96)]
    score = Score([*timed, (seconds, events.setting(AUTOPILOT, 0))], seconds, rings_out=True)
    return np.concatenate(list(harmony.stream(score)))


def tune():
    keys, now_s = Instrument.load("keys"), 0
    timed = [(0, event) for event in keys.opening(chord="piano", harmonize=1, key="G", glide=0.6)]
    for step, (key, beats) in enumerate(TUNE):
        timed.append((now_s, events.touch(keys.model.pad.position_of(TIMBRES[step // 3]))))
        timed += [(now_s, events.note(key, 0.75)), (now_s + beats * BEAT_S - 0.02, events.note(key, 0))]
        now_s += beats * BEAT_S
    return np.concatenate(list(keys.stream(Score(timed, now_s, rings_out=True))))


def without_silence(audio):
    return audio[: np.flatnonzero(np.abs(audio).max(axis=1) > 1e-3)[-1]]


if __name__ == "__main__":
    soundfile.write(
        "docs/demo.mp3", np.concatenate([without_silence(part()) for part in (path, autopilot, tune)]), 48_000
    )
