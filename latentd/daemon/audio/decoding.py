"""Plays a paper model live: its decoder runs in a niced worker, and the audio callback gets only buffers."""

import contextlib
import dataclasses
import multiprocessing
import os
import threading
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from latentd.daemon.wire.messages import Change, Notice, Stop
from latentd.daemon.wire.parcels import Parcel, send_array
from latentd.engine.backend import prepare_jax
from latentd.model.file import flatten, nest
from latentd.parameters import MAX_AXES
from latentd.processes import end_with_parent, start_quietly
from latentd.synthesis.buffers import Buffer, DecodedMeanwhile, make_buffer, make_stand_ins

_STAND_IN = ""  # As the name of a parcel. The others are the decoder's weights.
_BETWEEN_PARCELS_S = 0.003
_NICENESS = 10  # At 19, a busy desktop would leave it no time at all.
_POLL_S = 0.2
_RETRY_S = 5.0
_HAND_OVER_S = 1.0  # By then, no voice is still about to fetch from the last model.

_sending = threading.Lock()  # A Stop must not land inside a parcel.


def send(pipe: Any, message: Change | Stop) -> None:
    """In the control process. A paper model's arrays go ahead of its change."""
    with _sending:
        if isinstance(message, Change) and (model := message.model) and model.stand_ins:
            _send_all(pipe, [(_STAND_IN, each.data) for each in make_stand_ins(model)])
            _send_all(pipe, flatten(model.decoder).items())
            message = message._replace(model=dataclasses.replace(model, encoder={}, decoder={}, stand_ins={}))
        pipe.send(message)


def _send_all(pipe: Any, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    for name, array in arrays:
        send_array(pipe, name, array)
        time.sleep(_BETWEEN_PARCELS_S)


class Inbox:
    """The audio process's end of `send`, with the worker of the model that came last. For the main thread."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe
        self._arrays: list[tuple[str, np.ndarray]] = []
        self._worker: _Worker | None = None

    @property
    def buffers(self) -> DecodedMeanwhile | None:
        """None if that model is modal."""
        return self._worker.buffers if self._worker else None

    def opening(self) -> Change:
        while not isinstance(message := self.take(_POLL_S), Change):
            pass
        return message

    def take(self, timeout_s: float) -> Change | Stop | None:
        if self._worker and self._worker.revive():
            self._pipe.send(Notice("the paper model's decoder has stopped; starting it again"))
        if not self._pipe.poll(timeout_s):
            return None
        message = self._pipe.recv()
        if isinstance(message, Parcel):
            self._arrays.append((message.name, message.read(self._pipe)))
            return None
        if isinstance(message, Change) and message.model:
            if self._worker:
                self._worker.stop()
            self._worker, self._arrays = _Worker(self._arrays) if self._arrays else None, []
        return message


class _Worker:
    """A process, and the thread that talks to it."""

    def __init__(self, arrays: list[tuple[str, np.ndarray]]) -> None:
        self._wanted = True
        self.buffers = DecodedMeanwhile([Buffer(array) for name, array in arrays if name == _STAND_IN])
        self._decoder = [(name, array) for name, array in arrays if name != _STAND_IN]
        self._start()

    def revive(self) -> bool:
        """Says whether it had to. Until then, voices play the buffers that there are."""
        if self._thread.is_alive() or time.monotonic() < self._started_s + _RETRY_S:
            return False
        self._start()
        return True

    def stop(self) -> None:
        self._wanted = False
        self._process.kill()

    def _start(self) -> None:
        pipe, theirs = multiprocessing.Pipe()
        process = start_quietly("latentd-decoder", _decode_on_demand, theirs)
        theirs.close()
        _keep_back(process.pid)  # From here, so that it holds for its imports too.
        self._process = process
        self._thread = threading.Thread(target=self._serve, args=(process, pipe), daemon=True)
        self._thread.start()
        self._started_s = time.monotonic()

    def _serve(self, process: Any, pipe: Any) -> None:
        with contextlib.suppress(EOFError, OSError), pipe:
            _send_all(pipe, self._decoder)
            pipe.send(None)
            while process.is_alive():
                if (z := self.buffers.next_wish(_POLL_S)) is not None:
                    pipe.send(z.tolist())
                    self.buffers.add(Buffer(pipe.recv().read(pipe)))
        process.kill()
        process.join()
        if not self._wanted:
            time.sleep(_HAND_OVER_S)
            while self._decoder:
                self._decoder.pop()  # One by one, so that the callback gets its turn.
            self.buffers.forget()


def _keep_back(pid: int) -> None:
    """It stays off one core, since the callback waits for a thread that is put off with the GIL in hand."""
    with contextlib.suppress(OSError):
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, pid, _NICENESS)
        if hasattr(os, "sched_setaffinity") and (cores := sorted(os.sched_getaffinity(0))[1:]):
            os.sched_setaffinity(pid, cores)


def _decode_on_demand(pipe: Any) -> None:
    end_with_parent()
    with contextlib.suppress(EOFError, ConnectionError):
        decoder = nest({parcel.name: parcel.read(pipe) for parcel in iter(pipe.recv, None)})
        prepare_jax("cpu")
        from latentd.model.paper.codec import decode

        decode(decoder, np.zeros(MAX_AXES))  # Compiles, before anyone is waiting.
        while True:
            z = np.array(pipe.recv())
            send_array(pipe, "buffer", make_buffer(z, decode(decoder, z)).data)
