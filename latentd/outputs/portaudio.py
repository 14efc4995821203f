"""Sound cards, through sounddevice. PortAudio's errors become ours here."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from latentd.outputs.base import DeviceMissing, Output, Render, Routes
from latentd.outputs.device_names import WASAPI, Device, argument_for, find_device
from latentd.parameters import DEFAULT_SAMPLE_RATE, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

_INVALID_SAMPLE_RATE, _UNAVAILABLE = -9997, -9985
_STDERR = 2


def list_outputs() -> list[Device]:
    sounddevice = _load()
    apis = sounddevice.query_hostapis()
    return [
        Device(each["index"], each["name"], apis[each["hostapi"]]["name"], each["max_output_channels"])
        for each in sounddevice.query_devices()
        if each["max_output_channels"]
    ]


class PortAudioOutput(Output):
    def __init__(self, wanted: str | None, convert: bool, sample_rate: int | None, block_size: int) -> None:
        self._render: Any = None
        if convert:
            os.environ["PA_ALSA_PLUGHW"] = "1"  # Read once, as PortAudio starts.
        outputs = list_outputs()
        device = find_device(wanted, outputs) if wanted else _system_output(outputs)
        self._stream = self._open(device, convert, sample_rate, block_size)
        self.sample_rate, self.block_size = round(self._stream.samplerate), block_size
        self.latency_s = self._stream.latency
        self.description = f"{device.name}, {device.host_api}"
        self.outlasts_stalls = device.host_api.startswith("JACK")
        twins = sum(each.stable_name == device.stable_name for each in outputs) > 1
        self.reopen_as = argument_for(device, outputs) if twins else device.stable_name

    @property
    def gone(self) -> bool:
        return self._render is not None and not self._stream.active

    def start(self, render: Render, routes: Routes | None) -> None:
        self._render = render
        try:
            with _quietly():
                self._stream.start()
        except _load().PortAudioError as error:
            raise DeviceMissing(f"{self.description} does not start ({error.args[0]})") from error

    def close(self) -> None:
        if self._render:  # On ALSA, stopping drops what is still in the buffer: the end of the fade.
            time.sleep(self.latency_s + self.block_size / self.sample_rate)
        self._stream.stop()
        self._stream.close()

    def _open(self, device: Device, convert: bool, sample_rate: int | None, block_size: int) -> Any:
        sounddevice = _load()
        own_rate = round(sounddevice.query_devices(device.number)["default_samplerate"])
        own_rates = [own_rate] * (MIN_SAMPLE_RATE <= own_rate <= MAX_SAMPLE_RATE)
        # An ALSA device has no rate of its own. PortAudio gives its nearest to 44,100 Hz, also for PipeWire.
        usual_first = not own_rates or (device.host_api == "ALSA" and not convert)
        rates = [sample_rate] if sample_rate else [DEFAULT_SAMPLE_RATE] * usual_first + own_rates
        # WASAPI otherwise refuses any rate and channel count but the mixer's.
        settings = sounddevice.WasapiSettings(auto_convert=True) if device.host_api == WASAPI else None
        for rate in rates:
            try:
                with _quietly():
                    return sounddevice.OutputStream(
                        rate,
                        block_size,
                        device.number,
                        channels=min(device.n_outputs, 2),
                        dtype="float32",
                        latency="low",
                        extra_settings=settings,
                        callback=self._fill,
                    )
            except sounddevice.PortAudioError as error:
                failure = error
        advice = f"try --device plug{device.alsa_address}" if device.alsa_address else "try another --device"
        if _UNAVAILABLE in failure.args:
            advice = "another program holds it"
        elif _INVALID_SAMPLE_RATE in failure.args and own_rates and own_rate not in rates:
            advice = f"try --sample-rate {own_rate}"
        raise DeviceMissing(
            f"{device.name} cannot be opened at {rate} Hz ({failure.args[0]}); {advice}"
        ) from failure

    def _fill(self, out: np.ndarray, n_frames: int, _times: Any, status: Any) -> None:
        self.xruns += status.output_underflow
        audio, _ = self._render(n_frames, 0.0, ())
        out[:] = audio if out.shape[1] == 2 else audio.mean(axis=1, keepdims=True)


def _system_output(outputs: list[Device]) -> Device:
    """A host API without devices has no default. PortAudio lists its own choice first."""
    apis = sorted(_load().query_hostapis(), key=lambda api: api["name"] != WASAPI)
    by_number = {each.number: each for each in outputs}
    for api in apis:
        if device := by_number.get(api["default_output_device"]):
            return device
    raise DeviceMissing("there is no sound card that this user may open, or each is busy")


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """PortAudio and ALSA print each step of a failure themselves."""
    kept = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)


def _load() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise DeviceMissing("PortAudio is not installed (on Debian: apt install libportaudio2)") from error
    except Exception as error:  # The import starts PortAudio, which fails if one of its host APIs does.
        raise DeviceMissing(f"PortAudio cannot start ({error}); try --device jack or web") from error
    return sounddevice
