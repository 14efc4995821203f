"""Turns chorales into the steps that the original BachBot learns from: its tokens, one by one."""

import itertools
from typing import NamedTuple

import numpy as np

from latentd.chorale.music.frames import REST, Chorale
from latentd.chorale.network import features
from latentd.chorale.notation import tokens

_PITCHES = range(features.LOWEST - features.MAX_SHIFT, features.HIGHEST + features.MAX_SHIFT + 1)
SYMBOLS = (
    *(tokens.START, tokens.END, tokens.FERMATA, tokens.NEXT_FRAME, tokens.note_token(REST, False)),
    *(tokens.note_token(pitch, tied) for pitch in _PITCHES for tied in (False, True)),
)
_INDEX = {symbol: index for index, symbol in enumerate(SYMBOLS)}


class TokenSteps(NamedTuple):
    first: np.ndarray  # Whether a piece starts here
    heard: np.ndarray  # The token before
    tokens: np.ndarray


class LiteralExample:
    def __init__(self, chorale: Chorale) -> None:
        text = [tokens.START, *itertools.chain.from_iterable(tokens.frame_tokens(chorale)), tokens.END]
        indices = np.array([_INDEX[symbol] for symbol in text])
        self._steps = TokenSteps(np.arange(len(text) - 1) == 0, indices[:-1], indices[1:])

    def as_written(self) -> TokenSteps:
        return self._steps

    def varied(self, _random: np.random.Generator) -> TokenSteps:
        """The original varies nothing."""
        return self._steps
