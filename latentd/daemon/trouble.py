"""The audio callback only counts what goes wrong. This turns its counts into advice."""

import logging

from latentd.daemon import shared as counts
from latentd.daemon.shared import Shared

log = logging.getLogger(__name__)

_LATE_BLOCKS_WORTH_SAYING = 3  # In one check. Any machine has one now and then.


class TroubleReporter:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._seen = shared.counts.tolist()

    def check(self, on_jack: bool) -> None:
        now = self._shared.counts.tolist()
        new = [count - seen for count, seen in zip(now, self._seen, strict=True)]
        self._seen = now
        larger_blocks = "raise JACK's block size" if on_jack else "raise --block-size"
        if new[counts.SHED_VOICES]:
            log.warning(
                f"overload: shed {new[counts.SHED_VOICES]} quiet voices; lower --voices or {larger_blocks}"
            )
        elif new[counts.LATE_BLOCKS] >= _LATE_BLOCKS_WORTH_SAYING:
            log.warning(
                f"{new[counts.LATE_BLOCKS]} blocks were late; {larger_blocks} or close other programs"
            )
        elif new[counts.XRUNS] >= _LATE_BLOCKS_WORTH_SAYING:
            log.warning(f"the output had {new[counts.XRUNS]} xruns; {larger_blocks} or close other programs")
        if new[counts.DROPPED_NOTES]:
            log.warning(f"{new[counts.DROPPED_NOTES]} notes came too close together to play; raise --voices")
