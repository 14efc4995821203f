"""What is played for each bundled data set."""

import itertools
from typing import NamedTuple

import numpy as np

from latentd.model.chord_names import readings_of
from latentd_train.corpus import Source

_STEINWAY = (
    "Steinway D from MuseScore General HQ, by S. Christian Collins, from AKAI's public-domain "
    "Splendid Grand samples; rendered with FluidSynth"
)
_ORCHESTRA = (
    "MuseScore General HQ, by S. Christian Collins, after Frank Wen's FluidR3 and Michael Cowgill's mono "
    "version, with AKAI's public-domain Splendid Grand and Sam Gossner's CC0 strings; "
    "rendered with FluidSynth"
)

_C_MAJOR = (48, 50, 52, 53, 55, 57, 59)
_TRIAD_NAMES = ("C", "Dm", "Em", "F", "G", "Am", "Bdim")
_VELOCITIES = {"f": 108, "m": 78, "p": 50}

# Across, the circle of fifths. Down, each chord shares two or three notes with the next.
_MAJOR_ROOTS = ("Gb", "Db", "Ab", "Eb", "Bb", "F", "C", "G", "D", "A", "E", "B")
_RELATIVE_MINORS = ("Eb", "Bb", "F", "C", "G", "D", "A", "E", "B", "F#", "C#", "G#")
_HARMONY_PAD = [
    *([root + quality for root in _MAJOR_ROOTS] for quality in ("aug", "maj7", "sus4", "7", "")),
    *([root + quality for root in _RELATIVE_MINORS] for quality in ("m7", "m", "dim")),
]
_REGISTERS = ("@2", "@3", "@4")
_DYNAMICS = {"pp": 44, "p": 62, "mf": 84, "f": 108}
# Seconds that the sound takes to fade in, and until the keys come up
_ARTICULATIONS = {"staccato": (0.0, 0.18), "held": (0.0, 3.0), "swell": (0.35, 3.0)}

# The General MIDI program, from 0, and the keys on which its samples still sound like the instrument
_TIMBRES = (
    {
        "flute": (73, 52, 100),
        "clarinet": (71, 40, 92),
        "organ": (19, 48, 88),
        "oboe": (68, 52, 92),
        "trumpet": (56, 44, 88),
    },
    {
        "voice": (52, 40, 84),
        "electric-piano": (4, 48, 100),
        "piano": (0, 28, 100),
        "harpsichord": (6, 28, 92),
        "strings": (48, 28, 96),
    },
    {
        "celesta": (8, 56, 100),
        "marimba": (12, 36, 84),
        "harp": (46, 28, 96),
        "nylon-guitar": (24, 36, 84),
        "steel-guitar": (25, 36, 84),
    },
)
_SEMITONES_APART = 4
_NOTE_NAMES = ("C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B")


class Note(NamedTuple):
    key: int
    velocity: int
    down_s: float
    up_s: float


class Clip(NamedTuple):
    file_name: str
    notes: list[Note]
    program: int = 0
    seconds: float = 4.0
    swell_s: float = 0.0


class Recipe(NamedTuple):
    clips: list[Clip]
    source: Source  # With the credit of the default SoundFont
    pitched: bool = False  # Single notes: they are made equally loud, and need no tuning.


def chords(n_takes: int | None, seed: int) -> Recipe:
    """The Latent Chords recipe: C major's triads from C2 to C4, in Ableton's octaves, held for 3 s."""
    scale = [key + 12 * octave for octave in range(3) for key in _C_MAJOR]
    random = np.random.default_rng(seed)
    clips = []
    for take, degree, dynamic in itertools.product(range(n_takes or 10), range(15), _VELOCITIES):
        # A hand strikes a chord's keys with one force and at one time, but only nearly.
        force, up_s = _VELOCITIES[dynamic] + random.normal(0, 4), 3 + random.normal(0, 0.03)
        notes = [
            Note(
                key,
                int(np.clip(round(force + random.normal(0, 3)), 1, 127)),
                abs(random.normal(0, 0.004)),
                up_s + random.normal(0, 0.008),
            )
            for key in scale[degree : degree + 5 : 2]
        ]
        clips.append(Clip(f"piano_{_TRIAD_NAMES[degree % 7]}{2 + degree // 7}_{dynamic}_{take}.wav", notes))
    return Recipe(clips, Source(credit=_STEINWAY, licence="MIT"))


def harmony(n_takes: int | None, seed: int) -> Recipe:
    """Every root in 8 qualities, 3 octaves, 4 dynamics and 3 articulations."""
    axes = {"register": list(_REGISTERS), "dynamics": list(_DYNAMICS), "articulation": list(_ARTICULATIONS)}
    clips = []
    for take, velocity_change in enumerate(_touches(n_takes, seed)):
        for name, register, dynamic, manner in itertools.product(
            itertools.chain(*_HARMONY_PAD), *axes.values()
        ):
            swell_s, up_s = _ARTICULATIONS[manner]
            notes = [
                Note(key, _DYNAMICS[dynamic] + velocity_change, 0, up_s)
                for key in readings_of(name + register)[0].keys
            ]
            clips.append(
                Clip(f"{name}{register}_{dynamic}_{manner}_{take}.flac", notes, 0, up_s + 1, swell_s)
            )
    return Recipe(clips, Source(credit=_STEINWAY, licence="MIT", pad=_HARMONY_PAD, axes=axes))


def keys(n_takes: int | None, seed: int) -> Recipe:
    """Single notes of 15 instruments."""
    clips = [
        Clip(
            f"{name}_{_NOTE_NAMES[key % 12]}{key // 12 - 1}_{take}.flac",
            [Note(key, 90 + velocity_change, 0, 4.2)],
            program,
            seconds=5.2,
        )
        for take, velocity_change in enumerate(_touches(n_takes, seed))
        for row in _TIMBRES
        for name, (program, lowest, highest) in row.items()
        for key in range(lowest, highest + 1, _SEMITONES_APART)
    ]
    source = Source(credit=_ORCHESTRA, licence="MIT", pad=[list(row) for row in _TIMBRES])
    return Recipe(clips, source, pitched=True)


def _touches(n_takes: int | None, seed: int) -> list[int]:
    """How much harder than the first each take is played."""
    return [0, *np.random.default_rng(seed).integers(-6, 7, (n_takes or 1) - 1).tolist()]


RECIPES = {"chords": chords, "harmony": harmony, "keys": keys}
