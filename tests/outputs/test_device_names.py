"""On lists shaped like PortAudio's, and files shaped like the kernel's."""

import pytest

from latentd import UserError
from latentd.outputs import alsa
from latentd.outputs.base import DeviceMissing
from latentd.outputs.device_names import WASAPI, Device, argument_for, find_device

DEVICES = [
    Device(0, "HDA Intel PCH: ALC892 Analog (hw:0,0)", "ALSA", 2),
    Device(1, "Scarlett 2i2 USB: Second (hw:1,3)", "ALSA", 2),
    Device(2, "Other: Audio (hw:10,0)", "ALSA", 2),
    Device(3, "Scarlett 2i2 USB: Audio (hw:1,0)", "ALSA", 2),
    Device(5, "sysdefault", "ALSA", 128),
    Device(6, "default", "ALSA", 32),
    Device(7, "jack", "ALSA", 2),
]
WINDOWS = [
    Device(0, "CABLE Input (VB-Audio Virtual C", "MME", 8),
    Device(1, "Speakers (USB)", "MME", 2),
    Device(2, "CABLE Input (VB-Audio Virtual Cable)", "Windows DirectSound", 8),
    Device(3, "CABLE Input (VB-Audio Virtual Cable)", WASAPI, 2),
    Device(4, "Speakers (USB)", WASAPI, 2),
]


@pytest.fixture(autouse=True)
def kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(alsa, "PROC", tmp_path)
    monkeypatch.setattr(alsa, "NODES", tmp_path)
    for name, text in {
        "asound/cards": " 0 [PCH            ]: HDA-Intel - HDA Intel PCH\n      HDA Intel PCH at 0xf7 irq 3\n"
        " 1 [USB            ]: USB-Audio - Scarlett 2i2 USB\n",
        "asound/card2/pcm0p/sub0/status": "state: RUNNING\nowner_pid   : 368\n",
        "368/comm": "pipewire\n",
        "pcmC2D0p": "",
        "asound/card3/pcm0p/sub0/status": "closed\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("wanted", "number"),
    [
        *[
            (each, 3)
            for each in ("hw:1", "hw:1,0", "hw:1,0,0", "plughw:1", "HW:1, 0", "hw:USB", "hw:CARD=USB,DEV=0")
        ],
        *[(each, 1) for each in ("hw:1,3", 'hw:CARD="USB",DEV=3', "plughw:DEV=3,CARD=1", "1", "second")],
        ("hw:10", 2),
        ("hw", 0),
        ("default", 6),
    ],
)
def test_every_spelling_finds_its_device(wanted, number):
    assert find_device(wanted, DEVICES).number == number


@pytest.mark.parametrize(
    ("wanted", "number"),
    [("CABLE Input", 3), ("CABLE Input WASAPI", 3), ("speakers", 4), ("speakers mme", 1)],
)
def test_on_windows_a_name_means_wasapi_unless_it_says_otherwise(wanted, number):
    assert find_device(wanted, WINDOWS).number == number


@pytest.mark.parametrize("wanted", ["hw:4", "hw:1,1", "hw:CARD=Nope", "4", "99", "motu"])
def test_a_missing_device_lists_the_cards(wanted):
    with pytest.raises(DeviceMissing, match=r"hw:1,0 \(Scarlett.*busy") as refusal:
        find_device(wanted, DEVICES)
    assert "sysdefault" not in str(refusal.value)


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ("scarlett", "several.*hw:1,3.*hw:1,0"),
        ("hw:1,x", "not an ALSA name"),
        ("hw:1,0,2", "subdevice"),
        ("hw:2", r"busy with pipewire \(process 368\)"),
        ("hw:3", "join the group audio"),
    ],
)
def test_a_name_that_cannot_be_played_says_why(wanted, said):
    with pytest.raises(UserError, match=said):
        find_device(wanted, DEVICES)


def test_the_listed_argument_is_no_number_since_a_busy_card_shifts_those():
    assert [argument_for(each, DEVICES) for each in DEVICES[3:]] == [
        "hw:1,0",
        "sysdefault",
        "default",
        "jack, ALSA",
    ]
    for device in WINDOWS:
        assert find_device(argument_for(device, WINDOWS), WINDOWS) == device


def test_a_device_is_found_again_under_a_new_number_and_no_other_is_taken_for_it():
    replugged = [
        Device(0, "Other: Audio (hw:1,0)", "ALSA", 2),
        Device(1, "Scarlett 2i2 USB: Audio (hw:2,0)", "ALSA", 2),
        Device(2, "sysdefault", "ALSA", 2),
    ]
    assert find_device(DEVICES[3].stable_name, replugged).number == 1
    with pytest.raises(DeviceMissing):
        find_device("default, ALSA", replugged)
