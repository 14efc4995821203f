"""The audio callback. It never waits, logs or touches a file."""

import threading
import time
from collections import deque

import numpy as np

from latentd.daemon import shared as counts
from latentd.daemon.event_stream import EventReceiver
from latentd.daemon.frame_clock import FrameClock
from latentd.daemon.shared import Shared
from latentd.engine.engine import Engine
from latentd.engine.overload import OverloadGuard
from latentd.mapping.midi import MidiMapping
from latentd.model.file import Model
from latentd.outputs.base import Midi
from latentd.synthesis.step import Constants

FADE_OUT_S = 0.12
_MAX_MIDI_PER_S = 36_000  # Over thirty DIN cables' worth. Past it, keys are let go and the rest is dropped.


class Player:
    def __init__(self, engine: Engine, receiver: EventReceiver, shared: Shared) -> None:
        self.thread_id = 0  # The driver's, known after the first block.
        self.failure: Exception | None = None
        self.next_models: deque[tuple[Model, list[Constants]]] = deque()
        self.rendering = False
        self.fading = False
        self.faded_frames = 0
        self._engine, self._receiver, self._shared = engine, receiver, shared
        self._clock = FrameClock(engine.sample_rate)
        self._guard = OverloadGuard(engine)
        self._midi = MidiMapping(engine.model.card.dims)
        self._last_frames = [0, 0]  # Of undated and of dated events
        self._changed = True

    @property
    def faded_out(self) -> bool:
        return self.faded_frames >= FADE_OUT_S * self._engine.sample_rate

    def render(self, n_frames: int, waited_s: float, midi: Midi) -> np.ndarray:
        self.rendering = True
        try:
            return self._render(n_frames, waited_s, midi)
        except Exception as error:  # Drivers swallow exceptions, so the main thread raises it instead.
            self.failure = error
            return np.zeros((n_frames, 2), np.float32)
        finally:
            self.rendering = False

    def _render(self, n_frames: int, waited_s: float, midi: Midi) -> np.ndarray:
        started_s = time.perf_counter()
        engine, shared = self._engine, self._shared
        self.thread_id = self.thread_id or threading.get_native_id()
        self._clock.observe(started_s - waited_s, engine.frame, n_frames)
        if self.next_models:
            engine.change_model(*self.next_models.popleft())
            self._midi.set_dims(engine.model.card.dims)
            self._changed = True
        for time_s, event, dated in self._receiver.take():
            # The clock's estimate may step back, and events must not swap places when it does.
            frame = self._last_frames[dated] = max(self._clock.frame_for(time_s), self._last_frames[dated])
            engine.schedule(frame, event)
        if midi:
            self._schedule_midi(midi, n_frames)
        self._changed |= engine.n_waiting > 0

        audio = engine.render(n_frames)
        if self.fading:
            done = (self.faded_frames + np.arange(n_frames)) / (FADE_OUT_S * engine.sample_rate)
            audio *= np.cos(np.pi / 2 * np.minimum(done, 1))[:, None] ** 2
            self.faded_frames += n_frames
        shared.write_audio(audio)
        self._publish()

        took_s, period_s = time.perf_counter() - started_s, n_frames / engine.sample_rate
        shared.block_s[shared.counts[counts.BLOCKS] % counts.TIMED_BLOCKS] = took_s
        shared.counts[counts.BLOCKS] += 1
        shared.counts[counts.LATE_BLOCKS] += waited_s + took_s > period_s
        shared.counts[counts.SHED_VOICES] += self._guard.observe(took_s / period_s)
        return audio

    def _schedule_midi(self, midi: Midi, n_frames: int) -> None:
        engine = self._engine
        most = max(128, _MAX_MIDI_PER_S * n_frames // engine.sample_rate)
        for offset, message in midi[:most]:
            for event in self._midi.translate(message):
                engine.schedule(engine.frame + offset, event)
        if len(midi) > most:
            for event in self._midi.let_go():
                engine.schedule(engine.frame + n_frames - 1, event)

    def _publish(self) -> None:
        shared, voices, performer = self._shared, self._engine.voices, self._engine.performer
        shared.counts[counts.VOICES] = len(voices)
        if self._changed:
            self._changed = False
            shared.position[:], shared.settings[:] = performer.position, performer.settings
            shared.counts[counts.REGION] = performer.region
            shared.counts[counts.DROPPED_NOTES] += voices.dropped
            voices.dropped = 0
