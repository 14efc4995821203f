"""Which key a piece is in, and which key a melody is in so far."""

import numpy as np

from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import Line

# Roughly the per cent of the time on each degree in Bach's sopranos, in major and in minor.
_PROFILES = np.array(
    [
        [21.0, 0.2, 18.5, 0.2, 19.0, 10.5, 0.9, 17.0, 0.2, 7.5, 0.4, 4.6],
        [20.0, 0.2, 17.0, 17.0, 0.5, 14.0, 0.3, 18.0, 2.8, 1.6, 5.6, 3.0],
    ]
)
# And of the piece's last note, and its first.
_LAST = np.array([[85, 0, 1, 7, 0, 0, 0, 6, 0, 0, 0, 1], [85, 0, 2, 2, 0, 0, 0, 10, 0, 0, 0, 1]]) + 0.1
_FIRST = np.array([[50, 0, 1, 17, 1, 0, 0, 30, 0, 1, 0, 0], [55, 0, 2, 6, 0, 1, 0, 35, 0, 0, 1, 0]]) + 0.5
_EVIDENCE_NOTES = 24  # Notes are not independent, so a long piece counts as no more than this many.
_SIGNATURE_NATS = 2.5
_CHANGE_CHANCE = 0.002  # From one note to the next, while following
_CHANGE_ODDS = 1.5
# Players favour major keys with few accidentals.
_USUAL_KEYS = np.array([0.65 ** abs(key.sharps) * (1 - key.minor / 2) for key in map(Key.at, range(24))])
_USUAL_KEYS /= _USUAL_KEYS.sum()


def _in_every_key(shares: np.ndarray) -> np.ndarray:
    """[24, 12] log p(pitch class | key), by Key.number."""
    return np.log([np.roll(each / each.sum(), tonic) for each in shares for tonic in range(12)])


_LOG_PROFILES, _LOG_LAST, _LOG_FIRST = map(_in_every_key, (_PROFILES, _LAST, _FIRST))
_CHANCES, _FIRST_CHANCES = np.exp(_LOG_PROFILES.T), np.exp(_LOG_FIRST.T)


def find_key(lines: list[Line], sharps: int | None = None) -> Key:
    """`lines` run from the top down, and `sharps` is the signature if the file has one."""
    notes = [note for line in lines for note in line]
    lengths = [min(float(note.end - note.start), 2) for note in notes]
    shares = np.bincount([note.pitch % 12 for note in notes], lengths, 12) / sum(lengths)
    nats = min(len(notes), _EVIDENCE_NOTES) * _LOG_PROFILES @ shares
    nats += _LOG_LAST[:, lines[-1][-1].pitch % 12] + 0.5 * _LOG_FIRST[:, lines[0][0].pitch % 12]
    if sharps is None:
        return Key.at(nats.argmax())
    nats[[Key(sharps, minor).number for minor in (False, True)]] += _SIGNATURE_NATS
    key = Key.at(nats.argmax())
    return Key(sharps + (key.sharps - sharps + 6) % 12 - 6, key.minor).writable()


class KeyFollower:
    """A hidden Markov model's filter. It changes key only on clear evidence."""

    def __init__(self) -> None:
        self._belief = _USUAL_KEYS
        self._index: int | None = None

    def hear(self, note: int) -> Key:
        belief = self._belief * (_FIRST_CHANCES if self._index is None else _CHANCES)[note % 12]
        self._belief = (1 - _CHANGE_CHANCE) / belief.sum() * belief + _CHANGE_CHANCE * _USUAL_KEYS
        best = int(belief.argmax())
        if self._index is None or belief[best] > _CHANGE_ODDS * belief[self._index]:
            self._index = best
        return Key.at(self._index)
