"""What the network is told and what it answers, as small integers. Training and playing share all of it.

The network takes one step for each *chord*: a frame in which any voice changes. It says how many frames
to wait for the next chord, and then gives that chord's tokens, one voice at a time in ORDER.
"""

import numpy as np

from latentd.chorale.music.frames import ALTO, BASS, QUARTER, SOPRANO, TENOR, Chorale
from latentd.chorale.music.keys import Key
from latentd.chorale.network import echo

ORDER = (SOPRANO, BASS, ALTO, TENOR)
LOWEST, HIGHEST = 28, 89  # MIDI notes
# A token is a pitch above LOWEST, or one of these. The pitch that is sounding already means "hold it".
SILENT, AGAIN = 62, 63
N_TOKENS = 64
MAX_WAIT = 16  # Frames. A longer chord is followed by one that holds every voice.
MAX_SHIFT = 6  # Semitones by which training transposes, either way.
_AHEAD_NOTES = 6
_PHRASE_BEATS = 12

_STEPS = np.arange(SILENT + 1)[None] - np.arange(SILENT + 1)[:, None]
_WITH_A_REST = np.logical_or.outer(*[np.arange(SILENT + 1) == SILENT] * 2)
# [from, to] as melody, up to a ninth either way, and as harmony, within the octave.
MOTIONS = np.where(_WITH_A_REST & (_STEPS != 0), 27, _STEPS.clip(-13, 13) + 13)
INTERVALS = np.where(_WITH_A_REST, 12, _STEPS % 12)
N_MOTIONS, N_INTERVALS = 28, 13

# How many values each column of each kind of input can take.
CHORD_SIZES = (*[SILENT + 1] * 4, *[N_MOTIONS + 2] * 4, *[N_INTERVALS] * 8)
CUE_SIZES = (QUARTER, 8, 25, 2 * MAX_SHIFT + 1, 2 * _PHRASE_BEATS + 3, *[14, 29, MAX_WAIT + 2] * _AHEAD_NOTES)
STEP_SIZES = (*CHORD_SIZES, *CUE_SIZES, MAX_WAIT + 1)
WAIT_SIZES = (MAX_WAIT + 1, echo.LEVELS)
MOMENT_SIZES = (*CUE_SIZES, MAX_WAIT + 1)
VOICE_SIZES = (*CHORD_SIZES, 4, N_MOTIONS, 2 * echo.LEVELS)
# A voice's logits are a sum of scores: for the token itself, for its motion, for its interval from the
# soprano, the alto, the bass and the tonic, and for being what the echo offers.
N_SCORES = N_TOKENS + N_MOTIONS + 4 * N_INTERVALS + 1
# Columns of the cues. Zero means "not known" in all of these.
BEAT, KEY, SHIFT, PHRASE, AHEAD = 1, 2, 3, 4, slice(5, None)

_CHOSEN = np.array([np.isin(range(4), ORDER[:slot]) for slot in range(5)])  # [slot, voice]
_NOT_YET = N_TOKENS * ~_CHOSEN
# Turns a chord into places in INTERVALS: of each voice over the bass, and of the soprano over the alto.
_PAIRS = (SILENT + 1) * np.eye(4, dtype=int)[:, [BASS, BASS, BASS, ALTO]]
_PAIRS += np.eye(4, dtype=int)[:, [SOPRANO, ALTO, TENOR, SOPRANO]]


def to_tokens(pitches: np.ndarray) -> np.ndarray:
    return np.where(pitches < 0, SILENT, pitches - LOWEST)


def sounding(before: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    return np.where(tokens == AGAIN, before, tokens)


def chord_inputs(before: np.ndarray, tokens: np.ndarray, n_chosen: int = 4) -> np.ndarray:
    """A chord of which the first `n_chosen` voices in ORDER are known. The others still sound as `before`."""
    voices = _VOICE_INPUTS[before, np.maximum(tokens, _NOT_YET[n_chosen])].transpose(0, 2, 1)
    return np.concatenate([voices.reshape(-1, 12), INTERVALS.take(voices[:, 0] @ _PAIRS)], axis=1)


def voice_inputs(before: np.ndarray, tokens: np.ndarray, slot: int, offer: np.ndarray) -> np.ndarray:
    """All that bears on the voice ORDER[slot]. `offer` is the echo's."""
    inputs, voice = np.empty((len(before), len(VOICE_SIZES)), int), ORDER[slot]
    inputs[:, :-3] = chord_inputs(before, tokens, slot)
    inputs[:, -3] = slot
    inputs[:, -2] = MOTIONS[before[:, voice], offer[:, voice]]
    inputs[:, -1] = 2 * offer[:, -1] + ((inputs[:, :4] != offer[:, :4]) @ _CHOSEN[slot] == 0)
    return inputs


def _voice_inputs() -> np.ndarray:
    """[pitch before, token or N_TOKENS for none yet, 3] the pitch now, its motion and its pitch class."""
    before, tokens = np.indices((SILENT + 1, N_TOKENS + 1))
    now = np.where(tokens >= AGAIN, before, tokens)
    motions = np.where(tokens >= AGAIN, N_MOTIONS + tokens - AGAIN, MOTIONS[before, now])
    return np.stack([now, motions, INTERVALS[0, now]], axis=-1)


_VOICE_INPUTS = _voice_inputs()


def tonic_token(cues: np.ndarray) -> np.ndarray:
    return np.where(cues[..., KEY] > 0, (cues[..., KEY] - 1 - LOWEST) % 12, SILENT)


def bare_cues(positions: np.ndarray, bar_frames: np.ndarray | int, key: Key | None) -> np.ndarray:
    """Cues that tell of the metre and the key, and nothing of what is to come."""
    cues = np.zeros((len(positions), len(CUE_SIZES)), int)
    beats, n_beats = positions // QUARTER, bar_frames // QUARTER
    cues[:, 0] = positions % QUARTER
    cues[:, BEAT] = np.where((n_beats % 3 == 0) & (n_beats > 0), 5 + beats % 3, 1 + beats % 4)
    cues[:, KEY] = key.number + 1 if key else 0
    cues[:, SHIFT] = MAX_SHIFT
    return cues


def phrase_cues(fermatas: np.ndarray) -> np.ndarray:
    """The beats left before the next fermata, and whether that one ends the piece."""
    frames, held = np.arange(len(fermatas)), np.flatnonzero(fermatas)
    if not len(held):
        return np.zeros_like(frames)
    ahead = held[np.searchsorted(held, frames).clip(max=len(held) - 1)]
    beats = (-((frames - ahead) // QUARTER)).clip(0, _PHRASE_BEATS)
    last = held[np.diff(held, prepend=-2) > 1][-1]
    return 1 + 2 * beats + (ahead >= last)


def melody_cues(chorale: Chorale) -> np.ndarray:
    """The soprano's next notes: for each its pitch class, its step from the one before, and its distance."""
    frames, melody = np.arange(len(chorale)), to_tokens(chorale.pitches[:, SOPRANO])
    starts = np.flatnonzero(chorale.changes()[:, SOPRANO])
    upcoming = np.searchsorted(starts, frames, side="right")
    starts = np.append(starts, [len(chorale)] * _AHEAD_NOTES)
    melody, columns = np.append(melody, SILENT), []
    for count in range(_AHEAD_NOTES):
        later = starts[upcoming + count]
        columns += [
            INTERVALS[0, melody[later]],
            MOTIONS[melody[frames], melody[later]],
            (later - frames).clip(max=MAX_WAIT),
        ]
        frames = later
    return 1 + np.stack(columns, axis=1)


def cues_of(chorale: Chorale, look_ahead: bool) -> np.ndarray:
    cues = bare_cues(*chorale.bar_grid(), chorale.key)
    cues[:, PHRASE] = phrase_cues(chorale.fermatas)
    if look_ahead:
        cues[:, AHEAD] = melody_cues(chorale)
    return cues
