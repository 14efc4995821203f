"""Actions in words, for the monitor."""

import math

from latentd.events import Action, Command, Kind
from latentd.model.pad import Pad
from latentd.parameters import PARAMETERS


def describe(action: Action, pad: Pad) -> str:
    if isinstance(action, Command):
        return f"{action.name} {action.argument}"
    kind, values, number, _, finger = action
    whose = f" (finger {finger + 1})" if finger and kind in (Kind.TOUCH, Kind.STRIKE) else ""
    match kind:
        case Kind.TOUCH | Kind.TURN:
            names = ["x", "y", *(f"axis {axis + 1}" for axis in range(2, len(values)))]
            form = "+.3f" if finger and kind == Kind.TURN else ".3f"
            moved = [
                f"{name} {at:{form}}" for name, at in zip(names, values, strict=False) if not math.isnan(at)
            ]
            return ", ".join(moved) + whose
        case Kind.REGION:
            return f"chord {pad.regions[number]}" if number < len(pad.regions) else "no such region"
        case Kind.NOTE:
            return f"note {number} {'on' if values[0] else 'off'}"
        case Kind.SET:
            return (
                f"{PARAMETERS[number].name} {PARAMETERS[number].shown(PARAMETERS[number].clamp(values[0]))}"
            )
        case Kind.START:
            return f"start at beat {values[1]:g}"
    return " ".join([kind.name.lower().replace("_", " "), *(f"{value:.3g}" for value in values)]) + whose
