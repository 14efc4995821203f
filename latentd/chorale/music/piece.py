"""Music as it is written, at exact times, and the way from there to a grid of 16ths and back."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from latentd.chorale import DEFAULT_TEMPO, VOICES
from latentd.chorale.music.frames import MASKED, QUARTER, REST, SOPRANO, Chorale, Metre, Section
from latentd.chorale.music.keys import Key

MAX_QUARTERS = 2048
_LEGATO_SHARE = 0.75


class Played(NamedTuple):
    """When a key went down and came up, in the quarter notes of its MIDI file."""

    start: float
    end: float
    velocity: int


class Note(NamedTuple):
    """Times count quarter notes."""

    start: Fraction
    end: Fraction
    pitch: int  # A MIDI note, or MASKED
    fermata: bool = False
    letter: str = ""  # Where its file spells it
    lyric: str = ""
    played: Played | None = None


Line = list[Note]  # In order, and one at a time


class Bars(NamedTuple):
    """Bars of one metre from `start`, which is `position` into its bar. Both count quarter notes."""

    start: Fraction = Fraction(0)
    metre: Metre = Metre()
    position: Fraction = Fraction(0)

    @property
    def quarters(self) -> Fraction:
        return Fraction(4 * self.metre.beats, self.metre.unit)

    def position_at(self, time: Fraction) -> Fraction:
        return (self.position + time - self.start) % self.quarters


@dataclass(frozen=True)
class Piece:
    lines: tuple[Line | None, ...]  # One for each of VOICES; None where it is still to be written
    quarters: Fraction
    key: Key
    bars: tuple[Bars, ...] = (Bars(),)
    tempo: float = DEFAULT_TEMPO  # Quarter notes a minute
    title: str = ""

    def stretched(self, factor: Fraction | int) -> "Piece":
        """In longer or shorter note values, as 3/4 becomes 3/2."""
        lines = tuple(
            line and [note._replace(start=note.start * factor, end=note.end * factor) for note in line]
            for line in self.lines
        )
        bars = []
        for start, metre, position in self.bars:
            unit = Fraction(metre.unit) / factor
            longer = Metre(metre.beats * unit.denominator, unit.numerator)
            bars.append(Bars(start * factor, longer, position * factor))
        return replace(self, lines=lines, quarters=self.quarters * factor, bars=tuple(bars))

    def bar_lines(self) -> list[Bars]:
        """Every bar, each as its own Bars."""
        found = []
        for bars, end in zip(
            self.bars, [*(each.start for each in self.bars[1:]), self.quarters], strict=True
        ):
            while bars.start < end:
                found.append(bars)
                bars = Bars(bars.start + bars.quarters - bars.position, bars.metre)
        return found


def to_frame(quarters: Fraction) -> int:
    return math.floor(quarters * QUARTER + Fraction(1, 2))


def quantise(piece: Piece) -> Chorale:
    """Each end of a note goes to the nearest 16th, and a note that is left with no length is dropped."""
    n_frames = max(to_frame(piece.quarters), 1)
    pitches = np.full((n_frames, len(VOICES)), REST)
    struck, fermatas = np.zeros(pitches.shape, bool), np.zeros(n_frames, bool)
    for voice, line in enumerate(piece.lines):
        if line is None:
            pitches[:, voice] = MASKED
        for note in line or ():
            start, end = to_frame(note.start), to_frame(note.end)
            if start < end:
                pitches[start:end, voice], struck[start, voice] = note.pitch, note.pitch >= 0
                fermatas[start:end] |= note.fermata and not any(piece.lines[:voice])
    sections = tuple(Section(to_frame(start), metre, to_frame(at)) for start, metre, at in piece.bars)
    return Chorale(pitches, struck, fermatas, piece.key, sections)


def from_frame(frame: int) -> Fraction:
    return Fraction(int(frame), QUARTER)


def line_of(chorale: Chorale, voice: int, time_of: Callable[[int], Fraction] = from_frame) -> Line:
    pitches = chorale.pitches[:, voice].tolist()
    starts = np.flatnonzero(chorale.changes()[:, voice]).tolist()
    # A fermata is on the last of a voice's notes under it, and on each of the soprano's.
    last = ~np.append(chorale.fermatas[1:], False) | (voice == SOPRANO)
    return [
        Note(time_of(start), time_of(end), pitches[start], bool(chorale.fermatas[end - 1] and last[end - 1]))
        for start, end in zip(starts, [*starts[1:], len(chorale)], strict=False)
        if pitches[start] != REST
    ]


def notate(chorale: Chorale, tempo: float = DEFAULT_TEMPO, title: str = "") -> Piece:
    masked = (chorale.pitches == MASKED).all(axis=0)
    lines = tuple(None if masked[voice] else line_of(chorale, voice) for voice in range(len(VOICES)))
    bars = tuple(Bars(from_frame(frame), metre, from_frame(at)) for frame, metre, at in chorale.sections)
    return Piece(lines, from_frame(len(chorale)), chorale.key or Key(), bars, tempo, title)


def top_line(notes: list[Note], legato: bool = False) -> Line:
    """The highest of notes that sound together. With `legato`, a note may run on a little into the next."""
    line: Line = []
    for note in sorted(notes, key=lambda note: (note.start, -note.pitch)):
        if line and (overlap := line[-1].end - note.start) > 0:
            slight = legato and overlap < min(max(_LEGATO_SHARE * (note.end - note.start), 1 / 3), 1)
            if line[-1].start == note.start or (line[-1].pitch > note.pitch and not slight):
                continue
            line[-1] = line[-1]._replace(end=note.start)
        line.append(note)
    return line
