"""Every file that `latentd patch` writes."""

from importlib import resources

import tomlkit

from latentd.mapping.controllers import CONTROLLERS
from latentd.model.pad import Pad
from latentd.patches.live import amxd
from latentd.patches.max import maxpat
from latentd.patches.pd import pd_patch
from latentd.patches.supercollider import supercollider
from latentd.patches.touchosc import touchosc

_UNIT = "latentd@.service"


def patch_files(pad: Pad) -> dict[str, bytes]:
    return {
        "latentd-phone.tosc": touchosc(pad, 390, 780),
        "latentd-tablet.tosc": touchosc(pad, 1180, 768),
        "latentd.maxpat": maxpat(pad),
        "latentd.amxd": amxd(pad),
        "latentd.pd": pd_patch(pad),
        "latentd.scd": supercollider(pad),
        _UNIT: resources.files(__package__).joinpath(_UNIT).read_bytes(),
        **{f"controllers/{name}.toml": _controller_config(name) for name in CONTROLLERS},
    }


def _controller_config(name: str) -> bytes:
    controller = CONTROLLERS[name]
    head = (
        f"# {controller.title}. This is what latentd does for it with no set-up.\n"
        "# To change that, edit a copy and pass it as --config.\n\n"
    )
    return (head + tomlkit.dumps({"map": controller.entries})).encode()
