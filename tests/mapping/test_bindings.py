import math
from types import SimpleNamespace

import pytest

from latentd import UserError, events
from latentd.events import Command, Event, Kind
from latentd.mapping import knob
from latentd.mapping.bindings import Source, parse_bindings
from latentd.mapping.controllers import controller_for, find_controller, midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.learning import Learner
from latentd.mapping.midi import MidiMapping
from latentd.mapping.osc import OscMapping
from latentd.parameters import GAIN, GLIDE, MODE, PARAMETERS, SNAP, TEMPO, TRANSPORT


@pytest.fixture
def stage(model):
    return Stage(model.pad, [0.5] * 16, [each.default for each in PARAMETERS])


@pytest.fixture
def bound(stage, monkeypatch):
    """Plays MIDI slowly through one binding, on a stage that follows it. Gives the values that it sets."""
    clock = iter(range(10**6))
    monkeypatch.setattr(knob, "time", SimpleNamespace(monotonic=lambda: next(clock)))

    def bind(source, target, **more):
        mapping = MidiMapping(stage, midi_table(parse_bindings({"from": source, "to": target, **more})))

        def play(*messages):
            values = []
            for event in (each for message in messages for each in mapping.translate(message)):
                values.append(event.values[-1])
                if event.kind == Kind.SET:
                    stage.settings[event.number] = values[-1]
                elif event.kind == Kind.TURN:
                    stage.position[len(event.values) - 1] = values[-1]
            return values

        play.translate = mapping.translate
        return play

    return bind


def cc(number, *values):
    return [(0xB0, number, value) for value in values]


def test_range_curve_and_inversion(bound):
    play = bound("cc 9", "tempo", range=[60, 160], curve=2, invert=True)
    assert play(*cc(9, 127, 0, 27)) == pytest.approx([60, 160, 60 + 100 * (100 / 127) ** 2])


def test_a_channel_filter_leaves_the_default_on_other_channels(bound):
    translate = bound("cc 16", "gain", channel=2).translate
    assert translate((0xB1, 16, 127)) == [events.setting(GAIN, 1)]
    assert translate((0xB0, 16, 127)) == [events.turn(0, 1)]


@pytest.mark.parametrize(
    ("source", "message"),
    [("bend", (0xE0, 127, 127)), ("pressure", (0xD0, 127)), ("pressure", (0xA0, 60, 127))],
)
def test_bend_and_pressure_drive_parameters(bound, source, message):
    assert bound(source, "glide").translate(message) == [events.setting(GLIDE, 4)]


def test_pairs_are_opt_in(bound):
    assert bound("cc 1", "x")(*cc(1, 64), *cc(33, 127)) == [64 / 127]


@pytest.mark.parametrize("order", [1, -1])
def test_a_pair_comes_in_either_order(bound, order):
    play = bound("cc 1", "x", bits=14)
    for value in (5000, 8191, 8192, 16_383, 0):
        assert play(*[(0xB0, 1, value >> 7), (0xB0, 33, value & 127)][::order])[-1] == value / 16_383


def test_either_part_of_a_pair_may_come_alone(bound):
    play = bound("cc 1", "x", bits=14)
    assert play(*cc(1, 64), *cc(33, 100), *cc(33, 101), *cc(1, 65))[1:] == [
        n / 16_383 for n in (8292, 8293, 8320)
    ]


@pytest.mark.parametrize(
    ("data", "value"),
    [
        ([(6, 127)], 1),
        ([(6, 1), (38, 2)], 130 / 16_383),
        ([(38, 2), (6, 1)], 130 / 16_383),
        ([(96, 0)], 0.5 + 1 / 127),
    ],
)
def test_nrpn(bound, data, value):
    play = bound("nrpn 300", "y")
    assert play(*cc(6, 9), *cc(99, 2), *cc(98, 45), *cc(6, 9)) == []
    assert play(*cc(98, 44), *((0xB0, *each) for each in data))[-1] == pytest.approx(value)


@pytest.mark.parametrize(
    ("encoding", "up_3_rest_down_1"),
    [
        ("twos-complement", (3, 0, 127)),
        ("offset-64", (67, 64, 63)),
        ("sign-magnitude", (3, 0, 65)),
        ("Offset 16", (19, 16, 15)),
    ],
)
def test_relative_encoders_go_on_from_where_the_value_is(bound, stage, encoding, up_3_rest_down_1):
    play = bound("cc 9", "x", relative=encoding)
    assert play(*cc(9, *up_3_rest_down_1)) == pytest.approx([0.5 + 3 / 127, 0.5 + 2 / 127])
    stage.position[0] = 0.99
    assert play(*cc(9, up_3_rest_down_1[0])) == [1]


def test_slow_steps_of_an_encoder_add_up_to_the_next_choice(bound):
    assert bound("cc 9", "mode", relative="offset-64")(*cc(9, *[65] * 40))[-1] == 1


def test_soft_takeover_waits_for_the_knob_to_reach_the_value(bound, stage):
    play = bound("cc 9", "x", takeover=True)
    assert play(*cc(9, 0, 20, 40, 80, 120)) == [80 / 127, 120 / 127]
    stage.position[0] = 0.1
    assert play(*cc(9, 119, 60, 14, 30)) == [14 / 127, 30 / 127]


def test_buttons_pick_toggle_and_act_once(bound, model):
    assert bound("cc 9", "mode drone")(*cc(9, 127, 0, 1, 2, 3)) == [2, 2]
    assert bound("note 9", "transport", toggle=True).translate((0x99, 9, 20)) == [
        events.setting(TRANSPORT, 1)
    ]
    assert bound("cc 9", "transport", toggle=True)(*cc(9, 127, 0, 127, 0)) == [1, 0]
    assert bound("cc 9", "strike")(*cc(9, 127, 0)) == [1, 0]
    assert bound("cc 9", "chord A min").translate((0xB0, 9, 1))[0].number == model.pad.find_region("Am3")
    assert bound("cc 9", "preset My Intro").translate((0xB0, 9, 1)) == [Command("preset", "My Intro")]


def test_program_change_does_nothing_until_it_is_configured(bound):
    assert bound("cc 9", "x").translate((0xC0, 2)) == []
    assert bound("program", "mode").translate((0xC0, 2)) == [events.setting(MODE, 2)]
    assert bound("program", "model").translate((0xC0, 0)) == [Command("model", 0)]
    assert bound("program 5", "model keys").translate((0xC0, 5)) == [Command("model", "keys")]


def test_osc_bindings_swap_invert_and_pick_an_argument(stage):
    entries = [
        {"from": "/3/xy", "to": "xy", "swap": True, "invert": [False, True]},
        {"from": "/accxyz", "to": "snap", "argument": 3, "sends": [-1, 1]},
        {"from": "/push", "to": "panic"},
    ]
    mapping = OscMapping(stage, print, list)
    mapping.use([each for entry in entries for each in parse_bindings(entry)], None)
    assert mapping.translate("/3/xy", (0.25, 0.5)) == [events.touch((0.5, 0.75))]
    assert mapping.translate("/accxyz", (9.0, 9.0, 0.5)) == [events.setting(SNAP, 0.75)]
    assert mapping.translate("/push", ()) == [Event(Kind.PANIC)]
    with pytest.raises(UserError):
        mapping.translate("/3/xy", (math.nan, 0.5))


@pytest.mark.parametrize(
    ("port", "preset", "message", "action"),
    [
        ("nanoKONTROL2:nanoKONTROL2 _ CTRL 20:0", "nanokontrol2", (0xB0, 64, 127), events.setting(MODE, 0)),
        ("nanoKONTROL2 SLIDER/KNOB", "nanokontrol2", (0xB0, 6, 0), events.setting(TEMPO, 20)),
        ("MPK mini 3 MIDI 1", "mpk-mini-3", (0xB0, 71, 127), events.turn(1, 1)),
        ("MPKmini2 0", "mpk-mini", (0xB0, 1, 127), events.turn(0, 1)),
        ("Launch Control XL", "launch-control-xl", (0xB8, 13, 127), events.turn(0, 1)),
        ("Launch Control MIDI 1", "launch-control", (0x98, 9, 127), Event(Kind.REGION, number=0)),
        ("Minilab3 MIDI", "minilab-3", (0xB0, 86, 127), events.turn(0, 1)),
        ("Arturia MiniLab mkII", "minilab", (0xB0, 74, 127), events.turn(0, 1)),
    ],
)
def test_a_controller_is_known_by_its_port(stage, port, preset, message, action):
    assert controller_for(port) == find_controller(preset) == preset
    translate = MidiMapping(stage, midi_table((), port)).translate
    assert translate(message) == [action]


def test_a_preset_replaces_the_default_knobs(stage):
    assert not MidiMapping(stage, midi_table(controller="launch-control")).translate((0xB0, 70, 127))


def test_a_pedal_or_a_bend_that_is_bound_while_it_is_held_lets_go(stage):
    mapping = MidiMapping(stage, {})
    for message in ((0xB0, 64, 127), (0xE0, 0, 100)):
        mapping.translate(message)
    mapping.use(
        midi_table(
            [
                *parse_bindings({"from": "cc 64", "to": "nothing"}),
                *parse_bindings({"from": "bend", "to": "nothing"}),
            ]
        )
    )
    assert [*mapping.translate((0xB0, 64, 0)), *mapping.translate((0xE0, 0, 64))] == [
        Event(kind, (0,), channel=16) for kind in (Kind.PEDAL, Kind.BEND)
    ]


@pytest.mark.parametrize(
    ("targets", "heard", "learnt"),
    [
        ("preset a", [("cc", 0, 0), ("cc", 32, 1), ("program", 3, 3)], ["program 3"]),
        ("chord", [("program", 3, 3)], ["program"]),
        ("chord C3, chord G3", [("note", 36, 90), ("pressure", None, 127), ("note", 36, 0)], ["note 36"]),
        ("snap", [("cc", 64, 127), ("pressure", None, 40), ("cc", 34, 9), ("cc", 2, 9)], ["cc 2"]),
        ("snap", [("cc", 41, 9), ("cc", 41, 10)], ["cc 41"]),
    ],
)
def test_learning_passes_over_what_comes_along_with_playing(targets, heard, learnt):
    learner = Learner()
    learner.ask(targets)
    entries = [learner.hear_midi(Source(kind, number), 1, value) for kind, number, value in heard]
    assert [entry["from"] for entry in entries if entry] == learnt


def test_learning_the_pad_from_one_that_sends_its_axes_apart():
    learner = Learner()
    learner.ask("xy")
    entries = [learner.hear_osc(f"/pad/{axis}", (0.5,)) for axis in "yxy"]
    assert entries == [None, {"from": "/pad/x", "to": "x"}, {"from": "/pad/y", "to": "y"}]


def test_learning_takes_each_control_once_and_passes_over_chatter():
    learner = Learner()
    learner.ask("xy, snap, transport, gain")
    for address in ("/3/xy/z", "/ping", "/page", "/accxyz", "/gyro/x", "/accelerometer/y", "/latentd/xy"):
        assert not learner.hear_osc(address, (0.5, 0.5))
    heard = [("note", 60), ("cc", 1), ("cc", 33), ("cc", 1), ("cc", 2), ("pressure", None), ("note", 60)]
    assert [entry for source in heard if (entry := learner.hear_midi(Source(*source), 3, 100))] == [
        {"from": "cc 1", "to": "x", "channel": 3},
        {"from": "cc 2", "to": "y", "channel": 3},
        {"from": "pressure", "to": "snap"},
        {"from": "note 60", "to": "transport", "channel": 3, "toggle": True},
    ]
    assert learner.hear_osc("/1/fader1", (0.5,)) == {"from": "/1/fader1", "to": "gain"}
    assert not learner.waiting
