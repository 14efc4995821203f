"""Writes pieces as notation or, through an instrument, as audio."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from latentd.chorale.music.piece import Piece
from latentd.chorale.notation import suffixes
from latentd.chorale.notation.reading import Tune
from latentd.chorale.notation.writing import write_piece
from latentd.cli import offline
from latentd.outputs import wav
from latentd.progress import busy

ENDINGS = (*suffixes.ALL, *wav.FORMATS)


class Writer:
    def __init__(self, model: str, targets: Iterable[Path]) -> None:
        """Loads the model before the work, so that none is lost to a wrong name."""
        if any(map(_is_audio, targets)):
            with busy("Loading the instrument"):
                self._instrument = offline.load_instrument(model)

    def write(self, path: Path, piece: Piece, tune: Tune | None = None, pace: float = 1.0) -> list[str]:
        if not _is_audio(path):
            with busy(path.name):
                return write_piece(path, piece, tune, pace)
        with busy(path.name), tempfile.TemporaryDirectory() as folder:
            write_piece(notes := Path(folder, f"{path.stem}.mid"), piece, tune, pace)
            score = self._instrument.midi_score(notes, self._instrument.opening())
        self._instrument.write(score, path)
        return []


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in wav.FORMATS
