"""There is no sound card here, so these run on a list shaped like PortAudio's."""

import pytest

from latentd import UserError
from latentd.outputs import device_names
from latentd.outputs.base import DeviceMissing
from latentd.outputs.device_names import Device, find_device

DEVICES = [
    Device(0, "HDA Intel PCH: ALC892 Analog (hw:0,0)", "ALSA", 2),
    Device(1, "Scarlett 2i2 USB: Second (hw:1,3)", "ALSA", 2),
    Device(2, "Other: Audio (hw:10,0)", "ALSA", 2),
    Device(3, "Scarlett 2i2 USB: Audio (hw:1,0)", "ALSA", 2),
    Device(4, "Busy: Audio (hw:2,0)", "ALSA", 0),
    Device(5, "sysdefault", "ALSA", 128),
    Device(6, "default", "ALSA", 32),
]


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    monkeypatch.setattr(device_names, "ALSA_CARDS", tmp_path / "cards")
    (tmp_path / "cards").write_text(
        " 0 [PCH            ]: HDA-Intel - HDA Intel PCH\n                      HDA Intel PCH at 0xf7 irq 3\n"
        " 1 [USB            ]: USB-Audio - Scarlett 2i2 USB\n"
    )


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


@pytest.mark.parametrize("wanted", ["hw:2", "hw:1,1", "hw:CARD=Nope", "4", "99", "motu"])
def test_a_missing_device_lists_the_others_and_may_be_busy(wanted):
    with pytest.raises(DeviceMissing, match=r"hw:1,0 \(Scarlett.*busy"):
        find_device(wanted, DEVICES)


@pytest.mark.parametrize(
    ("wanted", "said"),
    [("scarlett", "several.*hw:1,3.*hw:1,0"), ("hw:1,x", "not an ALSA name"), ("hw:1,0,2", "subdevice")],
)
def test_an_unclear_name_says_why(wanted, said):
    with pytest.raises(UserError, match=said):
        find_device(wanted, DEVICES)


def test_a_device_is_found_again_under_a_new_number():
    replugged = [
        Device(0, "Other: Audio (hw:1,0)", "ALSA", 2),
        Device(1, "Scarlett 2i2 USB: Audio (hw:2,0)", "ALSA", 2),
    ]
    assert find_device(DEVICES[3].stable_name, replugged).number == 1
