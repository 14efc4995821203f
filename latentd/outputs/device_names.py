"""From what a user types after `--device` to one entry of PortAudio's list.

sounddevice's own matching would take `hw:1` for `hw:10,0` or `hw:1,3` without a word.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from latentd.errors import UserError
from latentd.outputs.base import DeviceMissing

ALSA_CARDS = Path("/proc/asound/cards")
_ALSA_NAME = re.compile(r"(plug)?hw(?::(.*))?", re.IGNORECASE)
_ALSA_SUFFIX = re.compile(r" \((?:plug)?hw:(\d+),(\d+)\)$")
_ALSA_FIELDS = ("CARD", "DEV", "SUBDEV")


class Device(NamedTuple):
    number: int
    name: str
    host_api: str
    n_outputs: int

    @property
    def argument(self) -> str:
        """The shortest thing to pass for it."""
        suffix = _ALSA_SUFFIX.search(self.name)
        return f"hw:{suffix[1]},{suffix[2]}" if suffix else str(self.number)

    @property
    def stable_name(self) -> str:
        """Still names it after it has been plugged in again and numbered anew."""
        return f"{_ALSA_SUFFIX.sub('', self.name)}, {self.host_api}"


def wants_conversion(wanted: str) -> bool:
    return wanted.lower().startswith("plughw")


def find_device(wanted: str, devices: Sequence[Device]) -> Device:
    outputs = [device for device in devices if device.n_outputs]
    text = wanted.strip().casefold()
    if alsa := _ALSA_NAME.fullmatch(wanted.strip()):
        matches = [device for device in outputs if device.argument == _alsa_address(alsa[2] or "0", wanted)]
    elif text.isdecimal():
        matches = [device for device in outputs if device.number == int(text)]
    else:
        matches = [each for each in outputs if text in (each.name.casefold(), each.stable_name.casefold())]
        matches = matches or [each for each in outputs if text in f"{each.name}, {each.host_api}".casefold()]
    if len(matches) > 1:
        raise UserError(f"--device {wanted} matches several outputs; pass one of: {_listing(matches)}")
    if not matches:
        raise DeviceMissing(
            f"no audio output matches {wanted!r}; there are: {_listing(outputs)}. A device that is busy is "
            "not listed either, so if it is plugged in, free it or pass --device pipewire, pulse or jack"
        )
    return matches[0]


def _alsa_address(arguments: str, wanted: str) -> str | None:
    """`hw:CARD,DEVICE` in numbers, or None if there is no such card."""
    fields = {"CARD": "0", "DEV": "0", "SUBDEV": "0"}
    for place, argument in enumerate(arguments.split(",")):
        key, _, value = argument.rpartition("=")
        key = key.strip().upper() or (_ALSA_FIELDS[place] if place < len(_ALSA_FIELDS) else "")
        fields[key] = value.strip(" \"'")
    if len(fields) > len(_ALSA_FIELDS) or not fields["DEV"].isdecimal():
        raise UserError(f"--device {wanted} is not an ALSA name; write hw:1, hw:1,0 or hw:CARD=USB,DEV=0")
    if fields["SUBDEV"] not in ("0", "-1"):
        raise UserError(f"--device {wanted} names a subdevice, which PortAudio cannot choose; leave it out")
    card = (
        int(fields["CARD"]) if fields["CARD"].isdecimal() else _card_numbers().get(fields["CARD"].casefold())
    )
    return None if card is None else f"hw:{card},{int(fields['DEV'])}"


def _card_numbers() -> dict[str, int]:
    listing = ALSA_CARDS.read_text(errors="replace") if ALSA_CARDS.exists() else ""
    return {
        name.casefold(): int(number) for number, name in re.findall(r"^ *(\d+) \[(\S+) *\]", listing, re.M)
    }


def _listing(devices: Sequence[Device]) -> str:
    return ", ".join(f"{device.argument} ({device.stable_name})" for device in devices) or "none"
