"""BachBot's emotion step: recolours a tune, by its mode and its tempo, before it is harmonised."""

from dataclasses import replace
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


def in_mode(piece: "Piece", minor: bool) -> "Piece":
    if piece.key.minor == minor:
        return piece
    lines = tuple(line and _recolour(line, piece.key.tonic, minor) for line in piece.lines)
    if (key := piece.key.parallel(minor)) != key.writable():
        lines = tuple(line and [note._replace(letter="") for note in line] for line in lines)
    return replace(piece, lines=lines, key=key.writable())


def _recolour(line: "Line", tonic: int, minor: bool) -> "Line":
    """In the minor, the sixth and the seventh stay raised where they climb to the tonic."""
    changed: Line = []
    goal, pitch, change = None, None, 0  # The next other pitch, as it has become; this one, as it was
    for note in reversed(line):
        if note.pitch != pitch:
            goal, pitch, degree = (
                changed[-1].pitch if changed else None,
                note.pitch,
                (note.pitch - tonic) % 12,
            )
            climbs = goal == pitch + {9: 2, 11: 1}.get(degree, 128)
            change = -(degree in _MAJOR_DEGREES and not climbs) if minor else degree in _MINOR_DEGREES
        changed.append(
            note._replace(pitch=min(max(note.pitch + change, 0), 127)) if note.pitch >= 0 else note
        )
    return changed[::-1]
