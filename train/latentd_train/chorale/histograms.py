"""Draws what preprocessing does: pitch classes, and places in the bar, before and after."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import Piece, notate, quantise
from latentd.errors import UserError
from latentd.files import written_atomically

_BEFORE, _AFTER = "#8a8f98", "#2a6fb0"


def draw_histograms(pieces: list[Piece], path: Path) -> None:
    if not pieces:
        raise UserError("none of these pieces is in four parts; choose some that are")
    prepared = [notate(quantise(piece).transposed(piece.key.to_natural)) for piece in pieces]
    figure = Figure(figsize=(10, 6), layout="constrained")
    figure.suptitle(f"{len(pieces)} four-part pieces")
    by_pitch, by_place = figure.subplots(2, 2, sharey="row")
    names = [
        "{}{}".format(letter, "♭ ♯"[alter + 1].strip()) for letter, alter, _ in map(Key().spell, range(12))
    ]
    titles = ("As written", "In C major or A minor"), ("As written", "On 16th notes")
    for column, (these, colour) in enumerate(((pieces, _BEFORE), (prepared, _AFTER))):
        notes = [note for piece in these for line in piece.lines for note in line or ()]
        counts = np.bincount([note.pitch % 12 for note in notes], minlength=12)
        by_pitch[column].bar(names, 100 * counts / len(notes), color=colour)
        by_pitch[column].set(title=titles[0][column], xlabel="Pitch class")
        places = _places(these)
        by_place[column].bar(list(places), list(places.values()), 0.1, color=colour, log=True)
        by_place[column].set(title=titles[1][column], xlabel="Start in the bar, in quarter notes")
    by_pitch[0].set_ylabel("Notes, %")
    by_place[0].set(ylabel="Notes", ylim=(0.5, None))
    with written_atomically(path) as draft:
        figure.savefig(draft, dpi=90)


def _places(pieces: list[Piece]) -> Counter[float]:
    return Counter(
        float([bars for bars in piece.bars if bars.start <= note.start][-1].position_at(note.start))
        for piece in pieces
        for line in piece.lines
        for note in line or ()
    )
