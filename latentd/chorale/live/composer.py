"""Composes without end."""

from typing import NamedTuple

import numpy as np

from latentd.chorale.choir.form import draw_form
from latentd.chorale.choir.voicing import (
    MAX_TEMPERATURE,
    MIN_TEMPERATURE,
    Chance,
    Demand,
    holding_costs,
    wait_options,
)
from latentd.chorale.live.singer import Singer
from latentd.chorale.music.keys import Key
from latentd.chorale.network.chords import Network
from latentd.chorale.network.features import MAX_WAIT

_HOME = Key()  # The chords of the bundled pad are in C major.
_N_FORMS = 16
_BARS = (8, 8, 10, 12)
_BAR_FRAMES = 16


class Frame(NamedTuple):
    pitches: tuple[int, ...]  # MIDI notes: soprano, alto, tenor, bass. No voice ever rests.
    struck: tuple[bool, ...]  # Which of them start now


class Composer:
    """Call `step` on every 16th, the first time on a downbeat of 4/4, and `idle` in any block between.

    It writes one short chorale after another, each afresh, so that it cannot get stuck. Each is in a key
    close to C major; a higher temperature strays from it more often.
    """

    def __init__(self, network: Network, seed: int = 0) -> None:
        self._singer, self._random = Singer(network), np.random.default_rng(seed)
        plans = np.random.default_rng(0)
        self._forms = [draw_form(_BARS[n % len(_BARS)], 4, False, plans) for n in range(_N_FORMS)]
        self._frame = self._wait = 0  # Of this chorale, and since the latest chord
        self._demand: Demand  # Of the next step
        self._begin_piece(_HOME)

    @property
    def position(self) -> int:
        """Of the next step in its bar, in 16ths."""
        return self._frame % _BAR_FRAMES

    def idle(self) -> None:
        """Lets the network take in the last chord, which the next `step` would otherwise have to."""
        self._singer.memory(self._demand.cues)

    def step(self, temperature: float) -> Frame:
        """0.5 is a plain hymn, 1 is as free as Bach, and 1.5 is wild."""
        chooser = Chance(self._random, min(max(temperature, MIN_TEMPERATURE), MAX_TEMPERATURE))
        demand, struck = self._demand, np.zeros(4, bool)
        moves = demand.must_move or self._wait == MAX_WAIT
        if demand.may_move and not moves:
            logits = self._singer.memory(demand.cues).wait_logits
            options = wait_options(logits, np.array([self._wait]), chooser.temperature)
            options[:, 0] -= holding_costs(self._singer.pitches[None], demand, chooser.temperature)
            moves = bool(chooser.choose(np.zeros(1), options)[1][0])
        if moves:
            struck, self._wait = self._singer.sing(demand, self._wait, chooser), 0
        self._frame, self._wait = self._frame + 1, self._wait + 1
        if self._frame == len(self._form.fermatas):
            self._begin_piece(self._next_key(chooser.temperature))
        else:
            self._demand = self._form.demand(self._frame, self._key)
        return Frame(tuple(self._singer.pitches.tolist()), tuple(struck.tolist()))

    def _begin_piece(self, key: Key) -> None:
        self._key = key  # Of the chorale in hand
        self._form, self._frame, self._wait = self._forms[self._random.integers(_N_FORMS)], 0, 0
        self._demand = self._form.demand(0, key)
        self._singer.begin_piece()

    def _next_key(self, temperature: float) -> Key:
        if self._random.random() > temperature / 1.5:
            return _HOME
        return Key(_HOME.sharps + int(self._random.integers(-1, 2)), self._random.random() < 0.5)
