"""Three ways through a list of demands: draw a chorale, poll many, or find the best."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.choir.voicing import (
    MIN_TEMPERATURE,
    Best,
    Chance,
    Chooser,
    Demand,
    holding_costs,
    voice_chord,
    wait_options,
)
from latentd.chorale.music.frames import REST
from latentd.chorale.network import features
from latentd.chorale.network.chords import Memory, Network
from latentd.chorale.network.features import AGAIN, MAX_WAIT, SILENT
from latentd.progress import track

_QUICK_FRAMES = 300  # These take about a second, and need no progress bar.
_PARTICLES = 32
_VOTERS = 128
_VOTERS_TEMPERATURE = 0.9
_BEAM_WIDTH = 64
_VOTE_NATS = 4.0  # For a token on which all voters agree
# The likeliest setting has too few passing notes, since every note costs something. This gives some back.
_MOVE_NATS = 1.2
_DIGITS = 131 ** np.arange(len(VOICES))  # Turn a chord into one number


class Setting(NamedTuple):
    pitches: np.ndarray  # [frames, 4]
    struck: np.ndarray


class _Drafts(NamedTuple):
    scores: np.ndarray
    pitches: np.ndarray  # [drafts, 4]
    struck: np.ndarray  # [drafts, 4] in this frame
    sung: np.ndarray  # [drafts, 4] the latest notes, since a rest does not excuse parallels
    waits: np.ndarray  # Frames since the latest chord
    earlier: np.ndarray  # The chord before that one, as a number
    parents: np.ndarray  # Among the drafts of the frame before

    def take(self, rows: np.ndarray) -> "_Drafts":
        return _Drafts(*(array[rows] for array in self))

    def ballots(self) -> tuple[np.ndarray, ...]:
        """Where each draft's voices belong in an array of [voice, pitch token, struck]."""
        return (
            np.arange(len(VOICES)),
            features.to_tokens(self.pitches.clip(max=features.HIGHEST)).clip(0),
            1 * self.struck,
        )


# From a frame's number and its drafts: which of them go on, and their scores.
_Judge = Callable[[int, _Drafts], tuple[np.ndarray, np.ndarray]]


def draw(network: Network, demands: list[Demand], temperature: float, seed: int) -> Setting:
    """A particle filter: drafts that the demands suit better take the place of the others."""
    random = np.random.default_rng(seed)

    def resample(_frame: int, drafts: _Drafts) -> tuple[np.ndarray, np.ndarray]:
        shares = np.cumsum(np.exp(drafts.scores - drafts.scores.max()))
        marks = (np.arange(_PARTICLES) + random.random()) / _PARTICLES * shares[-1]
        return np.searchsorted(shares, marks), np.zeros(_PARTICLES)

    chooser = Chance(random, max(temperature, MIN_TEMPERATURE))
    return _best_of(_write(network, demands, chooser, _PARTICLES, resample, "Drawing"))


def poll(network: Network, demands: list[Demand]) -> np.ndarray:
    """[frames, voice, pitch token, struck] the share of many independent drafts that have each token."""

    def keep_all(_frame: int, drafts: _Drafts) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(_VOTERS), np.zeros(_VOTERS)

    chooser, votes = Chance(np.random.default_rng(0), _VOTERS_TEMPERATURE, floor=1e-4), []
    for drafts in _write(network, demands, chooser, _VOTERS, keep_all, "Polling"):
        votes.append(np.zeros((len(VOICES), SILENT + 1, 2), np.float32))
        np.add.at(votes[-1], drafts.ballots(), 1 / _VOTERS)
    return np.array(votes)


def find_best(network: Network, demands: list[Demand], votes: np.ndarray) -> Setting:
    """A beam search for a setting that is both likely in itself and close to what most drafts agree on."""

    def keep_best(frame: int, drafts: _Drafts) -> tuple[np.ndarray, np.ndarray]:
        scores = drafts.scores + _VOTE_NATS * votes[frame][drafts.ballots()].sum(axis=1)
        scores += _MOVE_NATS * drafts.struck.any(axis=1)
        order = np.argsort(-scores, kind="stable")
        # Of drafts that end in the same two chords only the best is kept, so that the beam stays varied.
        endings = (drafts.earlier * 131**4 + drafts.pitches @ _DIGITS) * 2 + drafts.struck.any(axis=1)
        kept = order[np.sort(np.unique(endings[order], return_index=True)[1])[:_BEAM_WIDTH]]
        return kept, scores[kept]

    return _best_of(_write(network, demands, Best(_BEAM_WIDTH), 1, keep_best, "Harmonising"))


def _best_of(frames: Iterable[_Drafts]) -> Setting:
    history = list(frames)
    row, path = int(history[-1].scores.argmax()), []
    for drafts in reversed(history):
        path.append((drafts.pitches[row], drafts.struck[row]))
        row = drafts.parents[row]
    return Setting(*map(np.array, zip(*reversed(path), strict=True)))


def _write(
    network: Network, demands: list[Demand], chooser: Chooser, n_drafts: int, judge: _Judge, title: str
) -> Iterator[_Drafts]:
    zeros, silence = np.zeros(n_drafts, int), np.full((n_drafts, len(VOICES)), REST)
    drafts = _Drafts(zeros.astype(float), silence, silence >= 0, silence, zeros, zeros, zeros)
    joined = sorted({frame for demand in demands for frame in demand.joins})
    remembered = np.full((n_drafts, len(joined), len(VOICES)), REST)  # Each draft's chords at those frames
    shown = track(demands, len(demands), title) if len(demands) > _QUICK_FRAMES else demands
    for frame, demand in enumerate(shown):
        if frame == 0:
            memory, demand = network.start(demand.cues).take(zeros), demand._replace(must_move=True)
        drafts = drafts._replace(struck=np.zeros_like(drafts.struck), parents=np.arange(len(drafts.scores)))
        before = np.concatenate(
            [drafts.sung[:, None], remembered[:, [*map(joined.index, demand.joins)]]], axis=1
        )
        drafts, tokens, moved = _next_frame(network, memory, drafts, before, demand, chooser)
        kept, scores = judge(frame, drafts)
        drafts = drafts.take(kept)._replace(scores=scores)
        memory, remembered = memory.take(drafts.parents), remembered[drafts.parents]
        if frame in joined:
            remembered[:, joined.index(frame)] = drafts.pitches
        # A chord that is too long for the network is held, and heard again.
        if len(rows := np.flatnonzero(moved[kept] | (drafts.waits == MAX_WAIT))):
            after = network.hear(memory.take(rows), tokens[kept[rows]], demand.cues, drafts.waits[rows])
            for array, part in zip(memory, after, strict=True):
                array[rows] = part
            drafts.waits[rows] = 0
        drafts.waits[:] += 1
        yield drafts


def _next_frame(
    network: Network, memory: Memory, drafts: _Drafts, before: np.ndarray, demand: Demand, chooser: Chooser
) -> tuple[_Drafts, np.ndarray, np.ndarray]:
    """The drafts that hold their chord and then those that move, their tokens, and which are which."""
    options = wait_options(memory.wait_logits, drafts.waits.clip(1), chooser.temperature).astype(float)
    options[drafts.waits == MAX_WAIT, 0] = 0
    if demand.must_move or not demand.may_move:
        moves = np.full(len(options), demand.must_move)
        drafts = drafts._replace(scores=drafts.scores + options[:, int(demand.must_move)])
    else:
        options[:, 0] -= holding_costs(drafts.pitches, demand, chooser.temperature)
        rows, moves, scores = chooser.choose(drafts.scores, options)
        drafts = drafts.take(rows)._replace(scores=scores)
    holding, moving = drafts.take(np.flatnonzero(moves == 0)), drafts.take(np.flatnonzero(moves))
    tokens = memory.chord[holding.parents]
    if len(moving.scores):
        memory, before = memory.take(moving.parents), before[moving.parents]
        new = voice_chord(network, memory, before, moving.waits, moving.scores, demand, chooser)
        old = moving.take(new.drafts)
        struck = ((new.pitches != old.pitches) | (new.tokens == AGAIN)) & (new.pitches >= 0)
        sung = np.where(new.pitches >= 0, new.pitches, old.sung)
        moving = _Drafts(new.scores, new.pitches, struck, sung, old.waits, old.pitches @ _DIGITS, old.parents)
        tokens = np.concatenate([tokens, new.tokens])
    drafts = _Drafts(*map(np.concatenate, zip(holding, moving, strict=True)))
    return drafts, tokens, np.arange(len(tokens)) >= len(holding.scores)
