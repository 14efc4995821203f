"""OSC address patterns: `?`, `*`, `[a-z]`, `[!a]` and `{a,b}`, each within one part of the address."""

import itertools
import math
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from latentd.errors import UserError

MAX_CHARS = 100
MAX_ALTERNATIVES = 32
_BRACES = re.compile(r"\{([^{}]*)\}")
is_pattern = re.compile(r"[?*\[{]").search


def matching(pattern: str, addresses: Iterable[str]) -> list[str]:
    pieces = [text.split(",") if n % 2 else [text] for n, text in enumerate(_BRACES.split(pattern))]
    if len(pattern) > MAX_CHARS or math.prod(map(len, pieces)) > MAX_ALTERNATIVES:
        raise UserError(f"a pattern has at most {MAX_CHARS} characters and {MAX_ALTERNATIVES} alternatives")
    plain = ["".join(each).split("/") for each in itertools.product(*pieces)]

    def matches(parts: list[str]) -> bool:
        return any(len(each) == len(parts) and all(map(fnmatchcase, parts, each)) for each in plain)

    return [address for address in addresses if matches(address.split("/"))]
