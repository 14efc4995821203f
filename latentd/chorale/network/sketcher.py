"""A second opinion for the harmoniser: reads a whole melody both ways, and guesses each note under it.

Its guesses do not add up to music, since it makes them one by one. But it errs in other places than the
network that writes the chords, so the two together are nearer to Bach than either.
"""

from typing import NamedTuple

import numpy as np

from latentd.chorale.music.frames import QUARTER, SOPRANO, Chorale
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features
from latentd.chorale.network.lstm import lstm_step
from latentd.chorale.network.weights import Weights

PREFIX = "sketch_"
WIDTH = 160  # Half of it for each direction
N_LAYERS = 2
_N_NOTES, _LOWEST_NOTE = 40, -14  # The melody, in semitones from its tonic; the last is a rest.
N_PITCHES, LOWEST_PITCH = 60, -40  # The other voices; the first is a rest.
INPUT_SIZES = (
    _N_NOTES,
    _N_NOTES,
    24,
    2,
    QUARTER * features.CUE_SIZES[features.BEAT],
    features.CUE_SIZES[features.PHRASE],
    20,
)
ANSWERS = (2 * 3, 2 * N_PITCHES)  # For two frames and three voices: a pitch, and whether it is struck
_LSTMS = [f"{way}{layer}" for layer in range(N_LAYERS) for way in ("onward", "back")]
_DENSE = {"hidden": (WIDTH, WIDTH), "answers": (WIDTH, ANSWERS[0] * ANSWERS[1])} | dict.fromkeys(
    _LSTMS, (WIDTH, 2 * WIDTH)
)
_SHAPES: dict[str, tuple[int, ...]] = {
    "melody_table": (sum(INPUT_SIZES), WIDTH),
    **{f"{name}_kernel": shape for name, shape in _DENSE.items()},
    **{f"{name}_bias": shape[1:] for name, shape in _DENSE.items()},
    **{f"{name}_state_kernel": (WIDTH // 2, 2 * WIDTH) for name in _LSTMS},
}


class Melody(NamedTuple):
    inputs: np.ndarray  # [8ths, INPUT_SIZES]
    tonic: int  # The MIDI note that pitches count from


def melody_of(chorale: Chorale, cues: np.ndarray) -> Melody:
    key, pitches = chorale.key or Key(), chorale.pitches[:, SOPRANO]
    tonic = key.tonic + 12 * round((np.median(pitches[pitches >= 0]) - 4 - key.tonic) / 12)
    notes = np.where(pitches < 0, _N_NOTES - 1, (pitches - tonic - _LOWEST_NOTE).clip(0, _N_NOTES - 2))
    columns = (
        notes,
        np.append(notes[1:], _N_NOTES - 1),
        notes % 12 + 12 * key.minor,
        chorale.struck[:, SOPRANO],
        cues[:, 0] + QUARTER * cues[:, features.BEAT],
        cues[:, features.PHRASE],
        np.full(len(notes), min(max(tonic - 56, 0), INPUT_SIZES[-1] - 1)),
    )
    return Melody(np.column_stack(columns)[::2], tonic)


class Sketcher:
    def __init__(self, weights: Weights) -> None:
        weights.require(_SHAPES)
        self._arrays = weights.arrays

    def votes(self, chorale: Chorale, cues: np.ndarray) -> np.ndarray:
        """[frames, alto to bass, pitch token, struck] the chance of each."""
        melody = melody_of(chorale, cues)
        logits = self.logits(melody.inputs)
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        chances = (odds / odds.sum(axis=-1, keepdims=True)).reshape(-1, 3, N_PITCHES, 2)[: len(chorale)]
        answers = np.arange(features.LOWEST, features.HIGHEST + 1) - melody.tonic - LOWEST_PITCH
        known = np.append((answers > 0) & (answers < N_PITCHES), True)
        return chances[:, :, np.append(answers, 0) * known] * known[:, None]

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        signal = self._arrays["melody_table"][inputs + np.cumsum((0, *INPUT_SIZES[:-1]))].sum(axis=1)
        for layer in range(N_LAYERS):
            both = self._read(f"onward{layer}", signal), self._read(f"back{layer}", signal[::-1])[::-1]
            signal = signal + np.concatenate(both, axis=1)
        return self._dense("answers", np.maximum(self._dense("hidden", signal), 0)).reshape(-1, *ANSWERS)

    def _read(self, name: str, signal: np.ndarray) -> np.ndarray:
        (output, cell), outputs = np.zeros((2, 1, WIDTH // 2), np.float32), []
        for driven in self._dense(name, signal):
            output, cell = lstm_step(driven + output @ self._arrays[f"{name}_state_kernel"], cell)
            outputs.append(output)
        return np.concatenate(outputs)

    def _dense(self, name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._arrays[f"{name}_kernel"] + self._arrays[f"{name}_bias"]
