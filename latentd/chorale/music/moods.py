"""BachBot's emotion step: recolours a tune, by its mode and its tempo, before it is harmonised."""

from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from latentd.chorale.music.piece import Line, Piece


class Mood(NamedTuple):
    minor: bool
    pace: float = 1.0  # Of the tune's own tempo


MOODS = {
    "major": Mood(False),
    "minor": Mood(True),
    "happy": Mood(False, 1.2),
    "calm": Mood(False, 0.8),
    "sad": Mood(True, 0.75),
    "stormy": Mood(True, 1.25),
}
_MINOR_DEGREES, _MAJOR_DEGREES = (3, 8, 10), (4, 9, 11)
_CLIMBS = {9: 2, 11: 1}  # From these degrees, the step towards the tonic


def in_mode(piece: "Piece", minor: bool) -> "Piece":
    if piece.key.minor == minor:
        return piece
    lines = tuple(line and _recolour(line, piece.key.tonic, minor) for line in piece.lines)
    if (key := piece.key.parallel(minor)) != key.writable():
        lines = tuple(line and [note._replace(letter="") for note in line] for line in lines)
    return replace(piece, lines=lines, key=key.writable())


def change_of(degree: int, minor: bool) -> int:
    """The semitones by which a degree of the other mode moves."""
    return -(degree in _MAJOR_DEGREES) if minor else degree in _MINOR_DEGREES


def _recolour(line: "Line", tonic: int, minor: bool) -> "Line":
    """In the minor, the sixth and the seventh stay raised where they climb to the tonic."""
    changed: Line = []  # From the end
    for pitch, repeated in groupby(reversed(line), lambda note: note.pitch):
        degree = (pitch - tonic) % 12
        climbs = minor and degree in _CLIMBS and changed and changed[-1].pitch == pitch + _CLIMBS[degree]
        if pitch >= 0 and not climbs:
            pitch = min(max(pitch + change_of(degree, minor), 0), 127)
        changed += [note._replace(pitch=pitch) for note in repeated]
    return changed[::-1]
