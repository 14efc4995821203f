"""What the two processes say to each other, apart from events. The control process also sends Models."""

from typing import NamedTuple

from latentd.outputs.base import Routes


class Playing(NamedTuple):
    description: str
    reopen_as: str
    sample_rate: int
    block_size: int
    backend: str
    why_backend: str
    real_time: bool
    routes: Routes | None


class Refused(NamedTuple):
    """The audio process cannot start, or cannot go on."""

    reason: str
    may_pass: bool  # Trying again later might work.


class Notice(NamedTuple):
    text: str


class Stop:
    """Fade out and end."""
