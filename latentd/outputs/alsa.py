"""ALSA's names for sound cards, and why a card is not in PortAudio's list."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from latentd.errors import UserError

PROC, NODES = Path("/proc"), Path("/dev/snd")
_NAME = re.compile(r"(?:plug)?hw(?::(.*))?", re.IGNORECASE)
_FIELDS = ("CARD", "DEV", "SUBDEV")


class Pcm(NamedTuple):
    card: int | None  # None if there is no card with that id
    device: int

    def __str__(self) -> str:
        return f"hw:{self.card},{self.device}"


def parse_name(wanted: str) -> Pcm | None:
    """None if it is no `hw` or `plughw` name."""
    if not (match := _NAME.fullmatch(wanted.strip())):
        return None
    fields = dict.fromkeys(_FIELDS, "0")
    for place, argument in enumerate((match[1] or "0").split(",")):
        key, _, value = argument.rpartition("=")
        key = key.strip().upper() or (_FIELDS[place] if place < len(_FIELDS) else "")
        fields[key] = value.strip(" \"'")
    if len(fields) > len(_FIELDS) or not fields["DEV"].isdecimal():
        raise UserError(f"--device {wanted} is not an ALSA name; write hw:1, hw:1,0 or hw:CARD=USB,DEV=0")
    if fields["SUBDEV"] not in ("0", "-1"):
        raise UserError(f"--device {wanted} names a subdevice, which PortAudio cannot choose; leave it out")
    card = fields["CARD"].casefold()
    return Pcm(int(card) if card.isdecimal() else _card_numbers().get(card), int(fields["DEV"]))


def why_unlisted(pcm: Pcm) -> str | None:
    """PortAudio leaves out whatever it cannot open. None if the kernel has no such output either."""
    if not (status := _read(f"asound/card{pcm.card}/pcm{pcm.device}p/sub0/status")):
        return None
    if not os.access(NODES / f"pcmC{pcm.card}D{pcm.device}p", os.R_OK | os.W_OK):
        return "may not be opened by this user; join the group audio, and log in again"
    if owner := re.search(r"owner_pid *: *(\d+)", status):
        name = _read(f"{owner[1]}/comm").strip() or "another program"
        return f"is busy with {name} (process {owner[1]}); stop that, or leave out --device to share the card"
    return "is there, but PortAudio cannot open it; try plughw: in place of hw:"


def _card_numbers() -> dict[str, int]:
    cards = re.findall(r"^ *(\d+) \[(\S+) *\]", _read("asound/cards"), re.M)
    return {name.casefold(): int(number) for number, name in cards}


def _read(name: str) -> str:
    with contextlib.suppress(OSError):
        return (PROC / name).read_text("utf-8", "replace")
    return ""
