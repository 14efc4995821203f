"""Writes a chorale a frame at a time, in several drafts at once. Files and live playing both use it."""

from typing import NamedTuple, Protocol

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.choir import rules
from latentd.chorale.music.frames import MASKED, REST, SOPRANO
from latentd.chorale.network import features
from latentd.chorale.network.chords import Memory, Network, log_softmax
from latentd.chorale.network.features import AGAIN, MAX_WAIT, ORDER

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 2.0
_FREE = np.full(len(VOICES), MASKED)
_NONE = np.zeros(len(VOICES), int)
_PITCH_OF = rules.CANDIDATES[features.sounding(*np.indices((features.SILENT + 1, features.N_TOKENS)))]


class Demand(NamedTuple):
    """What is asked of one frame."""

    cues: np.ndarray
    tonic: int
    given: np.ndarray = _FREE  # [4] MIDI notes, REST, or MASKED where the choir chooses
    struck: np.ndarray = _NONE  # [4] whether a note must start. A free voice may be left to choose.
    may_move: bool = True
    must_move: bool = False
    harmony: rules.Harmony | None = None
    octaves: np.ndarray = _NONE  # [4] semitones that bring the given notes into their voices' ranges
    joins: tuple[int, ...] = ()  # Earlier frames that a repeat puts next to this one
    ornament: np.ndarray | None = None  # [2, 4] the given notes just before and now, where the grid lacks one
    note_costs: np.ndarray | float = 0.0  # By rules.CANDIDATES, for every free voice


class Chooser(Protocol):
    @property
    def temperature(self) -> float: ...

    def choose(self, scores: np.ndarray, options: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From scores and [drafts, options] in nats: the drafts kept, their options and their scores."""


class Best(NamedTuple):
    """Beam search."""

    width: int
    temperature: float = 1.0

    def choose(self, scores: np.ndarray, options: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        totals = (scores[:, None] + options).ravel()
        best = totals.argpartition(max(len(totals) - self.width, 0))[-self.width :]
        return *np.divmod(best, options.shape[1]), totals.take(best)


class Chance(NamedTuple):
    """Each draft draws an option. Its score says how much of the network's belief the rules left it."""

    random: np.random.Generator
    temperature: float
    floor: float = 0.04  # Of the likeliest option's chance. What is rarer is mostly a wrong note.

    def choose(self, scores: np.ndarray, options: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        most = options.max(axis=1)
        odds = np.exp(options - most[:, None])
        totals = (odds * (odds >= self.floor)).cumsum(axis=1)
        drawn = (totals > totals[:, -1:] * self.random.random((len(scores), 1))).argmax(axis=1)
        return np.arange(len(scores)), drawn, scores + most + np.log(totals[:, -1])


class Voicing(NamedTuple):
    """A new chord for some drafts."""

    drafts: np.ndarray
    tokens: np.ndarray
    pitches: np.ndarray
    scores: np.ndarray


def voice_chord(
    network: Network,
    memory: Memory,
    before: np.ndarray,
    waits: np.ndarray,
    scores: np.ndarray,
    demand: Demand,
    chooser: Chooser,
) -> Voicing:
    """Fills in the free voices, one by one. `before` [drafts, n, 4] is the last chord, and the `joins`."""
    chord, offer, drafts = memory.chord, memory.offer, np.arange(len(scores))
    moment, tonic = network.moment(memory.context, demand.cues, waits), int(features.tonic_token(demand.cues))
    pitches, free = demand.given[None].repeat(len(drafts), axis=0), (demand.given == MASKED).tolist()
    placed = features.to_tokens(demand.given + demand.octaves)
    tokens = np.where((placed == chord) & (demand.struck > 0), AGAIN, placed)
    n_left, resting = sum(free), demand.given.max() == REST
    for slot, voice in enumerate(ORDER):
        if not free[voice] and (len(drafts) == 1 or (voice == SOPRANO and demand.cues[features.AHEAD][0])):
            continue  # It cannot tell one draft from another.
        logits = network.voice_logits(moment, chord, tokens, slot, offer, tonic)
        options, rows = log_softmax(logits / chooser.temperature), np.arange(len(drafts))
        if not free[voice]:
            scores = scores + options[rows, tokens[:, voice]]
            continue
        n_left -= 1
        costs = _costs(voice, before, pitches, n_left, demand)
        if resting:
            costs[:] = rules.REST_COSTS
        if chooser.temperature < 1:  # The rules must keep up with the network's sharpened opinion.
            costs /= chooser.temperature
        options[:, :-1] -= costs
        options[:, -1] -= costs[rows, chord[:, voice]]
        if demand.struck[voice]:
            options[rows, chord[:, voice]] -= rules.NEVER
        kept, chosen, scores = chooser.choose(scores, options)
        drafts, tokens, pitches, before, chord, offer, moment = (
            array.take(kept, axis=0) for array in (drafts, tokens, pitches, before, chord, offer, moment)
        )
        tokens[:, voice] = chosen
        pitches[:, voice] = _PITCH_OF[chord[:, voice], chosen]
    return Voicing(drafts, tokens, pitches, scores)


def _costs(voice: int, before: np.ndarray, chord: np.ndarray, n_left: int, demand: Demand) -> np.ndarray:
    costs = rules.motion_costs(voice, before[:, 0], chord)
    for join in range(1, before.shape[1]):
        costs += rules.motion_costs(voice, before[:, join], chord)
    if demand.ornament is not None:
        free, (earlier, now) = demand.given == MASKED, demand.ornament
        costs += rules.motion_costs(voice, np.where(free, before[:, 0], earlier), np.where(free, chord, now))
    costs += demand.note_costs
    costs += rules.spacing_costs(voice, chord + demand.octaves)
    if not demand.harmony:
        return costs + rules.RANGE_COSTS[voice]
    costs += rules.harmony_costs(demand.harmony, voice, chord, n_left)
    return costs + demand.harmony.place_costs[demand.tonic, voice]


def wait_options(wait_logits: np.ndarray, waits: np.ndarray, temperature: float) -> np.ndarray:
    """[drafts, 2] the nats for holding on, and for a new chord, once `waits` frames have gone by."""
    logits, due = wait_logits / temperature, waits[:, None] - 1
    later = np.where(np.arange(MAX_WAIT) > due, logits, -rules.NEVER)
    now = logits[np.arange(len(due))[:, None], due]
    return log_softmax(np.concatenate([np.logaddexp.reduce(later, axis=1, keepdims=True), now], axis=1))


def holding_costs(pitches: np.ndarray, demand: Demand, temperature: float) -> np.ndarray | float:
    """For keeping the `pitches` [drafts, 4] where a harmony is asked for."""
    free = np.flatnonzero(demand.given == MASKED)
    if not (demand.harmony and len(free)):
        return 0.0
    tokens = features.to_tokens(pitches[:, free])
    costs = rules.harmony_costs(demand.harmony, int(free[0]), pitches, 0)[
        np.arange(len(tokens)), tokens[:, 0]
    ]
    return (costs + demand.harmony.place_costs[demand.tonic, free, tokens].sum(axis=1)) / min(temperature, 1)
