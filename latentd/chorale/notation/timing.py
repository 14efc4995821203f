"""Finds the written rhythm of notes that were played by hand, with a click or without one."""

from typing import NamedTuple

import numpy as np

TICKS = 48  # Of a quarter note, in what is found
# The places in a quarter note where a played note may belong, and how surprising each is, in nats.
_PLACES = np.array([0, 12, 16, 24, 32, 36])
_PLACE_NATS = np.array([0.0, 3.6, 3.2, 1.2, 3.2, 2.6])
_SLOPPINESS_S = 0.04
_RUBATO = 0.08  # Of the time from one note to the next
_BEATS_S = np.geomspace(0.3, 1.5, 34)
_USUAL_BEAT_S = 0.7
_TEMPO_STEP_NATS = 0.7
_CLICK_NATS = 0.45  # For each note, since the free fit can bend to nearly anything
_ON_GRID = 0.6  # Of the notes. By chance, a tenth are.


class Rhythm(NamedTuple):
    ticks: np.ndarray
    exact: bool = False  # Whether the file was on a grid already
    beat_s: float | None = None  # Where it was played without regard to the file's tempo


def find_rhythm(quarters: np.ndarray, seconds: np.ndarray, quarter_s: np.ndarray) -> Rhythm:
    """For onsets in order: their times by the file's beat and by the clock, and the file's tempo there."""
    off_grid = np.min(
        [np.abs(quarters * parts - np.round(quarters * parts)) / parts for parts in (8, 6)], axis=0
    )
    if np.mean(off_grid < 0.004) >= _ON_GRID:
        return Rhythm(np.round(quarters * TICKS).astype(int), exact=True)
    to_click, click_nats = _to_click(quarters, quarter_s)
    free, free_nats = _without_click(np.diff(seconds))
    return to_click if click_nats <= free_nats + 2 + _CLICK_NATS * len(quarters) else free


def _to_click(quarters: np.ndarray, quarter_s: np.ndarray) -> tuple[Rhythm, float]:
    nearby = np.concatenate([_PLACES, _PLACES + TICKS])
    places = TICKS * np.floor(quarters - 0.5).astype(int)[:, None] + nearby
    errors_s = (places / TICKS - quarters[:, None]) * quarter_s[:, None]
    nats = np.tile(_PLACE_NATS, 2) + np.square(errors_s / _SLOPPINESS_S) / 2 + 1e6 * (places < 0)
    totals, parents = nats[0], []
    for index in range(1, len(places)):
        gaps = places[index] - places[index - 1, :, None]
        options = totals[:, None] + _gap_nats(gaps) + 1e6 * (gaps < 0)
        parents.append(options.argmin(axis=0))
        totals = options.min(axis=0) + nats[index]
    return Rhythm(places[np.arange(len(places)), _trace(totals, parents)]), float(totals.min())


def _without_click(gaps_s: np.ndarray) -> tuple[Rhythm, float]:
    """Follows the tempo and the place in the beat together, by the Viterbi algorithm."""
    shape = len(_BEATS_S), len(_PLACES)
    tempo_nats = np.square(np.log(_BEATS_S / _USUAL_BEAT_S))[:, None]
    drift_nats = _TEMPO_STEP_NATS * np.abs(np.subtract.outer(*[np.arange(shape[0])] * 2))[..., None]
    totals, parents = np.broadcast_to(_PLACE_NATS, shape), []
    for gap_s in gaps_s:
        drifted = totals[:, None] + drift_nats
        gaps = _nearest_gaps(gap_s, _BEATS_S[:, None, None], _PLACES - _PLACES[:, None])
        errors_s = gaps / TICKS * _BEATS_S[:, None, None] - gap_s
        misfits = np.square(errors_s) / (2 * _SLOPPINESS_S**2 + (_RUBATO * gap_s) ** 2) / 2
        options = drifted.min(axis=0)[..., None] + misfits + _gap_nats(gaps)  # [tempo, from, to]
        places = options.argmin(axis=1)
        parents.append(
            (np.take_along_axis(drifted.argmin(axis=0), places, axis=1) * shape[1] + places).ravel()
        )
        totals = options.min(axis=1) + _PLACE_NATS + tempo_nats
    tempos, places = np.unravel_index(_trace(totals.ravel(), parents), shape)
    gaps = _nearest_gaps(gaps_s, _BEATS_S[tempos[1:]], np.diff(_PLACES[places]))
    ticks = np.cumsum([_PLACES[places[0]], *gaps])
    return Rhythm(ticks, beat_s=float(np.median(_BEATS_S[tempos]))), float(totals.min())


def _nearest_gaps(gap_s: np.ndarray | float, beat_s: np.ndarray, within_beat: np.ndarray) -> np.ndarray:
    within_beat = within_beat % TICKS
    return within_beat + TICKS * np.round(gap_s / beat_s - within_beat / TICKS).clip(0).astype(int)


def _gap_nats(gaps: np.ndarray) -> np.ndarray:
    """Notes are seldom rolled chords, seldom go from a triplet to a 16th, and are mostly short."""
    return 8.0 * (gaps == 0) + 4.0 * ((gaps % 12 != 0) & (gaps % 16 != 0)) + 0.6 * (gaps > TICKS)


def _trace(totals: np.ndarray, parents: list[np.ndarray]) -> list[int]:
    path = [int(totals.argmin())]
    for options in reversed(parents):
        path.append(int(options[path[-1]]))
    return path[::-1]
