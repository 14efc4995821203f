"""Scores a network on held-out pieces: as a predictor, as a harmoniser and as a composer."""

from dataclasses import replace

import numpy as np

from latentd.chorale import DEFAULT_TEMPERATURE, VOICES
from latentd.chorale.choir.composing import compose
from latentd.chorale.choir.harmonising import harmonise
from latentd.chorale.music.frames import Chorale
from latentd.chorale.music.key_finding import find_key
from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import line_of
from latentd.chorale.network import sketcher
from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import Weights
from latentd.progress import busy, track
from latentd_train.chorale import measures
from latentd_train.chorale.corpus import Corpus
from latentd_train.chorale.likelihood import Scorer

_COMPOSED_BARS = 12


def evaluate(weights: Weights, corpus: Corpus, split: str, masks: list[str]) -> dict[str, float]:
    """Bare notes, with no keys, teach a network no look-ahead, so on those it is only a predictor."""
    held_out = corpus.splits[split]
    with busy("Scoring"):
        scorer = Scorer(weights.card.arch, held_out)
        _, writer = weights.split(sketcher.PREFIX)
        scorer.check(writer)
        figures = {"pieces": len(held_out), "nats_a_token": scorer.nats_per_token(writer.arrays)}
    if weights.card.arch == "bachbot" or held_out[0].key is None:
        return figures
    network = Network(weights)
    for mask in masks:
        figures |= {f"{mask}_{name}": value for name, value in _harmonising(network, held_out, mask).items()}
    composed = [
        compose(network, _COMPOSED_BARS, each.key or Key(), 4, DEFAULT_TEMPERATURE, seed)
        for seed, each in enumerate(track(held_out, len(held_out), "Composing"))
    ]
    passages = measures.Passages(corpus.splits["train"])
    for name, chorales in (("composed", composed), ("held_out", held_out)):
        own = measures.part_writing(chorales) | passages.copying(chorales)
        figures |= {f"{name}_{figure}": value for figure, value in own.items()}
    return figures


def _harmonising(network: Network, chorales: list[Chorale], mask: str) -> dict[str, float]:
    hidden = ["SATB".index(letter) for letter in dict.fromkeys(mask)]
    settings, wrong = [], []
    for chorale in track(chorales, len(chorales), f"Writing {mask}"):
        given = chorale.masked(hidden)
        # The piece's own key was found from all four voices, so it is no part of what is given.
        key = find_key([line_of(given, voice) for voice in range(len(VOICES)) if voice not in hidden])
        settings.append(setting := harmonise(network, replace(given, key=key)))
        wrong.append(((setting.pitches != chorale.pitches) | (setting.struck != chorale.struck))[:, hidden])
    return {"token_error": float(np.concatenate(wrong).mean())} | measures.part_writing(settings, hidden)
