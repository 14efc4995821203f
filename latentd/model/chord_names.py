"""Chord names as people write them: `Am`, `A min`, `B♭7`, `G7@3`, and the paper's `Am2`."""

import re
from typing import NamedTuple

MIDDLE_OCTAVE = 3  # The paper counts middle C as C3.

_LETTERS = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_SPELLINGS = {
    (0, 4, 7): ("", "maj", "major"),
    (0, 3, 7): ("m", "mi", "min", "minor", "-"),
    (0, 3, 6): ("dim", "diminished", "°", "o"),
    (0, 4, 8): ("aug", "augmented", "+"),
    (0, 2, 7): ("sus2",),
    (0, 5, 7): ("sus4", "sus"),
    (0, 4, 7, 10): ("7", "dom7"),
    (0, 4, 7, 11): ("maj7", "major7", "δ", "δ7"),
    (0, 3, 7, 10): ("m7", "mi7", "min7", "minor7", "-7"),
    (0, 3, 6, 9): ("dim7", "°7", "o7"),
    (0, 3, 6, 10): ("m7b5", "m7♭5", "ø", "ø7"),
}
_INTERVALS = {spelling: intervals for intervals, spellings in _SPELLINGS.items() for spelling in spellings}
_CAPITAL_M = {"M": (0, 4, 7), "M7": (0, 4, 7, 11)}
_QUALITIES = "|".join(map(re.escape, sorted(_INTERVALS, key=len, reverse=True)))
_NAME = re.compile(rf"([a-g])(#|♯|sharp|b|♭|flat|)({_QUALITIES})(?:@?([0-6])|@([78]))?", re.I)


class Chord(NamedTuple):
    root: int  # Semitones above C
    intervals: tuple[int, ...]
    octave: int | None

    @property
    def keys(self) -> tuple[int, ...]:
        octave = MIDDLE_OCTAVE if self.octave is None else self.octave
        return tuple(12 * (octave + 2) + self.root + interval for interval in self.intervals)


def readings_of(name: str) -> list[Chord]:
    """What a name can mean, the likeliest first. `AM` is A major, or else `Am` typed in capitals."""
    if not (match := _NAME.fullmatch("".join(name[:40].split()))):
        return []
    letter, accidental, quality, low, high = match.groups()
    root = _LETTERS[letter.lower()] + _ACCIDENTALS.get(accidental.casefold(), 0)
    octave = int(low or high) if low or high else None
    qualities = (_CAPITAL_M.get(quality), _INTERVALS.get(quality.casefold()))
    return [Chord(root % 12, each, octave) for each in qualities if each]
