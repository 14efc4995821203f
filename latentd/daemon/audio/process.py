"""The audio process: it opens the output, compiles the engine, and then does nothing but play.

Whatever goes wrong, it says why and ends, and the control process starts another.
"""

import atexit
import gc
import os
import socket
import sys
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from latentd.daemon.audio.decoding import Inbox
from latentd.daemon.audio.frame_clock import MARGIN_S
from latentd.daemon.audio.priority import set_priority
from latentd.daemon.options import Options
from latentd.daemon.wire.messages import Change, Notice, Playing, Recorded, Refused, Stop
from latentd.daemon.wire.midi_return import ALL_NOTES_OFF
from latentd.daemon.wire.shared import BLOCKS, HEARTBEAT, XRUNS, Shared
from latentd.engine import backend
from latentd.errors import UserError
from latentd.outputs.base import DeviceMissing, Output, Routes
from latentd.outputs.clock import ClockOutput
from latentd.outputs.device_names import wants_conversion
from latentd.outputs.jack_client import JackOutput
from latentd.outputs.portaudio import PortAudioOutput
from latentd.parameters import DEFAULT_SAMPLE_RATE
from latentd.processes import end_with_parent

if TYPE_CHECKING:
    from latentd.daemon.audio.player import Player
    from latentd.engine.engine import Engine
    from latentd.model.file import Model
    from latentd.synthesis.ensemble import Prepared

_POLL_S = 0.1
_STALL_S = 1.0

_GPU_MAY_TAKE = 0.5  # Of a block's deadline, at the 99th percentile, with every voice sounding.


def run(
    options: Options,
    device: str | None,
    routes: Routes | None,
    shared: Shared,
    pipe: Any,
    stream: socket.socket,
) -> None:
    """`device` is the output that an earlier audio process had, if there was one."""
    end_with_parent()
    backend.prepare_jax(options.backend)
    try:
        inbox = Inbox(pipe)
        opening = inbox.opening()
        assert opening.model
        output = _open_output(options, device, pipe)
        try:
            engine, why_backend = _build_engine(options, opening.model, output, pipe)
            from latentd.daemon.audio.player import Player

            player = Player(engine, stream, shared, options)
            _play(player, engine, opening, why_backend, output, routes, shared, pipe, inbox)
        finally:
            if not output.gone:  # Closing a device that has gone can hang.
                output.close()
    except UserError as error:
        pipe.send(Refused(str(error), may_pass=isinstance(error, DeviceMissing)))
    except (EOFError, ConnectionError):
        pass
    atexit._run_exitfuncs()  # Ends PortAudio, which multiprocessing would not.
    os._exit(0)


def _open_output(options: Options, earlier_device: str | None, pipe: Any) -> Output:
    wanted = earlier_device or options.device
    clock = partial(ClockOutput, options.sample_rate or DEFAULT_SAMPLE_RATE, options.block_size)
    if wanted in ClockOutput.DESCRIPTIONS:
        return clock(wanted)
    # Unless a client asks for less, PipeWire runs at 1,024 frames, which is 21 ms.
    os.environ.setdefault(
        "PIPEWIRE_LATENCY", f"{options.block_size}/{options.sample_rate or DEFAULT_SAMPLE_RATE}"
    )
    if wanted == "jack":
        return JackOutput()
    try:
        convert = wants_conversion(options.device or "")
        return PortAudioOutput(wanted, convert, options.sample_rate, options.block_size)
    except DeviceMissing as error:
        if wanted or options.wait_for_device:
            raise
        pipe.send(Notice(f"no sound: {error}. Serving anyway; open the page to hear it there"))
        return clock("web")


def _build_engine(options: Options, model: "Model", output: Output, pipe: Any) -> tuple["Engine", str]:
    from latentd.daemon.audio.workload import time_blocks
    from latentd.engine.engine import Engine
    from latentd.synthesis.ensemble import modal_or_spare

    model = modal_or_spare(model)  # A paper model is taken up with the first block.

    def build(gpu: Any = None) -> Engine:
        return Engine(model, output.sample_rate, options.voices, output.block_size, [gpu] if gpu else None)

    if options.backend != "auto":
        return build(backend.require_gpu()) if options.backend == "gpu" else build(), "as asked"
    if not (gpu := backend.find_gpu()):
        if backend.has_nvidia_card():
            pipe.send(Notice(backend.why_no_gpu()))
        return build(), "JAX finds no GPU"
    engine = build(gpu)
    load = time_blocks(engine, output.block_size, n_blocks=150).p99_load
    why = f"the GPU needs {load:.0%} of each block's deadline"
    return (engine if load <= _GPU_MAY_TAKE else build()), why


def _play(
    player: "Player",
    engine: "Engine",
    opening: Change,
    why_backend: str,
    output: Output,
    routes: Routes | None,
    shared: Shared,
    pipe: Any,
    inbox: Inbox,
) -> None:
    gc.freeze()
    gc.disable()  # The callback makes no cycles.
    sys.setswitchinterval(2e-4)  # The longest that the callback may have to wait for this thread.
    output.start(player.render, routes)
    if routes:  # The last audio process may have died with notes held on JACK's MIDI port.
        engine.notes_out.messages.append((0, ALL_NOTES_OFF[0], ALL_NOTES_OFF[1], 0))
    player.changes.append((opening, _prepare(engine, opening, inbox) if inbox.buffers else None))

    earlier_xruns = shared.counts[XRUNS]
    said: Playing | None = None
    pulse = _Pulse(shared, pipe)
    while not output.gone:
        pulse.check(may_wait=output.outlasts_stalls and not player.rendering)
        if player.failure:
            raise player.failure
        shared.counts[XRUNS] = earlier_xruns + output.xruns
        if player.thread_id:
            real_time = said.real_time if said else set_priority(player.thread_id)
            playing = Playing(
                output.description,
                output.reopen_as,
                output.sample_rate,
                output.block_size,
                engine.synth.platform,
                why_backend,
                real_time,
                output.routes(),
                output.block_size / output.sample_rate + MARGIN_S + output.latency_s,
            )
            if playing != said and not output.gone:
                pipe.send(said := playing)
        if engine.sequencer.recorded:
            pipe.send(Recorded(engine.sequencer.recorded.pop()))
        if (message := inbox.take(_POLL_S if said else 0.01)) is not None:
            if isinstance(message, Stop):
                _fade_out(player, output)
                return
            player.changes.append((message, _prepare(engine, message, inbox)))
    raise DeviceMissing(f"{output.description} has gone away")


def _prepare(engine: "Engine", change: Change, inbox: Inbox) -> "Prepared | None":
    return engine.prepare(change.model, inbox.buffers) if change.model else None


class _Pulse:
    """Beats while blocks are played, and while it is right to wait for them."""

    def __init__(self, shared: Shared, pipe: Any) -> None:
        self._counts, self._pipe = shared.counts, pipe
        self._blocks, self._moved_s, self._waiting = self._counts[BLOCKS], time.monotonic(), False

    def check(self, may_wait: bool) -> None:
        moved = self._counts[BLOCKS] != self._blocks
        self._counts[HEARTBEAT] += moved or may_wait
        if moved:
            self._blocks, self._moved_s = self._counts[BLOCKS], time.monotonic()
        waiting = may_wait and time.monotonic() - self._moved_s > _STALL_S
        if waiting != self._waiting and (waiting or moved):
            self._waiting = waiting
            self._pipe.send(
                Notice(f"the JACK server {'has stalled; waiting for it' if waiting else 'runs again'}")
            )


def _fade_out(player: "Player", output: Output) -> None:
    player.fading = True
    while not (player.faded_out or output.gone):
        time.sleep(0.01)
