"""What the audio process has published, as people and programs want to read it."""

import logging
from typing import Any

import numpy as np

from latentd.daemon import shared as counts
from latentd.daemon.shared import Shared
from latentd.mapping.addresses import PREFIX
from latentd.model.file import Model
from latentd.parameters import PARAMETERS

log = logging.getLogger(__name__)

_LATE_BLOCKS_WORTH_SAYING = 3  # In one check. Any machine has one now and then.


def region_name(shared: Shared, model: Model) -> str:
    # For one block after a change of model, the number still refers to the old one.
    return model.card.regions[min(shared.counts[counts.REGION], len(model.card.regions) - 1)]


def sound_status(shared: Shared, model: Model) -> dict[str, Any]:
    position, settings = shared.position[: model.card.dims].copy(), shared.settings.tolist()
    timed_ms = 1000 * shared.block_s[: max(shared.counts[counts.BLOCKS], 1)].astype(float)
    return {
        "model": model.name,
        "position": position.round(6).tolist(),
        "region": region_name(shared, model),
        **{each.name: each.shown(value) for each, value in zip(PARAMETERS, settings, strict=True)},
        "step": shared.counts[counts.STEP],
        "voices": shared.counts[counts.VOICES],
        "blocks": shared.counts[counts.BLOCKS],
        "late_blocks": shared.counts[counts.LATE_BLOCKS],
        "xruns": shared.counts[counts.XRUNS],
        "shed_voices": shared.counts[counts.SHED_VOICES],
        "dropped_notes": shared.counts[counts.DROPPED_NOTES],
        "block_ms": dict(
            zip(("p50", "p99", "max"), np.percentile(timed_ms, [50, 99, 100]).round(3), strict=True)
        ),
    }


def osc_state(shared: Shared, model: Model, path: str, learning: str) -> dict[str, tuple[Any, ...]]:
    """By address, in the types that Max and Pd can read."""
    position = shared.position[: model.card.dims].tolist()
    settings = dict(zip(PARAMETERS, shared.settings.tolist(), strict=True))
    single = {
        **{f"axis/{number}": value for number, value in enumerate(position, 1)},
        "region": region_name(shared, model),
        **{each.name: value for each, value in settings.items()},
        **{each.name: each.shown(value) for each, value in settings.items() if each.choices},
        **{each.name: int(value) for each, value in settings.items() if each.is_switch},
        "path": path,
        "model": model.name,
        "learn": learning,
    }
    return {PREFIX + "xy": tuple(position[:2])} | {PREFIX + name: (value,) for name, value in single.items()}


class TroubleReporter:
    """The audio callback only counts. This turns its counts into advice."""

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
