"""Measures sound with NumPy alone. It shares no code with latentd."""

import numpy as np

RATE = 48_000
CHORDS = {
    "C2": (48, 52, 55), "Dm2": (50, 53, 57), "Em2": (52, 55, 59), "F2": (53, 57, 60), "G2": (55, 59, 62),
    "Am2": (57, 60, 64), "Bdim2": (59, 62, 65), "C3": (60, 64, 67), "Dm3": (62, 65, 69), "Em3": (64, 67, 71),
    "F3": (65, 69, 72), "G3": (67, 71, 74), "Am3": (69, 72, 76), "Bdim3": (71, 74, 77), "C4": (72, 76, 79),
}  # fmt: skip


def mono(audio):
    return audio.mean(axis=1) if audio.ndim == 2 else audio


def hz_of(key):
    return 440 * 2 ** ((key - 69) / 12)


def level_db(audio):
    return 10 * np.log10(np.mean(np.square(audio, dtype=float)) + 1e-30)


def onset(audio, above=1e-6):
    loud = np.flatnonzero(np.abs(mono(audio)) > above)
    assert len(loud), "it is silent"
    return int(loud[0])


def peaks(audio, rate=RATE, range_db=24):
    """(MIDI pitch, dB under the strongest) of each spectral peak within `range_db` of the strongest."""
    sound, size = mono(audio), 1 << 18
    db = 20 * np.log10(np.abs(np.fft.rfft(sound * np.blackman(len(sound)), size)) + 1e-20)
    db[: int(40 * size / rate)] = -400
    db -= db.max()
    tops = 1 + np.flatnonzero((db[1:-1] > db[:-2]) & (db[1:-1] >= db[2:]) & (db[1:-1] > -range_db))
    exact = tops + (db[tops - 1] - db[tops + 1]) / (2 * (db[tops - 1] - 2 * db[tops] + db[tops + 1]))
    return [(69 + 12 * np.log2(at * rate / size / 440), db[top]) for at, top in zip(exact, tops, strict=True)]


def notes(audio, rate=RATE):
    """The pitches that explain every peak within 24 dB of the strongest as a harmonic.

    The sampled piano itself has a stray resonance 27 dB down.
    """
    found, heard = [], peaks(audio, rate)
    for pitch, db in heard:
        if any(abs(other - pitch) < 0.2 and other_db > db for other, other_db in heard):
            continue  # A key's strings beat, which puts side peaks next to its pitch.
        ratios = [2 ** ((pitch - lower) / 12) for lower in found]
        # A string's upper partials are sharp, the more so the higher they are.
        if not any(-0.012 < ratio / round(ratio) - 1 < 0.012 + 0.0008 * ratio**2 for ratio in ratios):
            found.append(pitch)
    return found


def chord(audio, rate=RATE, transposed=0):
    """The name of the one triad that sounds, with no other note within 24 dB; otherwise None."""
    keys = tuple(round(pitch - transposed) for pitch in notes(audio, rate))
    return next((name for name, wanted in CHORDS.items() if wanted == keys), None)


def after_onset(audio, rate=RATE, start_s=0.1, seconds=0.6):
    return audio[onset(audio) + int(start_s * rate) :][: int(seconds * rate)]


def click_db(audio, rate=RATE):
    """The largest sample above 21 kHz, in dB full scale. A piano has nothing there, and a click does."""
    taps = np.arange(-128, 129)
    high_pass = ((taps == 0) - np.sinc(2 * 21_500 / rate * taps) * 2 * 21_500 / rate) * np.kaiser(
        len(taps), 13
    )
    channels = audio.reshape(len(audio), -1).T
    return 20 * np.log10(
        max(np.abs(np.convolve(each, high_pass, "valid")).max() for each in channels) + 1e-20
    )
