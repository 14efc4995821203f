"""A strict OSC decoder: a packet is read exactly as it was sent, or refused whole.

python-osc misreads some type tags, invents missing floats and never returns from one 20-byte bundle.
Checking for all that is as much work as decoding, so this module decodes.
"""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

MAX_DEPTH = 8
MAX_MESSAGES = 1024
MAX_ARGUMENTS = 256
MAX_ADDRESS_BYTES = 255
IMMEDIATELY = 1

_BUNDLE = b"#bundle\0"
_FIXED = {"i": "i", "f": "f", "h": "q", "d": "d", "t": "8s", "c": "4s", "r": "4s", "m": "4s"}
_IMPLIED = {"T": True, "F": False, "N": None, "I": None}  # OSC 1.1 calls I an impulse.


class BadPacket(ValueError):
    pass


class Message(NamedTuple):
    address: str
    arguments: tuple[Any, ...]
    timetag: int = IMMEDIATELY  # Seconds since 1900, in 32.32 fixed point


def decode(packet: bytes) -> list[Message]:
    messages: list[Message] = []
    try:
        _decode_element(packet, IMMEDIATELY, 0, messages)
    except (struct.error, UnicodeDecodeError) as error:
        raise BadPacket(
            "it is cut short" if isinstance(error, struct.error) else "it is not UTF-8"
        ) from error
    return messages


def _decode_element(data: bytes, timetag: int, depth: int, messages: list[Message]) -> None:
    if len(data) % 4:
        hint = "; from Pd, use [netsend -u -b]" if data.rstrip().endswith(b";") else ""
        raise BadPacket(f"its length is not a multiple of 4{hint}")
    if not data.startswith(_BUNDLE):
        if len(messages) == MAX_MESSAGES:
            raise BadPacket(f"it holds more than {MAX_MESSAGES} messages")
        messages.append(_decode_message(data, timetag))
        return
    if depth == MAX_DEPTH:
        raise BadPacket(f"its bundles nest deeper than {MAX_DEPTH}")
    timetag = max(timetag, struct.unpack_from(">Q", data, 8)[0])
    at = 16
    while at < len(data):
        (size,) = struct.unpack_from(">i", data, at)
        if not 0 < size <= len(data) - at - 4:
            raise BadPacket(f"a bundle's element claims a size of {size}")
        _decode_element(data[at + 4 : at + 4 + size], timetag, depth + 1, messages)
        at += 4 + size


def _decode_message(data: bytes, timetag: int) -> Message:
    tags_at = _after_string(data, 0)
    at = _after_string(data, tags_at) if tags_at < len(data) else tags_at
    if at > MAX_ADDRESS_BYTES + MAX_ARGUMENTS + 8:
        raise BadPacket("its address or its list of arguments is too long")
    address, tags, numbers = _read_head(data[:at], tags_at)
    if numbers:
        if len(data) - at != numbers.size:
            raise BadPacket("its arguments do not match its type tags")
        return Message(address, numbers.unpack_from(data, at), timetag)
    arguments: list[Any] = []
    for tag in tags:
        if tag in _FIXED:
            arguments += struct.unpack_from(">" + _FIXED[tag], data, at)
            at += struct.calcsize(">" + _FIXED[tag])
        elif tag in "sS":
            start, at = at, _after_string(data, at)
            arguments.append(data[start:at].rstrip(b"\0").decode())
        elif tag == "b":
            (size,) = struct.unpack_from(">I", data, at)
            arguments.append(data[at + 4 : at + 4 + size])
            at += 4 + size + -size % 4
        elif tag in _IMPLIED:
            arguments.append(_IMPLIED[tag])
        elif tag not in "[]":  # The items of an array count as arguments.
            raise BadPacket(f"it has the unknown type tag {tag!r}")
    if at != len(data):
        raise BadPacket("its arguments do not match its type tags")
    return Message(address, tuple(arguments), timetag)


@lru_cache(maxsize=1024)
def _read_head(head: bytes, tags_at: int) -> tuple[str, str, struct.Struct | None]:
    """A controller sends the same few heads again and again, so each is worked out once."""
    address = head[:tags_at].rstrip(b"\0").decode()
    tags = head[tags_at:].rstrip(b"\0").decode() or ","
    if not address.startswith("/"):
        raise BadPacket(f"its address {address[:40]!r} does not start with /")
    if not tags.startswith(","):
        raise BadPacket("its type tags do not start with a comma")
    if tags_at > MAX_ADDRESS_BYTES + 1 or len(tags) > MAX_ARGUMENTS + 1:
        raise BadPacket("its address or its list of arguments is too long")
    tags = tags[1:]
    fixed = all(tag in _FIXED for tag in tags)
    return address, tags, struct.Struct(">" + "".join(map(_FIXED.__getitem__, tags))) if fixed else None


def _after_string(data: bytes, start: int) -> int:
    end = data.find(b"\0", start)
    after = (end | 3) + 1
    if end < 0 or data[end:after].strip(b"\0"):
        raise BadPacket("a string in it is not ended and padded with zeros")
    return after
