"""The figures in docs/instruments.md: `keys` and `harmony`, judged by code that is not latentd's."""

import itertools

import numpy as np

from latentd import Instrument
from tests.support import ears, notes
from tests.support.ears import RATE

SUSTAINING = ("flute", "clarinet", "organ", "oboe", "trumpet", "voice", "strings")


def main(_options):
    keys(Instrument.load("keys"))
    harmony(Instrument.load("harmony"))


def spread(values):
    low, low_ish, median, high_ish, high = np.percentile(values, (0, 5, 50, 95, 100))
    return (
        f"{low:.1f} to {high:.1f}; 5th, 50th and 95th percentile {low_ish:.1f}, {median:.1f}, {high_ish:.1f}"
    )


def keys(instrument, n_places=8):
    """Each key from 28 to 100 at random places, with the default snap and with none."""
    random = np.random.default_rng(0)
    for snap in (0.85, 0):
        rows = []
        for key, _ in itertools.product(range(28, 101), range(n_places)):
            audio = instrument.render(random.random(2), note=key, snap=snap, seconds=1)
            body = audio[RATE // 20 :]
            rows.append(
                (
                    notes.cents_by_spectrum(body, key),
                    notes.cents_by_period(body, key),
                    notes.loudness_db(audio),
                )
            )
        by_spectrum, by_period, loudness = np.transpose(rows)
        print(f"keys, snap {snap}, {len(rows)} notes")
        print(f"  cents by spectrum: {spread(by_spectrum)}")
        print(f"  cents by period: {spread(by_period)}; {np.mean(np.abs(by_period) <= 5):.1%} within 5")
        print(f"  loudness in dB: {spread(loudness)}", flush=True)
    changes = []
    for name, key in itertools.product(SUSTAINING, range(28, 101, 12)):
        audio = instrument.render(chord=name, note=key, hold_s=20, seconds=20)
        changes.append(ears.level_db(audio[18 * RATE :]) - ears.level_db(audio[RATE : 3 * RATE]))
    print(f"  dB from the 2nd second to the 20th, sustaining timbres: {spread(changes)}")


def harmony(instrument, n_places=1000):
    """Every named combination, then random settings of the three axes anywhere in a chord's region."""
    pad, random = instrument.model.pad, np.random.default_rng(0)

    def heard(position):
        return notes.keys_heard(instrument.render(position, seconds=0.6)[RATE // 50 :])

    def classes(keys):
        return {key % 12 for key in keys}

    combinations = itertools.product(
        enumerate(instrument.regions), (2, 3, 4), np.linspace(0, 1, 4), (0, 0.5, 1)
    )
    right = [
        heard((*pad.centre_of(region), octave / 2 - 1, force, manner)) == notes.keys_of(name, octave)
        for (region, name), octave, force, manner in combinations
    ]
    print(f"harmony: exactly the right keys in {np.mean(right):.2%} of {len(right)} named sounds", flush=True)
    right = [
        classes(heard(position)) == classes(notes.keys_of(instrument.regions[pad.locate(position, 1)[1]]))
        for position in random.random((n_places, 5))
    ]
    print(f"  the region's chord at {np.mean(right):.2%} of {len(right)} random positions on all five axes")
