import math

import pytest

from latentd import UserError, events
from latentd.events import Event, Kind
from latentd.mapping.controllers import midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping
from latentd.mapping.osc import OscMapping
from latentd.parameters import GAIN, GLIDE, MODE, SNAP


@pytest.fixture
def osc(model):
    return one_action(model)


@pytest.fixture
def midi(model):
    mapping = MidiMapping(Stage(model.pad), midi_table())
    return lambda message: list(mapping.translate(message))


def one_action(model, axis_range=None, hint=print):
    mapping = OscMapping(Stage(model.pad), hint, MidiMapping(Stage(model.pad), {}, source=0).translate)
    mapping.use((), axis_range)

    def translate(address, arguments):
        (action,) = mapping.translate(address, arguments)
        return action

    return translate


@pytest.mark.parametrize("address", ["/latentd/xy", "/xy1", "/3/xy", "/3/xy2", "/multixy/1", "/1/multixy1/1"])
def test_stock_pads_play(osc, address):
    assert osc(address, (0.25, 0.75)) == events.touch((0.25, 0.75))


def test_further_fingers_have_places_of_their_own_and_can_lift(osc):
    assert osc("/multixy/4", (0.25, 0.75)) == events.touch((0.25, 0.75))._replace(finger=3)
    assert osc("/1/multixy1/2/z", (0.0,)) == Event(Kind.STRIKE, (0,), finger=1)


@pytest.mark.parametrize(
    ("pattern", "driven"),
    [
        ("/latentd/{snap,gain}", [events.setting(SNAP, 0.25), events.setting(GAIN, 0.25)]),
        ("/*/axis/*", [events.turn(0, 0.25), events.turn(1, 0.25)]),
        ("/latentd/axis/[!1]", [events.turn(1, 0.25)]),
        ("/late?td/g[a-b]*", [events.setting(GAIN, 0.25)]),
    ],
)
def test_a_pattern_reaches_every_address_that_it_matches(model, pattern, driven):
    assert OscMapping(Stage(model.pad), print, list).translate(pattern, (0.25,)) == driven


def test_an_integer_fader_does_not_jump_to_full_on_its_way_to_zero(osc):
    assert [osc("/latentd/gain", (value,)).values for value in (2, 1, 0)] == [(2 / 127,), (1 / 127,), (0,)]
    assert osc("/latentd/snap", (1,)).values == (1,)


def test_automat5_sends_y_first(osc):
    assert osc("/3/xyM_l", (0.25, 0.75)) == events.touch((0.75, 0.25))


def test_integers_count_to_127_unless_a_range_is_given(osc, model):
    assert osc("/xy", (127, 1)) == events.touch((1, 1 / 127))
    assert one_action(model, (1, -1))("/xy", (1, -0.5)) == events.touch((0, 0.75))


def test_values_outside_are_clamped_with_one_hint(model):
    hints = []
    osc = one_action(model, hint=hints.append)
    assert osc("/xy", (64.0, -3.0)) == osc("/xy", (1e300, -1e300)) == events.touch((1, 0))
    assert ["--osc-range" in hint for hint in hints] == [True]


@pytest.mark.parametrize(
    ("address", "arguments", "event"),
    [
        ("/latentd/note", (60.0, 127.0), events.note(60, 1)),
        ("/latentd/strike", (1,), Event(Kind.STRIKE, (1,))),
        ("/latentd/strike", (False,), Event(Kind.STRIKE, (0,))),
        ("/latentd/panic", (None,), Event(Kind.PANIC)),
        ("/latentd/mode", ("Drone",), events.setting(MODE, 2)),
        ("/latentd/chord", ("A", "min"), Event(Kind.REGION, number=1)),
        ("/latentd/midi", (144.0, 60.0, 127.0), events.note(60, 1)),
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
        ("/*", (1.0,)),
        ("/latentd/st*", ("a-preset",)),
        ("/latentd/" + "{a,b}" * 12, (1.0,)),
        ("/latentd/midi", (300, 1)),
        ("/latentd/axis/0", (0.5,)),
        ("/latentd/axis/3", (0.5,)),
        ("/latentd/z", (0.0,) * 17),
        ("/latentd/note", (200, 1)),
        ("/latentd/mode", ("loud",)),
        ("/latentd/chord", ("H9",)),
        ("/latentd/model", (b"blob",)),
    ],
)
def test_what_cannot_be_played_is_refused(osc, address, arguments):
    with pytest.raises(UserError):
        osc(address, arguments)


@pytest.mark.parametrize("bank", [16, 70])
def test_knobs_drive_the_axes_and_then_snap_glide_and_gain(midi, bank):
    turned = [midi((0xB3, bank + knob, 127)) for knob in range(6)]
    spare = [[events.setting(each, each.high)] for each in (SNAP, GLIDE, GAIN)]
    assert turned == [[events.turn(0, 1)], [events.turn(1, 1)], *spare, []]


def test_a_note_on_at_velocity_zero_is_a_note_off(midi):
    assert midi((0x92, 60, 0)) == midi((0x82, 60, 64)) == [events.note(60, 0, 18)]


def test_the_bend_range_follows_its_rpn_and_no_other_data_entry(midi):
    midi((0xB0, 6, 40))
    assert midi((0xE0, 0, 0))[0].values == (-2,)
    for number, value in ((101, 0), (100, 0), (6, 12), (38, 50), (99, 1), (6, 3)):
        midi((0xB0, number, value))
    assert midi((0xE0, 0, 0))[0].values == (-12.5,)


def test_channel_mode_messages(midi):
    kinds = {cc: [each.kind for each in midi((0xB0, cc, 0))] for cc in (64, 120, 121, 122, 123)}
    assert kinds == {
        64: [Kind.PEDAL],
        120: [Kind.PANIC],
        121: [Kind.PEDAL, Kind.BEND],
        122: [],
        123: [Kind.KEYS_UP],
    }


@pytest.mark.parametrize("message", [b"", b"\xfe", b"\x90\x3c", b"\xf0\x01\xf7", b"\x90\xff\x40"])
def test_other_bytes_do_nothing(midi, message):
    assert midi(message) == []
