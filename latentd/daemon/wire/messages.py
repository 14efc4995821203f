"""What the two processes say to each other, apart from events."""

from typing import Any, NamedTuple

from latentd.events import Event
from latentd.mapping.bindings import Table
from latentd.model.file import Model
from latentd.outputs.base import Routes
from latentd.paths.path import PadPath


class Change(NamedTuple):
    """The audio process makes it all at once, between two blocks. What is None stays as it is."""

    model: Model | None = None
    path: PadPath | None = None
    armed: bool | None = None  # Whether a DAW's start plays the path
    table: Table | None = None  # For JACK's MIDI port
    events: tuple[Event, ...] = ()

    def then(self, later: "Change") -> "Change":
        given: dict[str, Any] = {name: value for name, value in later._asdict().items() if value is not None}
        return self._replace(**given)._replace(events=self.events + later.events)


class Playing(NamedTuple):
    description: str
    reopen_as: str
    sample_rate: int
    block_size: int
    backend: str
    why_backend: str
    real_time: bool
    routes: Routes | None
    delay_s: float  # From an event's stamp to the loudspeaker


class Refused(NamedTuple):
    """The audio process cannot start, or cannot go on."""

    reason: str
    may_pass: bool  # Trying again later might work.


class Recorded(NamedTuple):
    path: PadPath


class Notice(NamedTuple):
    text: str


class Stop:
    """Fade out and end."""
