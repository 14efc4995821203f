"""Packets that a server must refuse. Several of them hang or mislead python-osc."""

import functools
import struct

from tests.support.rig import bundle, packet

HALF = struct.pack(">f", 0.5)
BAD = {
    "empty": b"",
    "element of size -4": bundle() + struct.pack(">i", -4),
    "element of size 0": bundle() + bytes(4),
    "element past the end": bundle() + struct.pack(">i", 64) + b"/a\0\0",
    "bundle cut short": b"#bundle\0\0\0\0\0",
    "400 nested bundles": functools.reduce(lambda inner, _: bundle(inner), range(400), b"/a\0\0"),
    "too many messages": bundle(*[b"/a\0\0"] * 2000),
    "address not UTF-8": b"/\xff\xfe\0,\0\0\0",
    "long address": packet("/" + "a" * 300),
    "no slash": b"xy\0\0,ff\0" + HALF * 2,
    "number for an address": b"\0\0\0\x09,\0\0\0",
    "Pd text": b"xy 0.5 0.5;\n",
    "missing float": b"/xy\0,ff\0" + HALF,
    "spare float": b"/xy\0,ff\0" + HALF * 3,
    "missing int": b"/xy\0,si\0abc\0",
    "unknown tag": b"/xy\0,fQ\0" + HALF * 2,
    "unended string": b"/xy\0,s\0\0abcd",
    "blob past the end": b"/xy\0,b\0\0\xff\xff\xff\xfc",
    "good, then bad": bundle(packet("/xy", 0.1, 0.1), b"junk"),
}
