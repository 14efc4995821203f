"""What a file of music holds, whatever its format."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from latentd.chorale.music.frames import Metre
from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import Bars, Line

MAX_BYTES = 4 << 20
MAX_NOTES = 10_000

Span = tuple[Fraction, Fraction]


class Part(NamedTuple):
    name: str
    line: Line  # Its top line, at the pitch that sounds
    has_chords: bool = False
    staff: Any = None  # From MusicXML, music21's Part


@dataclass(frozen=True)
class Source:
    """Times count quarter notes."""

    parts: list[Part]
    quarters: Fraction
    bars: tuple[Bars, ...]
    tempos: tuple[tuple[float, float], ...]  # From when, and quarter notes a minute; the first is at 0
    credits: Any = None  # From MusicXML, music21's Metadata
    key: Key | None = None  # Where the format states one beyond doubt
    sharps: int | None = None  # The last key signature
    key_from: Fraction = Fraction(0)  # Where that signature begins
    spans: tuple[Span, ...] = ()  # Where there are repeats: the order in which it is played
    played_metres: tuple[tuple[float, Metre], ...] = ()  # A MIDI file's own, on the clock of `Note.played`
    written_tempo: float | None = None  # Where that is not the first of `tempos`
    remarks: tuple[str, ...] = ()  # On what had to be guessed
