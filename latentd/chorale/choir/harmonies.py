"""The chords that are asked for at the start, at cadences, and under a live melody."""

from collections.abc import Iterable

from latentd.chorale import VOICES
from latentd.chorale.choir.rules import Figures, Harmony
from latentd.chorale.music.frames import BASS, SOPRANO

_CHROMATIC = 2.5  # Nats, for a note that nothing says will resolve


def _on(bass: int, figures: Figures, soprano: Iterable[int] = range(12)) -> Harmony:
    return Harmony(figures, {BASS: {bass: 0}, SOPRANO: dict.fromkeys(soprano, 0)})


def _in_scale(figures: Figures, scale: Iterable[int]) -> Harmony:
    costs = dict.fromkeys(range(12), _CHROMATIC) | dict.fromkeys(scale, 0)
    return Harmony(figures, dict.fromkeys(range(len(VOICES)), costs))


_MAJOR: Figures = {(4, 7): 0, (4,): 2}
_MINOR: Figures = {(3, 7): 0, (3,): 2}
_SIXTHS: Figures = {(3, 8): 0, (4, 9): 0, (3, 9): 0, (5, 9): 4, (5, 8): 4, (3, 6): 2}
_SEVENTHS: Figures = {
    (4, 7, 10): 0,
    (4, 10): 1,
    (3, 6, 8): 0,
    (2, 6, 9): 1,
    (4, 7, 9): 1,
    (3, 7, 9): 1,
    (3, 6, 9): 1,
}
_DOMINANTS: Figures = _MAJOR | {(4, 7, 10): 0, (4, 10): 1}
_ANTICIPATED: Figures = _DOMINANTS | {(*figure, 5): cost for figure, cost in _DOMINANTS.items()}
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10, 11))

# Those in pairs are for a major key and a minor one, which may end in the major.
AT_REST = Harmony(_MAJOR | _MINOR)
CONCORD = [_in_scale(_MAJOR | _MINOR | _SIXTHS | _SEVENTHS, scale) for scale in _SCALES]
OPENING = (_on(0, _MAJOR, (0, 4, 7)), _on(0, _MINOR, (0, 3, 7)))
TONIC = (_on(0, _MAJOR), _on(0, _MAJOR | _MINOR))
FULL_CLOSE = (_on(0, _MAJOR, (0,)), _on(0, _MAJOR | _MINOR, (0,)))
BEFORE_FULL_CLOSE = _on(7, _ANTICIPATED, (0, 2, 11))
DOMINANT = _on(7, _DOMINANTS | {(4, third, *seventh): 2 for third in (8, 9) for seventh in ((), (10,))})
ANTICIPATION = _on(7, _ANTICIPATED)  # Under a melody that has reached the tonic early
MODAL_DOMINANT = _on(7, _MINOR)
SUBDOMINANT = (_on(5, _MAJOR), _on(5, _MAJOR | _MINOR))
HALF_CLOSE = _on(7, _MAJOR)
