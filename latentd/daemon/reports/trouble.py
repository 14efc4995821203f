"""The audio callback only counts what goes wrong. This turns its counts into advice."""

import logging
import time

from latentd.daemon.wire import shared as counts
from latentd.daemon.wire.shared import Shared

log = logging.getLogger(__name__)

_LATE_BLOCKS_WORTH_SAYING = 3  # In one check. Any machine has one now and then.
_REPEAT_S = 30.0  # The same advice would otherwise bury every other line.


class TroubleReporter:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._seen = shared.counts.tolist()
        self._quiet_until_s: dict[int, float] = {}

    def check(self, on_jack: bool) -> None:
        now = self._shared.counts.tolist()
        new = [count - seen for count, seen in zip(now, self._seen, strict=True)]
        self._seen = now
        larger_blocks = "raise JACK's block size" if on_jack else "raise --block-size"
        or_close = f"{larger_blocks} or close other programs"
        if n_shed := new[counts.SHED_VOICES]:
            self._say(
                counts.SHED_VOICES, f"overload: shed {n_shed} quiet voices; lower --voices or {larger_blocks}"
            )
        elif (n_late := new[counts.LATE_BLOCKS]) >= _LATE_BLOCKS_WORTH_SAYING:
            self._say(counts.LATE_BLOCKS, f"{n_late} blocks were late; {or_close}")
        elif (n_xruns := new[counts.XRUNS]) >= _LATE_BLOCKS_WORTH_SAYING:
            self._say(counts.XRUNS, f"the output had {n_xruns} xruns; {or_close}")
        if n_dropped := new[counts.DROPPED_NOTES]:
            self._say(
                counts.DROPPED_NOTES, f"{n_dropped} notes came too close together to play; raise --voices"
            )

    def _say(self, count: int, advice: str) -> None:
        if time.monotonic() >= self._quiet_until_s.get(count, 0):
            self._quiet_until_s[count] = time.monotonic() + _REPEAT_S
            log.warning(advice)
