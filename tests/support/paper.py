"""A paper model that needs no training, and sounds whose notes are known."""

import dataclasses

import numpy as np

from latentd_train.paper.fit import first_weights
from tests.support import ears

TIMES_S = np.arange(64_000) / 16_000


def chord_sound(name):
    """4 s at 16 kHz. It falls by 6 dB a second, and its phases are its own."""
    phases = np.random.default_rng(ears.CHORDS[name]).uniform(0, 2 * np.pi, 3)
    sines = np.sin(2 * np.pi * ears.hz_of(np.array(ears.CHORDS[name])) * TIMES_S[:, None] + phases)
    return (0.05 * sines.sum(axis=1) * 2**-TIMES_S).astype(np.float32)


def untrained_model(modal, width=4):
    """On the pad of `modal`. Its stand-ins are that pad's chords, and its decoder makes a buzz."""
    pad, weights = modal.pad, first_weights(2, width, seed=0)
    weights["decoder"]["outlet"]["bias"][0] = 0
    stand_ins = {
        "latents": np.float32([pad.locate(pad.centre_of(each), 1)[0] for each in range(len(pad.regions))]),
        "sounds": np.stack([chord_sound(name) for name in pad.regions]),
    }
    card = modal.card.model_copy(update={"arch": "paper", "width": width, "output_gain": 3.0})
    return dataclasses.replace(modal, card=card, slot_hz=np.empty(0), stand_ins=stand_ins, **weights)
