"""Composes one whole chorale."""

import numpy as np
from threadpoolctl import threadpool_limits

from latentd.chorale.choir.form import draw_form
from latentd.chorale.choir.search import draw
from latentd.chorale.music.frames import Chorale
from latentd.chorale.music.keys import Key
from latentd.chorale.network.chords import Network

_UPBEAT_CHANCE = 0.6


@threadpool_limits.wrap(1, "blas")  # The products are too small to share.
def compose(network: Network, n_bars: int, key: Key, beats: int, temperature: float, seed: int) -> Chorale:
    random = np.random.default_rng(seed)
    form = draw_form(n_bars, beats, upbeat=random.random() < _UPBEAT_CHANCE, random=random)
    demands = [form.demand(frame, key) for frame in range(len(form.fermatas))]
    pitches, struck = draw(network, demands, temperature, seed)
    return Chorale(pitches, struck, form.fermatas, key, (form.section,))
