"""Sound cards, through sounddevice. PortAudio's errors become ours here."""

import os
from typing import Any

import numpy as np

from latentd.outputs.base import DeviceMissing, Output, Render, Routes
from latentd.outputs.device_names import Device, find_device
from latentd.parameters import DEFAULT_SAMPLE_RATE, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

_INVALID_SAMPLE_RATE = -9997


def list_devices() -> list[Device]:
    sounddevice = _load()
    apis = sounddevice.query_hostapis()
    return [
        Device(each["index"], each["name"], apis[each["hostapi"]]["name"], each["max_output_channels"])
        for each in sounddevice.query_devices()
    ]


class PortAudioOutput(Output):
    def __init__(self, wanted: str | None, convert: bool, sample_rate: int | None, block_size: int) -> None:
        self._render: Any = None
        if convert:
            os.environ["PA_ALSA_PLUGHW"] = "1"  # Read once, as PortAudio starts.
        sounddevice, devices = _load(), list_devices()
        if wanted is None and sounddevice.default.device[1] < 0:
            raise DeviceMissing("there is no sound card")
        device = find_device(wanted or str(sounddevice.default.device[1]), devices)
        own_rate = round(sounddevice.query_devices(device.number)["default_samplerate"])
        rate = sample_rate or (
            own_rate if MIN_SAMPLE_RATE <= own_rate <= MAX_SAMPLE_RATE else DEFAULT_SAMPLE_RATE
        )
        try:
            self._stream = sounddevice.OutputStream(
                rate,
                block_size,
                device.number,
                channels=min(device.n_outputs, 2),
                dtype="float32",
                latency="low",
                callback=self._fill,
            )
        except sounddevice.PortAudioError as error:
            bad_rate = error.args[1:2] == (_INVALID_SAMPLE_RATE,)
            advice = f"try --sample-rate {own_rate}" if bad_rate else "it may be busy with another program"
            raise DeviceMissing(
                f"{device.name} cannot be opened at {rate} Hz ({error.args[0]}); {advice}"
            ) from error
        self.sample_rate, self.block_size = round(self._stream.samplerate), block_size
        self.latency_s = self._stream.latency
        self.description = f"{device.name}, {device.host_api}"
        self.outlasts_stalls = device.host_api.startswith("JACK")
        twins = sum(each.stable_name == device.stable_name for each in devices if each.n_outputs) > 1
        self.reopen_as = device.argument if twins else device.stable_name

    @property
    def gone(self) -> bool:
        return self._render is not None and not self._stream.active

    def start(self, render: Render, routes: Routes | None) -> None:
        self._render = render
        self._stream.start()

    def close(self) -> None:
        self._stream.stop()
        self._stream.close()

    def _fill(self, out: np.ndarray, n_frames: int, _times: Any, status: Any) -> None:
        self.xruns += status.output_underflow
        audio, _ = self._render(n_frames, 0.0, ())
        out[:] = audio if out.shape[1] == 2 else audio.mean(axis=1, keepdims=True)


def _load() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise DeviceMissing("PortAudio is not installed (on Debian: apt install libportaudio2)") from error
    return sounddevice
