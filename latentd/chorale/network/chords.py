"""The default network in NumPy, a chord at a time, for any number of rows. It is trained in Flax."""

from typing import NamedTuple

import numpy as np

from latentd.chorale.music.frames import ALTO, BASS, SOPRANO
from latentd.chorale.network import features
from latentd.chorale.network.echo import Echo
from latentd.chorale.network.features import (
    INTERVALS,
    MOTIONS,
    N_INTERVALS,
    N_MOTIONS,
    N_TOKENS,
    ORDER,
    SILENT,
)
from latentd.chorale.network.lstm import lstm_step
from latentd.chorale.network.sketcher import PREFIX, Sketcher
from latentd.chorale.network.weights import Weights
from latentd.errors import UserError

WIDTH = 160
N_LAYERS = 2
N_HEAD_LAYERS = 2
_FEW_ROWS = 4
_TABLES = {
    "heard": features.STEP_SIZES,
    "offer": features.WAIT_SIZES,
    "moment": features.MOMENT_SIZES,
    "voice": features.VOICE_SIZES,
}
_DENSE = {
    **{f"lstm{layer}": (WIDTH, 4 * WIDTH) for layer in range(N_LAYERS)},
    **{f"head{layer}": (WIDTH, WIDTH) for layer in range(N_HEAD_LAYERS)},
    "context": (N_LAYERS * WIDTH, 2 * WIDTH),
    "wait": (WIDTH, features.MAX_WAIT),
    "scores": (WIDTH, features.N_SCORES),
}
_SHAPES: dict[str, tuple[int, ...]] = {
    **{f"{name}_table": (sum(sizes), WIDTH) for name, sizes in _TABLES.items()},
    **{f"{name}_kernel": shape for name, shape in _DENSE.items()},
    **{f"{name}_bias": shape[1:] for name, shape in _DENSE.items()},
    **{f"lstm{layer}_state_kernel": (WIDTH, 4 * WIDTH) for layer in range(N_LAYERS)},
}
# [term, anchor, candidate] which score each candidate gets for its motion and for each of its intervals.
_SCORE_OF = N_TOKENS + np.stack([MOTIONS, *(N_MOTIONS + N_INTERVALS * term + INTERVALS for term in range(4))])
_TERMS = np.arange(len(_SCORE_OF))
_ANCHORS = np.array([(voice, SOPRANO, ALTO, BASS, 0) for voice in ORDER])


class Memory(NamedTuple):
    """Where each row stands after its latest chord."""

    lstm: np.ndarray  # [rows, layer, 2, WIDTH] output and cell
    chord: np.ndarray  # [rows, 4] pitch tokens
    past: np.ndarray
    likeness: np.ndarray
    offer: np.ndarray
    context: np.ndarray  # [rows, WIDTH]
    wait_logits: np.ndarray  # [rows, MAX_WAIT] for a wait of 1, 2, ... frames

    def take(self, rows: np.ndarray) -> "Memory":
        return Memory(*(array[rows] for array in self))


class Network:
    def __init__(self, weights: Weights) -> None:
        if weights.card.arch != "chords":
            raise UserError(f"{weights.name} is for `chorale eval` alone; train one without --arch bachbot")
        sketching, weights = weights.split(PREFIX)
        self.sketcher = Sketcher(sketching) if sketching.arrays else None
        weights.require(_SHAPES)
        arrays = weights.arrays
        self._tables = {
            name: (arrays[f"{name}_table"], np.cumsum((0, *sizes[:-1]))) for name, sizes in _TABLES.items()
        }
        self._layers = {}
        for name in _DENSE:
            kernels = [arrays[key] for key in (f"{name}_kernel", f"{name}_state_kernel") if key in arrays]
            self._layers[name] = np.ascontiguousarray(np.concatenate(kernels).T), arrays[f"{name}_bias"]

    def start(self, cues: np.ndarray) -> Memory:
        """One row, before the first chord of a piece."""
        silence = np.full((1, 4), SILENT)
        heard = np.concatenate([features.chord_inputs(silence, silence), _moments(cues, np.zeros(1))], axis=1)
        return self._step(np.zeros((1, N_LAYERS, 2, WIDTH), np.float32), heard, silence, Echo.empty())

    def hear(self, memory: Memory, tokens: np.ndarray, cues: np.ndarray, waits: np.ndarray) -> Memory:
        """After the chord `tokens`, which came `waits` frames after the one before."""
        heard = np.concatenate([features.chord_inputs(memory.chord, tokens), _moments(cues, waits)], axis=1)
        chord = features.sounding(memory.chord, tokens)
        return self._step(memory.lstm, heard, chord, Echo(memory.past, memory.likeness).after(chord, waits))

    def moment(self, context: np.ndarray, cues: np.ndarray, waits: np.ndarray) -> np.ndarray:
        """What the four voices of the next chord have in common."""
        return context + self._embed("moment", _moments(cues, waits))

    def voice_logits(
        self,
        moment: np.ndarray,
        before: np.ndarray,
        tokens: np.ndarray,
        slot: int,
        offer: np.ndarray,
        tonic: int,
    ) -> np.ndarray:
        """[rows, N_TOKENS] for the voice ORDER[slot], given the `tokens` of those before it."""
        inputs = features.voice_inputs(before, tokens, slot, offer)
        hidden = np.maximum(moment + self._embed("voice", inputs), 0)
        for layer in range(N_HEAD_LAYERS):
            hidden += np.maximum(self._dense(f"head{layer}", hidden), 0)
        scores, rows = self._dense("scores", hidden), np.arange(len(hidden))
        anchors = inputs.take(_ANCHORS[slot], axis=1)
        anchors[:, -1] = tonic
        logits = scores[:, :N_TOKENS]
        places = _SCORE_OF[_TERMS, anchors] + features.N_SCORES * rows[:, None, None]
        logits[:, :-1] += np.add.reduce(scores.take(places), axis=1)
        logits[rows, offer[:, ORDER[slot]]] += scores[:, -1]
        logits[:, -1] += logits[rows, anchors[:, 0]]
        return logits

    def _step(self, before: np.ndarray, heard: np.ndarray, chord: np.ndarray, echo: Echo) -> Memory:
        signal, lstm = self._embed("heard", heard), np.empty_like(before)
        for layer in range(N_LAYERS):
            driven = self._dense(f"lstm{layer}", np.concatenate([signal, before[:, layer, 0]], axis=1))
            signal, cell = lstm_step(driven, before[:, layer, 1])
            lstm[:, layer, 0], lstm[:, layer, 1] = signal, cell
        context, offer = self._dense("context", lstm[:, :, 0].reshape(len(lstm), -1)), echo.offer()
        pace = np.maximum(context[:, :WIDTH] + self._embed("offer", offer[:, 4:]), 0)
        return Memory(lstm, chord, *echo, offer, context[:, WIDTH:], self._dense("wait", pace))

    def _embed(self, name: str, columns: np.ndarray) -> np.ndarray:
        table, offsets = self._tables[name]
        return np.add.reduce(table.take(columns + offsets, axis=0), axis=1)

    def _dense(self, name: str, inputs: np.ndarray) -> np.ndarray:
        kernel, bias = self._layers[name]
        # BLAS may share a matrix product between threads, which the audio callback cannot wait for.
        product = np.vecdot(inputs[:, None], kernel) if len(inputs) <= _FEW_ROWS else inputs @ kernel.T
        return product + bias


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - np.maximum.reduce(logits, axis=1, keepdims=True)
    return shifted - np.log(np.add.reduce(np.exp(shifted), axis=1, keepdims=True))


def _moments(cues: np.ndarray, waits: np.ndarray) -> np.ndarray:
    moments = np.empty((len(waits), len(cues) + 1), int)
    moments[:, :-1], moments[:, -1] = cues, waits
    return moments
