"""A real-time neural instrument. `Instrument` is the way in from Python."""

from typing import TYPE_CHECKING, Any

from latentd.errors import UserError

if TYPE_CHECKING:
    from latentd.instrument import Instrument

__all__ = ["Instrument", "UserError"]


def __getattr__(name: str) -> Any:
    # Late, so that `latentd --help` and the control process never load JAX.
    if name == "Instrument":
        from latentd.instrument import Instrument

        return Instrument
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
