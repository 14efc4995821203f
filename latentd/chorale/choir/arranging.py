"""Harmonises a tune as it is written. Only an inner copy is put on the grid that the network knows."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.choir import rules
from latentd.chorale.choir.harmonising import Request, harmonise
from latentd.chorale.music.frames import MASKED, QUARTER, RANGES, Chorale
from latentd.chorale.music.piece import Line, Piece, from_frame, line_of, quantise, to_frame
from latentd.chorale.network.chords import Network


class Arrangement(NamedTuple):
    piece: Piece
    remarks: list[str]


def arrange(
    network: Network,
    tune: Piece,
    temperature: float = 0.0,
    seed: int = 0,
    spans: Sequence[tuple[Fraction, Fraction]] = (),
    key_from: Fraction = Fraction(0),
) -> Arrangement:
    """`spans` are the order of playing, where there are repeats. The tune's key holds from `key_from`."""
    stretch = _stretch(tune)
    inner = tune.stretched(stretch)
    inner = replace(inner, lines=tuple(line and _legato(line) for line in inner.lines))
    given = quantise(inner)
    times = _times(inner)
    jumps = [
        (to_frame(end * stretch) - 1, to_frame(start * stretch)) for (_, end), (start, _) in pairwise(spans)
    ]
    may_move = _may_move(given, times, eighths=stretch <= 1)
    ornaments = _ornaments(inner, given, times)
    request = Request(temperature, seed, may_move, to_frame(key_from * stretch), jumps, ornaments)
    chorale = harmonise(network, given, request)

    def time_of(frame: int) -> Fraction:
        return min(times.get(frame, from_frame(frame)) / stretch, tune.quarters)

    lines = tuple(
        line if line and all(note.pitch != MASKED for note in line) else line_of(chorale, voice, time_of)
        for voice, line in enumerate(tune.lines)
    )
    bar_starts = [bar.start for bar in tune.bar_lines()]
    remarks = [
        f"bar {bisect_right(bar_starts, time_of(frame)) - bool(tune.bars[0].position)}: "
        f"the given voices force parallel {interval} between {VOICES[high]} and {VOICES[low]}"
        for frame, (high, low), interval in rules.find_parallels(chorale.pitches)
    ]
    return Arrangement(replace(tune, lines=lines), [*_out_of_range(tune), *remarks])


def _stretch(tune: Piece) -> Fraction:
    """What makes the tune's pulse a quarter note, as it is in a chorale. 6/8 is heard as two bars of 3/4."""
    usual = median(note.end - note.start for line in tune.lines for note in line or ())
    unit = tune.bars[0].metre.unit
    if unit >= 8:
        return Fraction(2)
    return Fraction(1, 2) if unit <= 2 and usual >= 2 else Fraction(1)


def _legato(line: Line) -> Line:
    """The other voices hold through a rest of less than a beat."""
    joined = [
        note._replace(end=after.start) if after.start - note.end < 1 else note
        for note, after in pairwise(line)
    ]
    return [*joined, line[-1]]


def _times(inner: Piece) -> dict[int, Fraction]:
    """For frames where a given note starts or ends, when it really does."""
    notes = [note for line in inner.lines for note in line or () if to_frame(note.start) < to_frame(note.end)]
    edges = {edge for line in inner.lines for note in line or () for edge in note[:2]}
    on_grid = {to_frame(edge): edge for edge in edges if edge == from_frame(to_frame(edge))}
    return {to_frame(n.end): n.end for n in notes} | {to_frame(n.start): n.start for n in notes} | on_grid


def _ornaments(inner: Piece, given: Chorale, times: dict[int, Fraction]) -> dict[int, np.ndarray]:
    """Notes too short for the grid make parallels too. By frame, the given pitches before and at it."""
    found = {frame: given.pitches[[frame - 1, frame]] for frame in times if 0 < frame < len(given)}
    for voice, line in enumerate(inner.lines):
        starts = [note.start for note in line or ()]
        for frame, pitches in found.items():
            for side, search in enumerate((bisect_left, bisect_right)):
                if line and (n_begun := search(starts, times[frame])) and pitches[side, voice] >= 0:
                    pitches[side, voice] = line[n_begun - 1].pitch
    return {at: pitches for at, pitches in found.items() if (pitches != given.pitches[[at - 1, at]]).any()}


def _may_move(given: Chorale, times: dict[int, Fraction], eighths: bool) -> np.ndarray:
    """On the beats and, with `eighths`, between them, but not against a triplet."""
    within_beat = given.bar_grid()[0] % QUARTER
    beats = np.cumsum(within_beat == 0)
    uneven = [
        beats[frame] for frame, time in times.items() if time != from_frame(frame) and frame < len(given)
    ]
    return (within_beat == 0) | (eighths & (within_beat == 2) & ~np.isin(beats, uneven))


def _out_of_range(tune: Piece) -> list[str]:
    remarks = []
    for voice, line in enumerate(tune.lines):
        pitches = [note.pitch for note in line or () if note.pitch >= 0]
        if pitches and median(pitches) < RANGES[voice, 0] and voice + 1 < len(VOICES):
            remarks.append(
                f"the tune lies low for the {VOICES[voice]}, and sounds among the voices under it; "
                "--voice tenor or --voice bass writes around it"
            )
    return remarks
