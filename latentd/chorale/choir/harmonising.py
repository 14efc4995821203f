"""Writes the masked notes of a chorale, looking ahead along the given ones to a final cadence."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from latentd.chorale.choir import harmonies, rules, search
from latentd.chorale.choir.voicing import Demand
from latentd.chorale.music.frames import MASKED, QUARTER, RANGES, REST, SOPRANO, Chorale, octaves_into
from latentd.chorale.music.keys import Key
from latentd.chorale.network import features
from latentd.chorale.network.chords import Network

_SLACK = 7  # Semitones by which a given voice may leave its range and still be heard where it is
_SKETCH_SHARE = 0.4
_CLOSING_FRAMES = 7 * QUARTER


class Request(NamedTuple):
    temperature: float = 0.0  # 0 gives the likeliest setting.
    seed: int = 0
    # [frames] where new notes may start, besides with given ones. Without it, on every 8th.
    may_move: np.ndarray | None = None
    key_from: int = 0  # Before this frame the network finds the key by ear.
    jumps: Sequence[tuple[int, int]] = ()  # Frames that follow one another only when repeats are played
    ornaments: Mapping[int, np.ndarray] = {}  # By frame, as in Demand


@threadpool_limits.wrap(1, "blas")  # The products are too small to share.
def harmonise(network: Network, given: Chorale, request: Request = Request()) -> Chorale:  # noqa: B008
    demands = list(_demands(given, request))
    for earlier, later in _joined_chords(given, request.jumps):
        for frame in range(later, earlier, -1):  # Back to where the later chord may have begun
            demands[frame] = demands[frame]._replace(joins=(*demands[frame].joins, earlier))
            if demands[frame].must_move:
                break
    if request.temperature:
        pitches, struck = search.draw(network, demands, request.temperature, request.seed)
    else:
        votes = search.poll(network, demands)
        if (sketch := _sketch(network, given, demands, request)) is not None:
            votes[:, 1:] += _SKETCH_SHARE * (sketch - votes[:, 1:])
        pitches, struck = search.find_best(network, demands, votes)
    return replace(given, pitches=pitches, struck=np.where(given.pitches == MASKED, struck, given.struck))


def _joined_chords(given: Chorale, jumps: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each jump, the frames on its two sides that are not silent, in written order."""
    sounding, pairs = np.flatnonzero(given.pitches.max(axis=1) != REST).tolist(), []
    for last, first in dict.fromkeys(jumps):
        before, after = bisect_right(sounding, last) - 1, bisect_left(sounding, first)
        if before >= 0 and after < len(sounding):
            pairs.append(sorted((sounding[before], sounding[after])))
    return pairs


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
            may_move=may_move[frame],
            must_move=starts[frame],
            harmony=cadence.get(frame),
            octaves=octaves[frame],
            ornament=request.ornaments.get(frame),
        )


def _octaves(pitches: np.ndarray) -> np.ndarray:
    """Each voice moves as a whole into its range, and a note that still lies outside moves alone."""
    octaves = np.zeros_like(pitches)
    for voice, (low, high) in enumerate(RANGES):
        sounding = pitches[:, voice] >= 0
        if len(notes := pitches[sounding, voice]):
            middle = np.median(notes)
            moved = notes + (0 if low <= middle <= high else 12 * round(((low + high) / 2 - middle) / 12))
            moved += octaves_into(moved, low - _SLACK, high + _SLACK)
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
