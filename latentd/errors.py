"""The one exception that users are meant to see."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the way out."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list."""
    names = list(known)
    if nearest := difflib.get_close_matches(word[:100], names, n=1):
        return f"did you mean {nearest[0]}?"
    return "choose from " + ", ".join(names[:32]) + (", ..." if len(names) > 32 else "")
