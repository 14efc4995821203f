"""What the audio process needs of an output."""

from collections.abc import Callable, Sequence

import numpy as np

from latentd.errors import UserError

Midi = Sequence[tuple[int, bytes]]  # Messages that came with a block, each with its frame in it.
# Takes the block's length, how many seconds of it had passed before the call, and its MIDI.
# Returns its audio and the MIDI that goes out with it.
Render = Callable[[int, float, Midi], tuple[np.ndarray, Midi]]
Routes = list[tuple[str, str]]


class DeviceMissing(UserError):
    """The output is not there or cannot be opened now. It may be later."""


class Output:
    """Opening settles the rate and the block size. Sound begins with `start`."""

    description: str
    reopen_as: str  # The `--device` that finds it again, even under a new number.
    sample_rate: int
    block_size: int
    latency_s = 0.0  # From the call for a block to its first frame at the loudspeaker
    xruns = 0  # Gaps that the driver reports, whoever caused them.
    outlasts_stalls = False  # A JACK server resumes by itself, and can die if a client leaves meanwhile.

    @property
    def gone(self) -> bool:
        return False

    def start(self, render: Render, routes: Routes | None) -> None:
        """`routes` are the connections that this output had before a restart."""
        raise NotImplementedError

    def routes(self) -> Routes | None:
        return None

    def close(self) -> None:
        raise NotImplementedError
