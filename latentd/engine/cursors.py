"""Glides voices through the latent space, so that all the voices at one place share one decode.

A cursor is a place with the voices that are there. The main one follows the pad. A note that is struck
elsewhere starts a stray cursor, which joins the main one once its glide has forgotten where it began.
A voice that a finger or an MPE note steers has a cursor of its own, which the pad does not move.
So has each note of a pitched model, since no two pitches share a decode, but that one may follow the pad.
Cursors step at frames that depend on the events alone, so the sound does not depend on the block size.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from latentd.engine.palette import Palette
from latentd.model.pitch import pitch_coordinate
from latentd.parameters import GLIDE, MAX_AXES, MIDDLE_C
from latentd.synthesis.controls import SEGMENT_FRAMES, morph_segments

_ARRIVED = 1e-3  # A glide this close to its goal ends, and the decoder rests.
_FORGOTTEN = 0.02
_NEVER = 1 << 63
# A cluster of notes cannot all be decoded within one block. After the first few, a note starts on the
# sound of one that is a few keys away, transposed as a sampler would, and morphs to its own in its turn.
_DECODES_AT_ONCE = 6
_BORROWED_FROM = pitch_coordinate(MIDDLE_C + 4) + 1e-6


@dataclass(eq=False, slots=True)
class _Cursor:
    z: np.ndarray
    goal: np.ndarray  # The same object as `z`, once it has arrived.
    stepped_at: int
    due: int = _NEVER
    entry: int | None = None
    rows: set[int] = field(default_factory=set)
    memory: float = 1.0  # The share of its first place that is left in `z`.
    outdated: bool = False  # Its z belongs to an earlier model.
    borrows: bool = False  # Its entry is another note's.
    own: bool = False  # It has one voice, and never joins another cursor.
    steered: bool = False  # The pad does not move it.
    pitch: float = 0.0  # On the decoder's last axis

    def rests_at(self, z: np.ndarray) -> bool:
        return self.z is self.goal and not self.outdated and self.z.tobytes() == z.tobytes()


class Cursors:
    """`switch` takes a frame, some rows, and the entry of the palette that they are to play from then on."""

    def __init__(
        self,
        palette: Palette,
        switch: Callable[[int, Iterable[int], int], None],
        sample_rate: int,
        frame: int,
    ) -> None:
        self._palette, self._switch = palette, switch
        self._n_turns = morph_segments(sample_rate)
        self._period = self._n_turns * SEGMENT_FRAMES
        self._period_s = self._period / sample_rate
        origin = np.zeros(MAX_AXES, np.float32)
        self._main = self._newest = _Cursor(origin, origin, frame - self._period)
        self._strays: list[_Cursor] = []
        self._own: dict[int, _Cursor] = {}  # By row
        self._n_strays = 0
        self._cluster: list[_Cursor] = []  # The notes that have been decoded since `_cluster_frame`
        self._cluster_frame = frame
        self._of_row: dict[int, _Cursor] = {}
        self._due = _NEVER
        self.set_glide(frame, GLIDE.default)

    def start_at(self, z: np.ndarray) -> None:
        self._main.z = self._main.goal = z.copy()

    def join(self, frame: int, row: int, z: np.ndarray, steered: bool, pitch: float | None) -> int:
        """Puts a new voice at `z`, and returns the entry of its sound."""
        self.advance(frame)
        if steered or pitch is not None:
            cursor = self._own[row] = self._new_cursor(frame, z)
            cursor.own, cursor.steered, cursor.pitch = True, steered, pitch or 0.0
            if not steered:
                self._borrow_in_cluster(frame, cursor)
        elif self._main.rests_at(z):
            cursor = self._main
        elif self._newest.rests_at(z):
            cursor = self._newest
        else:
            cursor = self._newest = self._new_cursor(frame, z)
            self._strays = [*(each for each in self._strays if each.rows), cursor]
        cursor.rows.add(row)
        self._of_row[row] = cursor
        return self._entry_of(cursor)

    def leave(self, frame: int, row: int) -> None:
        self.advance(frame)
        self._of_row.pop(row).rows.remove(row)
        if (cursor := self._own.pop(row, None)) in self._cluster:
            self._cluster.remove(cursor)

    def move(self, frame: int, z: np.ndarray) -> None:
        """Every voice that follows the pad glides to `z`."""
        self.advance(frame)
        notes = [each for each in self._own.values() if not each.steered]
        self._send(frame, (self._main, *self._strays, *notes), z.copy())

    def move_own(self, frame: int, row: int, z: np.ndarray) -> None:
        self.advance(frame)
        self._send(frame, (self._own[row],), z.copy())

    def set_glide(self, frame: int, glide_s: float) -> None:
        """A glide has come 95% of the way after `glide_s`."""
        self.advance(frame)
        self._remaining = math.exp(-3 * self._period_s / max(glide_s, 1e-6))

    def change_model(self, frame: int, pitched: bool) -> None:
        """Voices keep their sounds until the next move."""
        self.advance(frame)
        self._cluster = []
        for cursor in self._all():
            cursor.outdated, cursor.due, cursor.pitch = True, _NEVER, cursor.pitch * pitched

    def spare_entries(self) -> list[int]:
        """Those that a new voice may get though no voice plays them now."""
        return [each.entry for each in (self._main, self._newest) if each.entry is not None]

    def advance(self, frame: int) -> None:
        """Takes the steps that fall before `frame`."""
        while self._due < frame:
            now = self._due
            for cursor in self._all():
                if cursor.due == now:
                    self._step(cursor, now)
            self._due = min(cursor.due for cursor in self._all())

    def _all(self) -> tuple[_Cursor, ...]:
        return *self._own.values(), *self._strays, self._main

    def _new_cursor(self, frame: int, z: np.ndarray) -> _Cursor:
        """They take turns, so that no block has to decode them all."""
        self._n_strays += 1
        z = z.copy()
        return _Cursor(z, z, frame + self._n_strays % self._n_turns * SEGMENT_FRAMES)

    def _borrow_in_cluster(self, frame: int, note: _Cursor) -> None:
        if not self._cluster or frame >= self._cluster_frame + SEGMENT_FRAMES:
            self._cluster, self._cluster_frame = [], frame
        if len(self._cluster) >= _DECODES_AT_ONCE:
            for other in reversed(self._cluster):
                if abs(other.pitch - note.pitch) <= _BORROWED_FROM and other.rests_at(note.z):
                    note.entry, note.borrows = other.entry, True
                    self._wake(note, frame)
                    return
        self._cluster.append(note)

    def _send(self, frame: int, cursors: Iterable[_Cursor], goal: np.ndarray) -> None:
        for cursor in cursors:
            if cursor.outdated or cursor.goal.tobytes() != goal.tobytes():
                cursor.goal = goal
                if cursor.due == _NEVER and not self._waits_for_main(cursor):
                    self._wake(cursor, frame)

    def _wake(self, cursor: _Cursor, frame: int) -> None:
        cursor.due = max(frame, cursor.stepped_at + self._period)
        if cursor is not self._main:
            cursor.due += (cursor.stepped_at - cursor.due) % self._period  # It keeps its turn.
        self._due = min(self._due, cursor.due)

    def _step(self, cursor: _Cursor, frame: int) -> None:
        remaining = 0.0 if cursor.outdated else self._remaining
        apart = cursor.z - cursor.goal
        distance = max(map(abs, apart.tolist()))
        cursor.z = cursor.goal + apart * remaining if remaining and distance >= _ARRIVED else cursor.goal
        if distance or cursor.outdated or cursor.borrows:
            cursor.entry, cursor.borrows = None, False
            if cursor.rows:
                self._switch(frame, cursor.rows, self._entry_of(cursor))
        cursor.stepped_at, cursor.due, cursor.outdated = frame, _NEVER, False
        cursor.memory *= remaining
        if cursor.z is not cursor.goal and not self._waits_for_main(cursor):
            self._wake(cursor, frame)
        if cursor is self._main:
            self._gather_strays(frame)

    def _waits_for_main(self, cursor: _Cursor) -> bool:
        is_stray = cursor is not self._main and not cursor.own
        return is_stray and cursor.memory <= _FORGOTTEN and self._main.due != _NEVER

    def _gather_strays(self, frame: int) -> None:
        main = self._main
        for stray in [each for each in self._strays if each.memory <= _FORGOTTEN]:
            if frame < stray.stepped_at + self._period:  # Its last crossfade is not over.
                if main.due == _NEVER:
                    self._wake(stray, frame)
                continue
            self._strays.remove(stray)
            if stray.rows:
                self._switch(frame, stray.rows, self._entry_of(main))
            main.rows |= stray.rows
            self._of_row |= dict.fromkeys(stray.rows, main)
            if stray is self._newest:
                self._newest = main

    def _entry_of(self, cursor: _Cursor) -> int:
        if cursor.entry is None:
            cursor.entry = self._palette.add(cursor.z, cursor.pitch)
        return cursor.entry
