"""CoreMIDI, WinMM and ALSA, as RtMidi's source has them. The daemon's tests run its real JACK side."""

import asyncio
import sys
import threading
from types import SimpleNamespace

import pytest

from latentd.daemon.peers.midi_desk import MidiDesk
from latentd.daemon.wire.event_stream import EventSender
from latentd.inputs import midi_system
from latentd.mapping.knob import Stage


class InvalidPortError(ValueError):
    pass


@pytest.fixture
def system(monkeypatch):
    """`sources` are what an input can open, and `opened` has the place of each that was."""
    world = SimpleNamespace(sources=[], opened=[], threads=set(), n_failures=0)

    class Port:
        def __init__(self, _api, _client):
            pass

        def get_ports(self, encoding="auto"):
            world.threads.add(threading.get_ident())
            if world.n_failures:
                world.n_failures -= 1
                raise InvalidPortError
            return [
                each.encode().decode("latin1" if encoding == "auto" else encoding) for each in world.sources
            ]

        def open_port(self, place, _name):
            world.opened.append(place)
            return self

        def open_virtual_port(self, _name):
            assert sys.platform != "win32"
            return self

        def __getattr__(self, _name):
            return lambda *_, **__: None

    class Output(Port):
        def open_virtual_port(self, name):
            world.sources.append(name)  # CoreMIDI shows it under this name alone.
            return super().open_virtual_port(name)

    errors = {"RtMidiError": InvalidPortError, "InvalidPortError": InvalidPortError}
    rtmidi = SimpleNamespace(MidiIn=Port, MidiOut=Output, API_UNSPECIFIED=0, **errors)
    monkeypatch.setitem(sys.modules, "rtmidi", rtmidi)
    monkeypatch.setattr(midi_system, "_DRAIN_S", 0)
    return world


@pytest.fixture
def open_inputs(model, monkeypatch):
    def run(platform, meanwhile=lambda: None, midi=()):
        async def scenario():
            options = SimpleNamespace(
                midi=midi, midi_out=None, device=None, daw=False, wait_for_device=False, mpe=False,
                bindings=(), controller=None,
            )  # fmt: skip
            desk = MidiDesk(options, Stage(model.pad), EventSender(), lambda *_: None)
            with monkeypatch.context() as patch:
                patch.setattr(sys, "platform", platform)
                desk.open()
                meanwhile()
                await desk.refresh()
                desk.close()
            return desk.input_names

        return asyncio.run(scenario())

    return run


def test_on_macos_it_opens_twins_but_not_its_own_output_and_lists_on_one_thread(system, open_inputs):
    system.sources += ["Tastatür", "Tastatür"]
    assert open_inputs("darwin") == ["latentd", "Tastatür", "Tastatür #2"]
    assert (system.opened, len(system.threads)) == ([0, 1], 1)


@pytest.mark.parametrize(("wanted", "opened"), [("latentd", "latentd 0"), ("Port 2", "Port 2 2")])
def test_on_windows_a_loopmidi_port_may_have_any_name(system, open_inputs, wanted, opened):
    system.sources += ["latentd 0", "Port 1 1", "Port 2 2"]
    assert open_inputs("win32", midi=(wanted,)) == [opened]


def test_the_virtual_port_can_be_named_beside_a_controller(system, open_inputs):
    system.sources += ["Keys", "Pads"]
    assert open_inputs("darwin", midi=("latentd", "keys")) == ["latentd", "Keys"]


def test_a_port_may_go_while_they_are_listed(system, open_inputs):
    system.sources, system.n_failures = ["Keys"], 2
    assert open_inputs("darwin") == ["latentd", "Keys"]


def test_a_controller_that_came_back_between_two_looks_is_opened_again(
    system, open_inputs, monkeypatch, tmp_path
):
    monkeypatch.setattr(midi_system, "ALSA_CLIENTS", clients := tmp_path / "clients")
    system.sources += ["Keys:out 20:0", "Pads:out 24:0"]
    ours = '\nClient 133 : "latentd-in" [User Legacy]\n  Port   0 : "latentd" (-We-)\n'
    open_inputs("darwin", lambda: clients.write_text(f"{ours}    Connected From: 20:0[r:0]{ours}"))
    assert system.opened == [0, 1, 1]
