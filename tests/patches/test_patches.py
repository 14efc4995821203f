"""Pd and SuperCollider run for real. TouchOSC and Max files are read by other libraries, and replayed."""

import contextlib
import dataclasses
import itertools
import json
import os
import re
import subprocess
import zlib
from pathlib import Path

import py2max
import py2tosc
import pytest
from py2max.m4l import unpack_amxd

from latentd.inputs.config_file import read_config
from latentd.mapping.controllers import CONTROLLERS, midi_table
from latentd.model.library import load_model
from latentd.patches.files import patch_files
from latentd.patches.panel import captioned, lay_out, lay_out_window, name_size
from scripts.reference import reference
from tests.support.rig import Daemon, Listener, run, wait_until

PATCHES = Path("patches")
# What each control is set to, and what that must do.
EFFECTS = {
    "snap": (0.25, 0.25), "glide": (0.5, 2), "gain": (0.5, 0.5), "transpose": (0.75, 18), "tempo": (0.5, 160),
    "harmonize": (1, True), "adventure": (0.25, 0.25), "autopilot": (1, True), "transport": (1, True),
    "gesture": (1, True),
}  # fmt: skip
# Recording a gesture stops whatever else moves the pad.
ALL_EFFECTS = {name: effect for name, (_, effect) in EFFECTS.items()} | {
    "transport": False,
    "autopilot": False,
}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("presets")
    with Daemon("--device", "none", "--preset-dir", folder) as running:
        running.send("/latentd/store", "fresh")
        wait_until((folder / "fresh.json").exists)
        yield running


@pytest.fixture
def daemon(started):
    """As it was at its start, which is quicker than another start."""
    started.send("/latentd/gesture", 0)
    started.send("/latentd/gain", 0.0)
    started.wait_for(gesture=False, gain=0)
    started.send("/latentd/preset", "fresh")
    started.wait_for(gain=0.8, mode="strike", position=[0.5, 0.5], transport=False, autopilot=False)
    started.send("/latentd/panic")
    started.wait_for(voices=0)
    return started


def test_the_committed_patches_are_current(tmp_path):
    assert run("patch", "-o", tmp_path).returncode == 0
    assert "--force" in run("patch", "-o", tmp_path).stderr

    def contents(folder):
        files = {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*.*")}
        return {
            name: zlib.decompress(data) if name.endswith(".tosc") else data for name, data in files.items()
        }

    assert contents(tmp_path) == contents(PATCHES), "run `make patches`"


@pytest.mark.parametrize("name", CONTROLLERS)
def test_a_controllers_config_is_its_preset(name):
    bindings = read_config(PATCHES / f"controllers/{name}.toml").bindings
    preset = midi_table(controller=name)
    assert {
        source: layers[:1] for source, layers in midi_table(bindings).items() if source in preset
    } == preset


@pytest.mark.parametrize("screen", ["phone", "tablet"])
def test_every_touchosc_control_works(daemon, model, screen):
    document = py2tosc.load(PATCHES / f"latentd-{screen}.tosc")
    assert document.validate() == []
    nodes = document.root.children
    controls = {node.name: node for node in nodes if node.messages and node.messages[0].send}

    def move(name, **values):
        (message,) = controls.pop(name).messages
        arguments = []
        for each in message.arguments:
            value = each.value
            if each.type == "VALUE":
                value = each.scale_min + values[each.value] * (each.scale_max - each.scale_min)
            arguments.append({"FLOAT": float, "INTEGER": int, "STRING": str}[each.conversion](value))
        daemon.send("".join(each.value for each in message.path), *arguments)

    pad = controls["xy"]
    labels = {node.values[0].default: node.frame for node in nodes if node.control_type == "LABEL"}
    for region in model.pad.regions:
        controls["xy"], at = pad, labels[region]
        move(
            "xy",
            x=(at.x + at.w / 2 - pad.frame.x) / pad.frame.w,
            y=1 - (at.y + at.h / 2 - pad.frame.y) / pad.frame.h,
        )
        daemon.wait_for(region=region)
    move("panic", x=1)
    daemon.wait_for(voices=0)
    move("strike", x=1)
    daemon.wait_for(voices=1)
    for name, (position, effect) in EFFECTS.items():
        move(name, x=position)
        daemon.wait_for(**{name: effect})
    for setting, choices in {
        "mode": "drone morph strike",
        "direction": "backwards to-and-fro forwards",
    }.items():
        for choice in choices.split():
            move(f"{setting} {choice}", x=1)
            daemon.wait_for(**{setting: choice})
    assert (controls, daemon.status()["osc_rejected"]) == ({}, 0)
    with Listener() as tablet:
        daemon.send("/latentd/subscribe", tablet.port)
        shown = {
            node.messages[0].path[0].value for node in nodes if node.messages and node.messages[0].receive
        }
        assert "/latentd/region" in shown
        wait_until(lambda: shown <= tablet.latest().keys())


class MaxReplay:
    """Follows a message along a patcher's cords, by what the Max reference says of these few objects."""

    def __init__(self, patcher, send):
        assert [each for each in py2max.Patcher.from_dict(patcher).lint() if each.severity == "error"] == []
        self.boxes = {each["box"]["id"]: each["box"] for each in patcher["boxes"]}
        self._lines, self._send, self._paks = [each["patchline"] for each in patcher["lines"]], send, {}
        self.shown = {}

    def find(self, text):
        return next(
            name for name, box in self.boxes.items() if box.get("text", box["maxclass"]).startswith(text)
        )

    def before(self, text):
        return next(line["source"][0] for line in self._lines if line["destination"][0] == self.find(text))

    def emit(self, name, outlet, atoms):
        for line in self._lines:
            if line["source"] == [name, outlet]:
                self._receive(*line["destination"], atoms)

    def _receive(self, name, inlet, atoms):
        box = self.boxes[name]
        words = [
            json.loads(each.rstrip(".")) if re.fullmatch(r"\d+\.?\d*", each) else each
            for each in box.get("text", "").split()
        ]
        match words if box["maxclass"] == "newobj" else box["maxclass"]:
            case "message":
                self.emit(name, 0, words)
            case ["prepend", *first]:
                self.emit(name, 0, first + atoms)
            case ["/", divisor]:
                self.emit(name, 0, [atoms[0] / divisor])
            case ["pak", *held]:
                self._paks.setdefault(name, held)[inlet] = atoms[0]
                self.emit(name, 0, self._paks[name])
            case ["route", wanted] if atoms[0] == wanted:
                self.emit(name, 0, atoms[1:])
            case ["udpsend", "127.0.0.1", 8000]:
                self._send(*atoms)
            case str():
                self.shown[name] = atoms


def test_every_max_control_works(daemon):
    patch = MaxReplay(json.loads((PATCHES / "latentd.maxpat").read_text())["patcher"], daemon.send)
    patch.emit(patch.find("pictslider"), 1, [375])
    patch.emit(patch.find("pictslider"), 0, [125])
    daemon.wait_for(position=[0.125, 0.375])
    for address, voices in (("panic", 0), ("strike", 1)):
        daemon.play_for(0.1)
        patch.emit(patch.before(f"/latentd/{address}"), 0, ["bang"])
        daemon.wait_for(voices=voices)
    effects = {name: (effect, effect) for name, (_, effect) in EFFECTS.items()}
    for name, (value, effect) in (effects | {"mode": (2, "drone"), "direction": (1, "backwards")}).items():
        patch.emit(patch.before(f"prepend /latentd/{name}"), 0, [int(value) if value is True else value])
        daemon.wait_for(**{name: effect})
    with Listener() as port:
        daemon.send("/latentd/subscribe", port.port)
        wait_until(lambda: {"/latentd/gain", "/latentd/mode", "/latentd/region"} <= port.latest().keys())
        for address, values in port.latest().items():
            patch.emit(patch.find("udpreceive"), 0, [address, *values])
    assert patch.shown[patch.before("prepend /latentd/gain")] == ["set", 0.5]
    assert patch.shown[patch.before("prepend /latentd/mode")] == ["setsymbol", "drone"]
    assert ["set", daemon.status()["region"]] in patch.shown.values()


def test_the_live_device_automates_the_axes_and_passes_notes(daemon):
    content, kind = unpack_amxd((PATCHES / "latentd.amxd").read_bytes())
    device = MaxReplay(json.loads(content)["patcher"], daemon.send)
    assert kind == "midi_effect"
    values = {
        name: box["saved_attribute_attributes"]["valueof"]
        for name, box in device.boxes.items()
        if "varname" in box
    }
    n_before = daemon.status()["osc_received"]
    for name, parameter in sorted(values.items(), key=lambda pair: pair[1]["parameter_order"]):
        device.emit(name, 0, parameter["parameter_initial"])
    daemon.wait_for(mode="morph", voices=0, osc_received=n_before + len(values))
    menus = {each["parameter_longname"]: name for name, each in values.items() if "parameter_enum" in each}
    for name, parameter in values.items():
        if name not in menus.values():
            device.emit(name, 0, [parameter["parameter_mmax"] / (1 if parameter["parameter_type"] else 4)])
    daemon.wait_for(position=[0.25, 0.25], snap=0.25, glide=1, gain=0.25, transpose=36, adventure=0.25)
    for switch, value in itertools.product(("Harmonize", "Autopilot"), (1, 0)):
        device.emit(menus[switch], 0, [value])
        daemon.wait_for(**{switch.lower(): bool(value)})
    for velocity, voices in ((100, 1), (0, 0)):
        device.emit(device.find("midiparse"), 7, ["midievent", 144, 30, velocity])
        daemon.wait_for(voices=voices, osc_rejected=0)


@contextlib.contextmanager
def running(command, output, **options):
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            yield process
        finally:
            process.kill()
            print(output.read_text())


def test_the_pd_patch_plays_and_shows_the_chord(daemon, model, tmp_path):
    (tmp_path / "spy.pd").write_text(
        "#N canvas 0 0 9 9 9;\n#X obj 0 0 r latentd-region;\n#X obj 0 0 print shown;\n#X connect 0 0 1 0;\n"
    )
    moves = {name: effect * 1 for name, (_, effect) in EFFECTS.items()} | {"mode": 2, "direction": 1}
    words = [f"port {daemon.osc_port}", *(f"{name} {value}" for name, value in moves.items()), "panic bang"]
    words += [
        f"region-{model.pad.find_region('C2') + 1} bang",
        "gesture 1",
        "y 0.375",
        "x 0.125",
        "strike bang",
    ]
    send = "; ".join(f"latentd-{each}" for each in words)
    command = [
        "pd",
        "-nogui",
        "-nrt",
        "-noaudio",
        "-nomidi",
        "-noprefs",
        "-send",
        send,
        PATCHES / "latentd.pd",
    ]
    with running([*command, tmp_path / "spy.pd"], log := tmp_path / "log"):
        assert daemon.wait_for(**ALL_EFFECTS, mode="drone", direction="backwards", position=[0.125, 0.375])[
            "voices"
        ]
        wait_until(lambda: "shown: symbol G3" in log.read_text())
        received = daemon.status()["osc_received"]
        daemon.send("/latentd/chord", "C4")
        wait_until(lambda: "shown: symbol C4" in log.read_text())
        assert daemon.status()["osc_received"] - received < 4
    assert daemon.status()["osc_rejected"] == 0
    assert "couldn't create" not in log.read_text()
    assert "failed" not in log.read_text()


def test_the_supercollider_patch_plays_patterns_and_shows_the_chord(daemon, tmp_path):
    moves = "".join(f"~latentdViews[\\{name}].valueAction = {value};" for name, (value, _) in EFFECTS.items())
    (tmp_path / "play.scd").write_text(f"""
        ~latentdAddr = NetAddr("127.0.0.1", {daemon.osc_port});
        "{(PATCHES / "latentd.scd").resolve()}".load;
        ~latentdViews[\\mode].valueAction = 1;
        {moves}
        Pbind(\\type, \\latentd, \\chord, Pseq(["C2", "F2"]), \\dur, 0.2, \\legato, 900).play;
        fork({{
            0.6.wait;  // The autopilot has had the pad, and may have left it anywhere.
            while {{ ~latentdState[\\region] != 'F2' }} {{ 0.05.wait }};
            ~latentdViews[\\xy].mouseDownAction.value(nil, 99, 99);
        }}, AppClock);
        AppClock.sched(0, {{ ("shown " ++ ~latentdViews[\\region].string).postln; 0.1 }});
    """)
    offscreen = {"QT_QPA_PLATFORM": "offscreen", "QTWEBENGINE_DISABLE_SANDBOX": "1", "HOME": str(tmp_path)}
    with running(
        ["sclang", tmp_path / "play.scd"],
        log := tmp_path / "log",
        env=os.environ | offscreen,
        stdin=subprocess.PIPE,
    ):
        assert daemon.wait_for(**ALL_EFFECTS, mode="morph", position=[0.25, 0.75], osc_rejected=0)["voices"]
        wait_until(lambda: f"shown {daemon.status()['region']}" in log.read_text())
    assert "ERROR: " not in log.read_text()


def test_names_from_a_model_stay_text(model, tmp_path):
    odd = ("]]><a>", "$1; pd quit, \\", '"); 0.exit; ("\\', "C#3", "ü 💥")
    pad = dataclasses.replace(model.pad, regions=(*odd, *model.pad.regions[5:]))
    files = patch_files(pad)
    (tmp_path / "a.tosc").write_bytes(files["latentd-phone.tosc"])
    assert set(odd) <= {node.values[0].default for node in py2tosc.load(tmp_path / "a.tosc").root.children}
    assert set(odd) <= {
        each["box"].get("text") for each in json.loads(files["latentd.maxpat"])["patcher"]["boxes"]
    }
    assert rb"\$1 \; pd quit \, /;" in files["latentd.pd"]
    assert rb'"\"); 0.exit; (\"\\"' in files["latentd.scd"]


@pytest.mark.parametrize("name", ["chords", "harmony", "keys"])
def test_no_control_or_name_covers_another(name):
    pad = load_model(name).pad
    window, phone = lay_out_window(pad), lay_out(pad, 390, 780)
    size = int(phone.pad.w * name_size(pad))
    for rects in (
        [rect for _, *both in captioned(window, 26) for rect in both],
        [(x - 0.3 * size * len(text), y, 0.6 * size * len(text), size) for text, x, y in phone.names],
    ):
        for (x, y, w, h), (x2, y2, w2, h2) in itertools.combinations(rects, 2):
            assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y
    assert sum(rect.w * rect.h for rect, _ in phone.areas) == phone.pad.w**2


def test_a_named_axis_is_shown_by_name_and_sent_by_number():
    patch = patch_files(load_model("harmony").pad)["latentd.pd"].decode()
    assert " register;" in patch
    assert "oscformat latentd axis 3;" in patch


def test_the_reference_is_current():
    assert Path("docs/reference.md").read_text() == reference(), "run `make patches`"
