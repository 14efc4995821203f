"""The plan of a new chorale: its phrases, their fermatas and its final cadence."""

from typing import NamedTuple

import numpy as np

from latentd.chorale.choir import harmonies
from latentd.chorale.choir.voicing import Demand
from latentd.chorale.music.frames import QUARTER, Metre, Section
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features

# By beats in a bar, as in Bach: the bars of most phrases, and a fermata's beats without and with an upbeat.
_PHRASE_BARS = {4: 2, 3: 4}
_FERMATA_BEATS = {4: ((2,), (1, 1, 1, 3)), 3: ((3,), (2,))}
_ODD_PHRASES = 0.15
_ALL_STRUCK = np.ones(4, int)


class Form(NamedTuple):
    section: Section
    fermatas: np.ndarray  # [frames]
    cues: np.ndarray  # Without a key
    last_chord: int  # Its frame

    def demand(self, frame: int, key: Key) -> Demand:
        cues = self.cues[frame].copy()
        cues[features.KEY] = key.number + 1
        held, was_held = self.fermatas[frame], frame > 0 and self.fermatas[frame - 1]
        if frame == 0:
            return Demand(cues, key.tonic, must_move=True, harmony=harmonies.OPENING[key.minor])
        if held and not was_held:
            harmony = harmonies.FULL_CLOSE[key.minor] if frame == self.last_chord else harmonies.AT_REST
            return Demand(cues, key.tonic, struck=_ALL_STRUCK, must_move=True, harmony=harmony)
        if was_held and not held:
            return Demand(cues, key.tonic, struck=_ALL_STRUCK, must_move=True)
        if frame == self.last_chord - 2:
            return Demand(cues, key.tonic, harmony=harmonies.BEFORE_FULL_CLOSE)
        return Demand(cues, key.tonic, may_move=not held and frame != self.last_chord - 1)


def draw_form(n_bars: int, beats: int, upbeat: bool, random: np.random.Generator) -> Form:
    """`beats` is 3 or 4. An upbeat is taken from the last bar."""
    bar_frames, usual = beats * QUARTER, _PHRASE_BARS[beats]
    fermatas, done = np.zeros(n_bars * bar_frames, bool), 0
    while done < n_bars:
        done += 3 if random.random() < _ODD_PHRASES else usual
        done = n_bars if n_bars - done < min(usual, 3) else done
        last_frames = QUARTER * int(random.choice(_FERMATA_BEATS[beats][upbeat]))
        fermatas[done * bar_frames - last_frames : done * bar_frames] = True
    section = Section(0, Metre(beats, 4), (bar_frames - QUARTER) * upbeat)
    cues = features.bare_cues((section.position + np.arange(len(fermatas))) % bar_frames, bar_frames, None)
    cues[:, features.PHRASE] = features.phrase_cues(fermatas)
    return Form(section, fermatas, cues, len(fermatas) - last_frames)
