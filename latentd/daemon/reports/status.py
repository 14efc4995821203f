"""What the audio process has published, as people and programs want to read it."""

from typing import Any

import numpy as np

from latentd.daemon.wire import shared as counts
from latentd.daemon.wire.shared import Shared
from latentd.mapping.addresses import PREFIX
from latentd.model.file import Model
from latentd.parameters import PARAMETERS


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
