"""Writes a piece in the format that its file's ending names."""

from fractions import Fraction
from pathlib import Path

from latentd.chorale.music.piece import Piece, quantise
from latentd.chorale.notation import suffixes
from latentd.chorale.notation.reading import Tune
from latentd.chorale.notation.tokens import Text, format_text
from latentd.files import write_text


def write_piece(path: Path, piece: Piece, tune: Tune | None = None, pace: float = 1.0) -> None:
    """`tune` is what the piece was made from, and `pace` scales its tempo."""
    suffix = path.suffix.lower()
    if suffix in suffixes.MIDI:
        from latentd.chorale.notation.midi_writer import write_midi

        write_midi(path, piece, tune.source if tune else None, pace)
    elif suffix in suffixes.MUSICXML:
        from latentd.chorale.notation.musicxml_writer import write_musicxml

        write_musicxml(path, piece, tune, pace)
    else:
        write_text(path, format_text(text_of(piece, pace=pace)))


def text_of(piece: Piece, grid: int = 16, pace: float = 1.0) -> Text:
    return Text(quantise(piece.stretched(Fraction(grid, 16))), piece.tempo * pace, grid)
