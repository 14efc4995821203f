"""Which key a piece is in."""

import numpy as np

from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import Line

# Roughly the per cent of the time on each degree in Bach's sopranos, in major and in minor.
PROFILES = np.array(
    [
        [21.0, 0.2, 18.5, 0.2, 19.0, 10.5, 0.9, 17.0, 0.2, 7.5, 0.4, 4.6],
        [20.0, 0.2, 17.0, 17.0, 0.5, 14.0, 0.3, 18.0, 2.8, 1.6, 5.6, 3.0],
    ]
)
# And of the piece's last note, and its first.
_LAST_DEGREES = 0.1 + np.array(
    [[85, 0, 1, 7, 0, 0, 0, 6, 0, 0, 0, 1], [85, 0, 2, 2, 0, 0, 0, 10, 0, 0, 0, 1]]
)
FIRST_DEGREES = 0.5 + np.array(
    [[50, 0, 1, 17, 1, 0, 0, 30, 0, 1, 0, 0], [55, 0, 2, 6, 0, 1, 0, 35, 0, 0, 1, 0]]
)
_EVIDENCE_NOTES = 24  # Notes are not independent, so a long piece counts as no more than this many.
_SIGNATURE_NATS = 2.5


def in_every_key(counts: np.ndarray) -> np.ndarray:
    """From counts by [mode, degree...] to chances by [Key.number, pitch class...]."""
    chances, axes = counts / counts.sum(axis=-1, keepdims=True), tuple(range(counts.ndim - 1))
    return np.array([np.roll(each, tonic, axes) for each in chances for tonic in range(12)])


_LOG_PROFILES, _LOG_LAST, _LOG_FIRST = np.log(
    list(map(in_every_key, (PROFILES, _LAST_DEGREES, FIRST_DEGREES)))
)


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
