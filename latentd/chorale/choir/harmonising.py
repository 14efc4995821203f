"""Writes the masked notes of a chorale, looking ahead along the given ones to a final cadence."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentd.chorale.choir import harmonies, rules, search
from latentd.chorale.choir.voicing import Demand
from latentd.chorale.music.frames import MASKED, QUARTER, RANGES, REST, SOPRANO, Chorale
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features
from latentd.chorale.network.chords import Network

_SLACK = 7  # Semitones by which a given voice may leave its range and still be heard where it is
_REWRITTEN_NOTES = 4
_SKETCH_SHARE = 0.4
_CLOSING_FRAMES = 7 * QUARTER


class Request(NamedTuple):
    temperature: float = 0.0  # 0 gives the likeliest setting.
    seed: int = 0
    may_move: np.ndarray | None = (
        None  # [frames] where new notes may start, besides with given ones; or on 8ths
    )
    key_from: int = 0  # Before this frame the network finds the key by ear.
    jumps: Sequence[tuple[int, int]] = ()  # Frames that follow one another only when repeats are played


def harmonise(network: Network, given: Chorale, request: Request = Request()) -> Chorale:  # noqa: B008
    demands = list(_demands(given, request))
    sketch = _sketch(network, given, demands, request)
    pitches, struck = _search(network, demands, sketch, request)
    starts = [*(frame for frame, demand in enumerate(demands) if demand.must_move), len(demands)]
    for earlier, later in _joined_chords(given, request.jumps):
        if not rules.find_parallels(pitches[[earlier, later]]):
            continue
        # What is written stays until shortly before the later chord, which now must suit the earlier too.
        after = bisect_right(starts, later)
        settled = max(starts[max(after - _REWRITTEN_NOTES, 0)], starts[bisect_right(starts, earlier)])
        for frame in range(settled):
            moves = frame == 0 or struck[frame].any() or (pitches[frame] != pitches[frame - 1]).any()
            demands[frame] = demands[frame]._replace(
                given=pitches[frame], struck=struck[frame], may_move=moves, must_move=moves
            )
        for frame in range(starts[max(after - 1, 0)], later + 1):
            demands[frame] = demands[frame]._replace(joins=(*demands[frame].joins, pitches[earlier]))
        pitches, struck = _search(network, demands, sketch, request)
    return replace(given, pitches=pitches, struck=np.where(given.pitches == MASKED, struck, given.struck))


def _joined_chords(given: Chorale, jumps: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each jump, the frames on its two sides that are not silent, in written order."""
    sounding, pairs = np.flatnonzero(given.pitches.max(axis=1) != REST).tolist(), []
    for last, first in dict.fromkeys(jumps):
        before, after = bisect_right(sounding, last) - 1, bisect_left(sounding, first)
        if before >= 0 and after < len(sounding):
            pairs.append(sorted((sounding[before], sounding[after])))
    return sorted(pairs, key=lambda pair: pair[1])


def _search(
    network: Network, demands: list[Demand], sketch: np.ndarray | None, request: Request
) -> search.Setting:
    if request.temperature:
        return search.draw(network, demands, request.temperature, request.seed)
    votes = search.poll(network, demands)
    if sketch is not None:
        votes[:, 1:] += _SKETCH_SHARE * (sketch - votes[:, 1:])
    return search.find_best(network, demands, votes)


def _sketch(network: Network, given: Chorale, demands: list[Demand], request: Request) -> np.ndarray | None:
    """The sketcher knows only a soprano alone, in one key."""
    alone = ((given.pitches == MASKED) == (False, True, True, True)).all() and given.struck.any()
    if not (network.sketcher and alone) or request.key_from > 0:
        return None
    placed = replace(given, pitches=given.pitches + _octaves(given.pitches))
    return network.sketcher.votes(placed, np.array([demand.cues for demand in demands]))


def _demands(given: Chorale, request: Request) -> Iterator[Demand]:
    may_move = given.bar_grid()[0] % 2 == 0 if request.may_move is None else request.may_move
    key, octaves = given.key or Key(), _octaves(given.pitches)
    placed = replace(given, pitches=given.pitches + octaves)
    starts = (given.changes() & (given.pitches != MASKED)).any(axis=1)
    starts[1:] |= np.diff(given.pitches == MASKED, axis=0).any(axis=1)
    notes = np.flatnonzero(given.struck.any(axis=1))
    ending = notes[-1] if len(notes) else len(given)
    if (given.pitches[ending + 2 * features.MAX_WAIT :].max(axis=1) == MASKED).any():
        ending = len(given)  # What is given stops long before the end.
    cues = features.cues_of(placed, look_ahead=MASKED not in given.pitches[:, SOPRANO])
    cues[: max(request.key_from, 0), features.KEY] = 0
    if not given.fermatas[ending:].any():
        closing = features.phrase_cues(given.fermatas | (np.arange(len(given)) >= ending))
        told = 0 if given.fermatas.any() else max(ending - _CLOSING_FRAMES, 0)
        cues[told:, features.PHRASE] = closing[told:]
    may_move = starts | (may_move & (given.pitches.max(axis=1) != REST) & (np.arange(len(given)) < ending))
    cadence = _cadence(given, key, int(ending), may_move) if ending < len(given) else {}
    for frame in range(len(given)):
        yield Demand(
            cues[frame],
            key.tonic,
            given.pitches[frame],
            given.struck[frame],
            may_move[frame],
            starts[frame],
            cadence.get(frame),
            octaves[frame],
        )


def _octaves(pitches: np.ndarray) -> np.ndarray:
    """Each voice moves as a whole into its range, and a note that still lies outside moves alone."""
    octaves = np.zeros_like(pitches)
    for voice, (low, high) in enumerate(RANGES):
        sounding = pitches[:, voice] >= 0
        if len(notes := pitches[sounding, voice]):
            middle = np.median(notes)
            moved = notes + (0 if low <= middle <= high else 12 * round(((low + high) / 2 - middle) / 12))
            moved += 12 * ((low - _SLACK - moved + 11) // 12).clip(0)
            moved -= 12 * ((moved - high - _SLACK + 11) // 12).clip(0)
            octaves[sounding, voice] = moved - notes
    return octaves


def _cadence(given: Chorale, key: Key, ending: int, may_move: np.ndarray) -> dict[int, rules.Harmony]:
    """The strongest close that the given notes allow: perfect, or else plagal, or else on the dominant."""

    def first_fit(frame: int, *choices: rules.Harmony) -> rules.Harmony | None:
        return next((each for each in choices if each.fits(key.tonic, given.pitches[frame])), None)

    tonic = harmonies.TONIC[key.minor]
    last = first_fit(ending, tonic, harmonies.HALF_CLOSE) or harmonies.AT_REST
    cadence = {ending: last}
    approaches = np.flatnonzero(may_move[:ending] & (given.pitches[:ending].max(axis=1) != REST))
    if last is tonic and len(approaches):
        frame = int(approaches[-1])
        anticipates = given.bar_grid()[0][frame] % QUARTER > 0 and given.struck[frame].any()
        choices = (harmonies.DOMINANT, harmonies.SUBDOMINANT[key.minor], harmonies.MODAL_DOMINANT)
        if approach := first_fit(frame, *[harmonies.ANTICIPATION] * int(anticipates), *choices):
            cadence[frame] = approach
    return cadence
