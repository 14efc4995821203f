"""Writes a piece in the format that its file's ending names."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from latentd.chorale.music.piece import Piece, from_frame, quantise, to_frame
from latentd.chorale.notation import suffixes
from latentd.chorale.notation.reading import Tune
from latentd.chorale.notation.tokens import MAX_FRAMES, Text, format_text
from latentd.errors import UserError
from latentd.files import write_text


def write_piece(path: Path, piece: Piece, tune: Tune | None = None, pace: float = 1.0) -> list[str]:
    """`tune` is what the piece was made from, and `pace` scales its tempo. Gives remarks on what was lost."""
    suffix = path.suffix.lower()
    if suffix in suffixes.MIDI:
        from latentd.chorale.notation.midi_writer import write_midi

        write_midi(path, piece, tune, pace)
    elif suffix in suffixes.MUSICXML:
        from latentd.chorale.notation.musicxml_writer import write_musicxml

        write_musicxml(path, piece, tune, pace)
    else:
        return write_tokens(path, replace(piece, tempo=piece.tempo * pace))
    return []


def write_tokens(path: Path, piece: Piece, grid: int = 16, masks: Sequence[int] = ()) -> list[str]:
    """`masks` are the voices to hide. Gives remarks on the notes that do not fit the grid."""
    lines = tuple(None if voice in masks else line for voice, line in enumerate(piece.lines))
    piece = replace(piece, lines=lines).stretched(Fraction(grid, 16))
    if len(chorale := quantise(piece)) > MAX_FRAMES:
        raise UserError(
            f"{path} would be over the limit of {MAX_FRAMES} frames; leave out --grid, or split the piece"
        )
    write_text(path, format_text(Text(chorale, piece.tempo, grid)))
    notes = [note for line in piece.lines for note in line or () if note.pitch >= 0]
    kept = [note for note in notes if to_frame(note.start) < to_frame(note.end)]
    counts = {
        "dropped {} notes shorter than a frame": len(notes) - len(kept),
        "moved {} notes to the nearest frame": sum(
            note.start != from_frame(to_frame(note.start)) for note in kept
        ),
    }
    return [
        f"{remark.format(count)}; see `chorale encode --grid`" for remark, count in counts.items() if count
    ]
