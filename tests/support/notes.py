"""Measures single notes and any chord with NumPy alone. It shares no code with latentd."""

import numpy as np

from tests.support.ears import RATE, hz_of, level_db, mono, notes

QUALITIES = {
    "": (0, 4, 7), "m": (0, 3, 7), "dim": (0, 3, 6), "aug": (0, 4, 8), "sus4": (0, 5, 7),
    "7": (0, 4, 7, 10), "maj7": (0, 4, 7, 11), "m7": (0, 3, 7, 10),
}  # fmt: skip


def keys_of(name, octave=3):
    """Of a chord like `F#m7`, where middle C is C3."""
    shift = {"#": 1, "b": -1}.get(name[1:2], 0)
    root = ("C D EF G A B".index(name[0]) + shift) % 12
    return [12 * (octave + 2) + root + step for step in QUALITIES[name[1 + abs(shift) :]]]


def keys_heard(audio, rate=RATE):
    return sorted({round(pitch) for pitch in notes(audio, rate)})


def cents_by_spectrum(audio, key, rate=RATE):
    """How sharp the lowest of the first four harmonics is that is within 20 dB of their strongest."""
    sound, size = mono(audio), 1 << 19
    db = 20 * np.log10(np.abs(np.fft.rfft(sound * np.hanning(len(sound)), size)) + 1e-20)
    found = []
    for number in range(1, 5):
        wanted = number * hz_of(key) * size / rate
        low = int(wanted * 0.94)
        top = low + db[low : int(wanted * 1.06)].argmax()
        exact = top + (db[top - 1] - db[top + 1]) / (2 * (db[top - 1] - 2 * db[top] + db[top + 1]))
        found.append((db[top], 1200 * np.log2(exact / wanted)))
    return next(cents for level, cents in found if level > max(found)[0] - 20)


def cents_by_period(audio, key, rate=RATE):
    """By the autocorrelation's peak, as a tuner does it. A stiff string's upper partials pull it sharp."""
    sound, fine = mono(audio), 16
    power = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), 2 * len(sound))) ** 2
    alike, wanted = np.fft.irfft(power, 2 * len(sound) * fine), fine * rate / hz_of(key)
    low = int(wanted * 0.94)
    top = low + alike[low : int(wanted * 1.06)].argmax()
    exact = top + (alike[top - 1] - alike[top + 1]) / (2 * (alike[top - 1] - 2 * alike[top] + alike[top + 1]))
    return 1200 * np.log2(wanted / exact)


def loudness_db(audio, rate=RATE):
    """The level of the loudest 0.4 s."""
    sound = mono(audio)
    return max(
        level_db(sound[start:][: round(0.4 * rate)])
        for start in range(0, len(sound) - rate * 2 // 5 + 1, rate // 20)
    )
