"""Tells a melody from the accompaniment that was played with it on one keyboard."""

import numpy as np

from latentd.chorale.music.piece import Played

_COVERED_SHARE = 0.5  # Of a note's length, under a higher one
_ACCOMPANIED_SHARE = 0.25  # Of the notes. With fewer covered, the playing is only legato.
_TOGETHER_QUARTERS = 0.1
_TOGETHER_SHARE = 0.1  # Of the notes. With fewer struck together, it is one line that is left to ring.
_NEARBY_QUARTERS = 2.0  # The top note within this time, either way, shows where the melody is.
_HANDS_APART_SEMITONES = 8
_CHORD_TOP_SEMITONES = 4  # A left hand's chord may reach this far above the notes that it covers.


def without_accompaniment(notes: list[tuple[int, Played]]) -> list[tuple[int, Played]]:
    """Leaves out what lies under other notes, and the left hand where it shows in the melody's rests."""
    pitches = np.array([pitch for pitch, _ in notes])
    spans = np.array([(played.start, played.end) for _, played in notes])
    edges = np.unique(spans)
    places, lengths = np.searchsorted(edges, spans), np.diff(edges)
    skyline = np.zeros(len(edges), int)  # The top pitch from each edge to the next
    for index in pitches.argsort():
        skyline[slice(*places[index])] = pitches[index]
    under = [
        lengths[first:last] @ (skyline[first:last] > pitch)
        for pitch, (first, last) in zip(pitches, places, strict=True)
    ]
    covered = under > _COVERED_SHARE * (spans[:, 1] - spans[:, 0])
    starts = np.sort(spans[:, 0])
    chords = np.searchsorted(starts, spans[:, :1] + (-_TOGETHER_QUARTERS, _TOGETHER_QUARTERS))
    alone = chords[:, 1] - chords[:, 0] == 1
    if covered.mean() < _ACCOMPANIED_SHARE or np.mean(~alone) < _TOGETHER_SHARE:
        return notes
    windows = np.searchsorted(edges, spans[:, :1] + (-_NEARBY_QUARTERS, _NEARBY_QUARTERS), "right")
    tops = np.array([skyline[max(first - 1, 0) : last].max() for first, last in windows])
    left_out, left_hand_top = covered, np.percentile(pitches[covered], 90)
    # In close chords the top note is the melody, however low it dips.
    if np.percentile(tops, 25) - left_hand_top >= _HANDS_APART_SEMITONES:
        is_low = pitches <= np.minimum(left_hand_top + _CHORD_TOP_SEMITONES, tops - _CHORD_TOP_SEMITONES - 1)
        # While the left hand holds a chord, a lone note above it is the right hand's, however low.
        held_until = np.maximum.accumulate(spans[spans[:, 0].argsort(), 1])
        over_held = (chords[:, 0] > 0) & (held_until[chords[:, 0] - 1] > spans.mean(axis=1))
        left_out = covered | (is_low & ~(alone & over_held))
    return [note for note, is_left_out in zip(notes, left_out, strict=True) if not is_left_out]
