"""Keys as people write them: `G`, `Bb`, `F#m`, `E minor`."""

import re

from latentd.errors import UserError

LETTERS_BY_FIFTHS = "FCGDAEB"
# The majors from C, and then the minors.
KEY_NAMES = tuple("C Db D Eb E F F# G Ab A Bb B Cm C#m Dm Ebm Em Fm F#m Gm G#m Am Bbm Bm".split())  # noqa: SIM905
_NAME = re.compile(r"([A-Ga-g])[ -]?(#|♯|sharp|b|♭|flat)? ?(M|m|(?i:maj|major|min|minor))?")


def read_key(text: str) -> tuple[int, bool]:
    """The tonic in fifths above C, which keeps its spelling, and whether the key is minor."""
    if not (match := _NAME.fullmatch(text.strip())):
        raise UserError(f"{text[:40]!r} is not a key; write it as in G, Bb, F#m or 'E minor'")
    letter, accidental, mode = match.groups()
    raised = 0 if not accidental else 1 if accidental in ("#", "♯", "sharp") else -1
    minor = mode == "m" or (mode or "").lower().startswith("min")
    return LETTERS_BY_FIFTHS.index(letter.upper()) - 1 + 7 * raised, minor


def usual_key_name(text: str) -> str:
    fifths, minor = read_key(text)
    return KEY_NAMES[7 * fifths % 12 + 12 * minor]
