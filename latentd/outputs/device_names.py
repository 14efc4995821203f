"""From what a user types after `--device` to one entry of PortAudio's list.

sounddevice's own matching would take `hw:1` for `hw:10,0` or `hw:1,3` without a word.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from latentd.errors import UserError
from latentd.outputs import alsa
from latentd.outputs.base import DeviceMissing
from latentd.shell import as_typed

# Windows lists each card under four host APIs. The default one, MME, is 90 ms behind.
WASAPI = "Windows WASAPI"
_ALSA_SUFFIX = re.compile(r" \((?:plug)?(hw:\d+,\d+)\)$")
_OWN_WORDS = ("jack", "web", "none")  # `--device` takes these before PortAudio sees them.


class Device(NamedTuple):
    number: int
    name: str
    host_api: str
    n_outputs: int

    @property
    def alsa_address(self) -> str | None:
        suffix = _ALSA_SUFFIX.search(self.name)
        return suffix[1] if suffix else None

    @property
    def stable_name(self) -> str:
        """Still names it after it has been plugged in again and numbered anew."""
        return f"{_ALSA_SUFFIX.sub('', self.name)}, {self.host_api}"


def wants_conversion(wanted: str) -> bool:
    return wanted.lower().startswith("plughw")


def find_device(wanted: str, outputs: Sequence[Device]) -> Device:
    pcm = alsa.parse_name(wanted)
    matches = [each for each in outputs if each.alsa_address == str(pcm)] if pcm else _named(wanted, outputs)
    if len(matches) > 1:
        raise UserError(
            f"--device {wanted} matches several outputs; pass one of: {_listing(matches, outputs)}"
        )
    if matches:
        return matches[0]
    if pcm and (reason := alsa.why_unlisted(pcm)):
        raise DeviceMissing(f"{pcm} {reason}")
    cards = [each for each in outputs if each.alsa_address or each.host_api == WASAPI] or outputs
    raise DeviceMissing(
        f"no audio output matches {wanted!r}; there are: {_listing(cards, outputs)}. "
        "`latentd devices` lists all but those that are busy"
    )


def argument_for(device: Device, outputs: Sequence[Device]) -> str:
    """What to pass for it. Its number comes last, since that changes when another device is busy."""
    names = [device.name] * (device.name not in _OWN_WORDS) + [device.stable_name]
    unique = (name for name in names if _named(name, outputs) == [device])
    return device.alsa_address or next(unique, str(device.number))


def _named(wanted: str, outputs: Sequence[Device]) -> list[Device]:
    text = wanted.strip().casefold()
    if text.isdecimal():
        return [each for each in outputs if each.number == int(text)]
    titles = {each: f"{each.name} {each.host_api}".casefold() for each in outputs}
    # A stable name has a comma where a title has none, so a device that has gone is never taken for another.
    matches = (
        [each for each in outputs if text in (each.name.casefold(), each.stable_name.casefold())]
        or [each for each in outputs if text in titles[each]]
        or [each for each in outputs if all(word in titles[each] for word in text.split())]
    )
    return [each for each in matches if each.host_api == WASAPI] or matches


def _listing(devices: Sequence[Device], outputs: Sequence[Device]) -> str:
    return (
        ", ".join(f"{as_typed(argument_for(each, outputs))} ({each.stable_name})" for each in devices)
        or "none"
    )
