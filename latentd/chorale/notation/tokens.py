"""BachBot's token text: one token a line, in C major or A minor.

Lines in capitals, which the original lacks, keep what is needed to put the piece back as it was.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentd.chorale import DEFAULT_TEMPO, VOICES
from latentd.chorale.music.frames import MASKED, QUARTER, REST, Chorale, Metre, Section
from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import MAX_QUARTERS
from latentd.chorale.notation.source import MAX_BYTES
from latentd.errors import UserError
from latentd.files import read_text

MAX_FRAMES = MAX_QUARTERS * QUARTER
START, END, FERMATA, NEXT_FRAME = "START", "END", "(.)", "|||"
_BLANKS = {REST: "(rest)", MASKED: "(mask)"}
_NOTE = re.compile(r"\( ?(\d{1,3}), ?(True|False) ?\)")
_METRE = re.compile(r"METRE ([1-9]\d{0,2})/(1|2|4|8|16|32)(?: FROM (\d{1,4}))?")
_KEY = re.compile(r"KEY (.+)")
_TEMPO = re.compile(r"TEMPO ([1-9]\d{0,2}(?:\.\d+)?)")
_FINE_GRID = "GRID 32"


class Text(NamedTuple):
    chorale: Chorale  # In its own key
    tempo: float = DEFAULT_TEMPO
    grid: int = 16  # With 32, the chorale is in notes of twice their real length.


def note_token(pitch: int, tied: bool) -> str:
    return _BLANKS.get(pitch) or f"({pitch}, {tied})"


def frame_tokens(chorale: Chorale) -> Iterator[list[str]]:
    """The literal tokens of each frame, in C major or A minor."""
    natural = chorale.transposed(chorale.key.to_natural if chorale.key else 0)
    for pitches, tied, fermata in zip(
        natural.pitches.tolist(), (~natural.struck).tolist(), natural.fermatas.tolist(), strict=True
    ):
        yield [*[FERMATA] * fermata, *map(note_token, pitches, tied), NEXT_FRAME]


def format_text(text: Text) -> str:
    lines = [
        START,
        f"KEY {text.chorale.key or Key()}",
        f"TEMPO {text.tempo:g}",
        *[_FINE_GRID] * (text.grid == 32),
    ]
    sections = {section.frame: section for section in text.chorale.sections}
    for frame, tokens in enumerate(frame_tokens(text.chorale)):
        if section := sections.get(frame):
            lines.append(f"METRE {section.metre}" + f" FROM {section.position}" * (section.position > 0))
        lines += tokens
    return "\n".join([*lines, END, ""])


def read_tokens(path: Path) -> Text:
    reader = _Reader()
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
        try:
            reader.take(" ".join(line.split()))
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from error
    if not (reader.ended and reader.frames):
        raise UserError(f"{path} needs {START}, at least one frame, and {END}; see `latentd chorale encode`")
    text = reader.finish()
    notes = text.chorale.pitches[np.array(reader.frames)[..., 0] >= 0]
    if ((notes < 0) | (notes > 127)).any():
        raise UserError(f"{path} has notes outside MIDI's 0 to 127 in its key; move them by an octave")
    return text


class _Reader:
    def __init__(self) -> None:
        self.frames: list[list[tuple[int, bool]]] = []
        self.key: Key | None = None
        self.ended = False
        self._frame: list[tuple[int, bool]] = []
        self._fermatas: list[int] = []
        self._sections = {0: Section()}
        self._tempo, self._grid = DEFAULT_TEMPO, 16

    def take(self, line: str) -> None:
        if not line:
            return
        if self.ended:
            raise UserError(f"there is more after {END}; keep one piece in a file")
        if note := _NOTE.fullmatch(line):
            self._add(int(note[1]), note[2] == "True")
        elif line in _BLANKS.values():
            self._add(REST if line == _BLANKS[REST] else MASKED, False)
        elif line in (NEXT_FRAME, END):
            self._close_frame(last=line == END)
        elif line == FERMATA:
            self._fermatas.append(len(self.frames))
        elif metre := _METRE.fullmatch(line):
            bar = Metre(int(metre[1]), int(metre[2]))
            self._sections[len(self.frames)] = Section(
                len(self.frames), bar, int(metre[3] or 0) % bar.bar_frames
            )
        elif key := _KEY.fullmatch(line):
            self.key = Key.parse(key[1])
        elif tempo := _TEMPO.fullmatch(line):
            self._tempo = float(tempo[1])
        elif line == _FINE_GRID:
            self._grid = 32
        elif line != START:
            raise UserError(f"{line[:40]!r} is not a token; a note is written as in (60, False)")

    def finish(self) -> Text:
        pitches, tied = np.moveaxis(np.array(self.frames), -1, 0)
        struck = (pitches >= 0) & ((tied == 0) | (np.diff(pitches, axis=0, prepend=REST) != 0))
        sections = tuple(each for each in self._sections.values() if each.frame < len(pitches))
        natural = Chorale(pitches, struck, np.isin(range(len(pitches)), self._fermatas), None, sections)
        return Text(
            replace(natural.transposed(-(self.key or Key()).to_natural), key=self.key),
            self._tempo,
            self._grid,
        )

    def _add(self, pitch: int, tied: bool) -> None:
        if len(self._frame) == len(VOICES):
            raise UserError(f"a frame holds at most four notes; end it with {NEXT_FRAME}")
        self._frame.append((pitch, tied))

    def _close_frame(self, last: bool) -> None:
        self.ended = last
        if self._frame or not last:
            # The original leaves out rests and unisons, so which voices are missing is not known.
            self.frames.append(self._frame + [(REST, False)] * (len(VOICES) - len(self._frame)))
            self._frame = []
        if len(self.frames) > MAX_FRAMES:
            raise UserError(f"this is over the limit of {MAX_FRAMES} frames; split the piece")
