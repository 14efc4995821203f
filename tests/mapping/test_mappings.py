import math

import pytest

from latentd import UserError, events
from latentd.events import Event, Kind
from latentd.mapping.midi import MidiMapping
from latentd.mapping.osc import OscMapping
from latentd.parameters import GAIN, GLIDE, MODE, SNAP


@pytest.fixture
def osc(model):
    return OscMapping(model.pad, None, print).translate


@pytest.mark.parametrize("address", ["/latentd/xy", "/xy1", "/3/xy", "/3/xy2", "/multixy/4", "/1/multixy1/2"])
def test_stock_pads_play(osc, address):
    assert osc(address, (0.25, 0.75)) == events.touch((0.25, 0.75))


def test_automat5_sends_y_first(osc):
    assert osc("/3/xyM_l", (0.25, 0.75)) == events.touch((0.75, 0.25))


def test_integers_count_to_127_unless_a_range_is_given(osc, model):
    assert osc("/xy", (127, 1)) == events.touch((1, 1 / 127))
    assert OscMapping(model.pad, (1, -1), print).translate("/xy", (1, -0.5)) == events.touch((0, 0.75))


def test_values_outside_are_clamped_with_one_hint(model):
    hints = []
    osc = OscMapping(model.pad, None, hints.append).translate
    assert osc("/xy", (64.0, -3.0)) == osc("/xy", (1e300, -1e300)) == events.touch((1, 0))
    assert ["--osc-range" in hint for hint in hints] == [True]


@pytest.mark.parametrize(
    ("address", "arguments", "event"),
    [
        ("/latentd/note", (60.0, 127.0), events.note(60, 1)),
        ("/latentd/strike", (1,), Event(Kind.STRIKE, (1,))),
        ("/latentd/strike", (False,), Event(Kind.STRIKE, (0,))),
        ("/latentd/mode", ("Drone",), events.setting(MODE, 2)),
        ("/latentd/gain", (127,), events.setting(GAIN, 1)),
        ("/latentd/snap", (1,), events.setting(SNAP, 1)),
        ("/latentd/glide", (2,), events.setting(GLIDE, 2)),
        ("/latentd/glide", (99.0,), events.setting(GLIDE, 4)),
    ],
)
def test_addresses(osc, address, arguments, event):
    assert osc(address, arguments) == event


@pytest.mark.parametrize(
    ("address", "arguments"),
    [
        ("/xy", (math.nan, 0.5)),
        ("/xy", (0.5, math.inf)),
        ("/xy", (0.5,)),
        ("/xy", ("0.5", None)),
        ("/3/xy/z", (1.0,)),
        ("/*/*", (1.0,)),
        ("/latentd/axis/0", (0.5,)),
        ("/latentd/axis/3", (0.5,)),
        ("/latentd/z", (0.0,) * 17),
        ("/latentd/note", (200, 1)),
        ("/latentd/mode", ("loud",)),
        ("/latentd/chord", ("H9",)),
        ("/latentd/model", (3,)),
    ],
)
def test_what_cannot_be_played_is_refused(osc, address, arguments):
    with pytest.raises(UserError):
        osc(address, arguments)


@pytest.mark.parametrize("bank", [16, 70])
def test_knobs_drive_the_axes_and_then_snap_glide_and_gain(bank):
    turned = [MidiMapping(2).translate((0xB3, bank + knob, 127)) for knob in range(6)]
    spare = [[events.setting(each, each.high)] for each in (SNAP, GLIDE, GAIN)]
    assert turned == [[events.turn(0, 1)], [events.turn(1, 1)], *spare, []]


def test_a_note_on_at_velocity_zero_is_a_note_off():
    midi = MidiMapping(2).translate
    assert midi((0x92, 60, 0)) == midi((0x82, 60, 64)) == [events.note(60, 0, 18)]


def test_the_bend_range_follows_its_rpn_and_no_other_data_entry():
    midi = MidiMapping(2).translate
    midi((0xB0, 6, 40))
    assert midi((0xE0, 0, 0))[0].values == (-2,)
    for number, value in ((101, 0), (100, 0), (6, 12), (38, 50), (99, 1), (6, 3)):
        midi((0xB0, number, value))
    assert midi((0xE0, 0, 0))[0].values == (-12.5,)


def test_channel_mode_messages():
    kinds = {
        cc: [each.kind for each in MidiMapping(2).translate((0xB0, cc, 0))] for cc in (64, 120, 121, 122, 123)
    }
    assert kinds == {
        64: [Kind.PEDAL],
        120: [Kind.PANIC],
        121: [Kind.PEDAL, Kind.BEND],
        122: [],
        123: [Kind.KEYS_UP],
    }


@pytest.mark.parametrize("message", [b"", b"\xf8", b"\x90\x3c", b"\xf0\x01\xf7", b"\x90\xff\x40"])
def test_other_bytes_do_nothing(message):
    assert MidiMapping(2).translate(message) == []
