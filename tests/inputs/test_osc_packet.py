import contextlib
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentd.inputs.osc_packet import BadPacket, Message, decode
from tests.support.packets import BAD, HALF
from tests.support.rig import bundle, packet

values = (
    st.integers(-(2**63) + 1, 2**63 - 1)
    | st.floats(width=32, allow_nan=False)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"))
    | st.binary(min_size=1)
    | st.booleans()
    | st.none()
)
messages = st.tuples(st.from_regex(r"(/[a-z0-9]{1,9}){1,4}", fullmatch=True), st.lists(values, max_size=6))


@pytest.mark.parametrize("name", BAD)
def test_a_bad_packet_is_refused(name):
    with pytest.raises(BadPacket):
        decode(BAD[name])


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (b"/a\0\0,Sf\0abcd\0\0\0\0" + HALF, ("abcd", 0.5)),
        (b"/a\0\0,cf\0\0\0\0x" + HALF, (b"\0\0\0x", 0.5)),
        (b"/a\0\0,If\0" + HALF, (None, 0.5)),
        (b"/a\0\0,[ff]\0\0\0" + HALF * 2, (0.5, 0.5)),
        (b"/a\0\0,d\0\0" + struct.pack(">d", 0.1), (0.1,)),
        (b"/a\0\0", ()),
        (packet("/a", b"x" * 20_000, 0.5), (b"x" * 20_000, 0.5)),
    ],
    ids=["symbol", "char", "impulse", "array", "double", "no type tags", "large"],
)
def test_an_unusual_packet_is_read_rightly(data, arguments):
    assert decode(data) == [Message("/a", arguments)]


def test_bundles_keep_their_order_and_pass_on_their_time():
    first, second = decode(bundle(packet("/a"), bundle(), bundle(packet("/b")), at=1e9))
    assert (first.address, second.address) == ("/a", "/b")
    assert first.timetag == second.timetag == (10**9 + 2_208_988_800) << 32


@given(st.lists(messages, max_size=4))
def test_what_python_osc_builds_comes_back(sent):
    decoded = decode(bundle(*(packet(address, *arguments) for address, arguments in sent)))
    assert [(each.address, list(each.arguments)) for each in decoded] == sent


@settings(max_examples=600)
@given(messages, st.booleans(), st.integers(0, 80), st.binary(max_size=8), st.integers(0, 8))
def test_a_mangled_packet_raises_nothing_but_bad_packet(message, bundled, at, patch, removed):
    data = packet(message[0], *message[1])
    data = bundle(data, data) if bundled else data
    with contextlib.suppress(BadPacket):
        assert all(each.address.startswith("/") for each in decode(data[:at] + patch + data[at + removed :]))
