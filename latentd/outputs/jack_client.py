"""`--device jack`: one JACK client with MIDI and audio ports, so that MIDI is placed to the frame."""

import contextlib
from typing import Any

from latentd.outputs.base import DeviceMissing, Output, Render, Routes

_MAX_MIDI_PER_BLOCK = 2048  # A port holds some 2,700.


def connect_to_server(name: str) -> Any:
    try:
        import jack
    except OSError as error:
        raise DeviceMissing(
            "JACK is not installed (on Debian: apt install jackd2 or pipewire-jack)"
        ) from error
    jack.set_error_function(lambda _message: None)
    jack.set_info_function(lambda _message: None)
    try:
        return jack.Client(name, no_start_server=True)
    except jack.JackOpenError as error:
        raise DeviceMissing("no JACK server is running; start one, or use `pw-jack latentd`") from error


class JackOutput(Output):
    reopen_as = "jack"
    outlasts_stalls = True

    def __init__(self) -> None:
        self._client = connect_to_server("latentd")
        self.sample_rate, self.block_size = self._client.samplerate, self._client.blocksize
        self._shut_down = False
        self.description = f"JACK client {self._client.name}"

    @property
    def gone(self) -> bool:
        # PipeWire may change its rate under a client, which would then play out of tune.
        return self._shut_down or self._client.samplerate != self.sample_rate

    @property
    def latency_s(self) -> float:  # type: ignore[override]
        return 2 * self.block_size / self.sample_rate  # JACK's usual two periods

    def start(self, render: Render, routes: Routes | None) -> None:
        import jack

        client = self._client
        midi_in, midi_out = client.midi_inports.register("midi_in"), client.midi_outports.register("midi_out")
        left, right = (client.outports.register(name) for name in ("out_1", "out_2"))

        def process(n_frames: int) -> None:
            self.block_size = n_frames
            midi = [(frame, bytes(data)) for frame, data in midi_in.incoming_midi_events()]
            audio, notes = render(n_frames, client.frames_since_cycle_start / self.sample_rate, midi)
            left.get_array()[:] = audio[:, 0]
            right.get_array()[:] = audio[:, 1]
            midi_out.clear_buffer()
            for frame, data in notes[:_MAX_MIDI_PER_BLOCK]:
                midi_out.write_midi_event(frame, data)

        def count_xrun(_delay_us: float) -> None:
            self.xruns += 1

        def notice_shutdown(_status: Any, _reason: str) -> None:
            self._shut_down = True

        client.set_process_callback(process)
        client.set_xrun_callback(count_xrun)
        client.set_shutdown_callback(notice_shutdown)
        client.activate()
        if routes is None:
            speakers = client.get_ports(is_audio=True, is_input=True, is_physical=True)
            routes = [(ours.name, theirs.name) for ours, theirs in zip((left, right), speakers, strict=False)]
        for source, destination in routes:
            with contextlib.suppress(jack.JackError):  # The other end may have gone meanwhile.
                client.connect(source, destination)

    def routes(self) -> Routes:
        client = self._client
        return [
            (port.name, other.name) if port.is_output else (other.name, port.name)
            for port in (*client.outports, *client.midi_outports, *client.midi_inports)
            for other in port.connections
        ]

    def close(self) -> None:
        self._client.deactivate()
        self._client.close()
