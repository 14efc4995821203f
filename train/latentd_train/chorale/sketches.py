"""Turns chorales into the steps that the sketcher learns from: one for each 8th note."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentd.chorale.music.frames import SOPRANO, Chorale
from latentd.chorale.music.key_finding import find_key
from latentd.chorale.music.piece import line_of
from latentd.chorale.network import features, sketcher

_WITHOUT_FERMATAS = 0.2


class SketchSteps(NamedTuple):
    first: np.ndarray  # Whether a piece starts here
    melody: np.ndarray
    answers: np.ndarray  # -1 where there is none


class SketchExample:
    def __init__(self, chorale: Chorale) -> None:
        heard = replace(chorale, key=find_key([line_of(chorale, SOPRANO)]))  # As the harmoniser will hear it
        cues = features.cues_of(heard, look_ahead=False)
        inputs, tonic = sketcher.melody_of(heard, cues)
        pitches = (chorale.pitches - tonic - sketcher.LOWEST_PITCH).clip(1, sketcher.N_PITCHES - 1)
        answers = (2 * pitches * (chorale.pitches >= 0) + chorale.struck)[:, 1:]
        answers = np.pad(answers, ((0, len(answers) % 2), (0, 0)), constant_values=-1)
        self._steps = SketchSteps(np.arange(len(inputs)) == 0, inputs, answers.reshape(len(inputs), -1))
        cues[:, features.PHRASE] = 0
        self._bare = self._steps._replace(melody=sketcher.melody_of(heard, cues).inputs)

    def as_written(self) -> SketchSteps:
        return self._steps

    def varied(self, random: np.random.Generator) -> SketchSteps:
        return self._bare if random.random() < _WITHOUT_FERMATAS else self._steps
