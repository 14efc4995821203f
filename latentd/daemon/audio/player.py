"""The audio callback. It never waits, logs or touches a file."""

import socket
import threading
import time
from collections import deque

import numpy as np

from latentd.daemon.audio.frame_clock import FrameClock
from latentd.daemon.audio.thinker import Thinker
from latentd.daemon.audio.workload import rehearse
from latentd.daemon.options import Options
from latentd.daemon.wire import shared as counts
from latentd.daemon.wire.event_stream import EventReceiver
from latentd.daemon.wire.messages import Change
from latentd.daemon.wire.midi_return import ReturnSender
from latentd.daemon.wire.shared import Shared
from latentd.engine.engine import Engine
from latentd.engine.overload import OverloadGuard
from latentd.events import Event
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping
from latentd.outputs.base import Midi
from latentd.synthesis.ensemble import Prepared

FADE_OUT_S = 0.12
_SHORT_BLOCK_S = 0.004  # A longer one has time to choose a chord, and the gap after it would come too late.
_MAX_MIDI_PER_S = 36_000  # Over thirty DIN cables' worth. Past it, keys are let go and the rest is dropped.


class Player:
    """It is silent until its first change, so that nothing is played before the output is connected."""

    def __init__(self, engine: Engine, stream: socket.socket, shared: Shared, options: Options) -> None:
        self.thread_id = 0  # The driver's, known after the first block that it has played.
        self.failure: Exception | None = None
        self.changes: deque[tuple[Change, Prepared | None]] = deque()
        self.rendering = False
        self.fading = False
        self.faded_frames = 0
        self._engine, self._shared = engine, shared
        rehearse(engine)
        self._receiver, self._return = EventReceiver(stream), ReturnSender(stream)
        self._clock = FrameClock(engine.sample_rate)
        self._harmoniser, self._thinker = engine.prepare_chorales(seed=time.time_ns()).harmoniser, Thinker()
        self._guard = OverloadGuard(engine)
        performer = engine.performer
        self._stage = Stage(engine.model.pad, performer.cursor.position, performer.settings)
        self._midi = MidiMapping(self._stage, {}, mpe=options.mpe)
        performer.keeps_mode = "mode" in options.settings
        engine.sequencer.follows_midi = options.clock == "midi"
        self._last_frames = [0, 0]  # Of undated and of dated events

    @property
    def faded_out(self) -> bool:
        return self.faded_frames >= FADE_OUT_S * self._engine.sample_rate

    def render(self, n_frames: int, waited_s: float, midi: Midi) -> tuple[np.ndarray, Midi]:
        self.rendering = True
        try:
            if self.thread_id or self.changes:
                return self._render(n_frames, waited_s, midi)
        except Exception as error:  # Drivers swallow exceptions, so the main thread raises it instead.
            self.failure = error
        finally:
            self.rendering = False
        return np.zeros((n_frames, 2), np.float32), ()

    def _render(self, n_frames: int, waited_s: float, midi: Midi) -> tuple[np.ndarray, Midi]:
        started_s = time.perf_counter()
        engine, shared, first_frame = self._engine, self._shared, self._engine.frame
        self._clock.observe(started_s - waited_s, first_frame, n_frames)
        if has_news := bool(self.changes):
            self._make(*self.changes.popleft())
        for time_s, event, dated in self._receiver.take():
            # The clock's estimate may step back, and events must not swap places when it does.
            frame = self._last_frames[dated] = max(self._clock.frame_for(time_s), self._last_frames[dated])
            engine.schedule(frame, event)
        if midi:
            self._schedule_midi(midi, n_frames)

        jobs = self._harmoniser.jobs = [] if n_frames <= _SHORT_BLOCK_S * engine.sample_rate else None
        has_news = has_news or not engine.is_idle_for(n_frames)
        audio = engine.render(n_frames)
        if self.fading:
            done = (self.faded_frames + np.arange(n_frames)) / (FADE_OUT_S * engine.sample_rate)
            audio *= np.cos(np.pi / 2 * np.minimum(done, 1))[:, None] ** 2
            self.faded_frames += n_frames
            engine.notes_out.end_all(engine.frame - 1)
        shared.write_audio(audio)
        notes = engine.notes_out.take(first_frame)
        self._return.send(midi, notes)
        if has_news:
            self._publish()
        self.thread_id = self.thread_id or threading.get_native_id()

        took_s, period_s = time.perf_counter() - started_s, n_frames / engine.sample_rate
        shared.block_s[shared.counts[counts.BLOCKS] % counts.TIMED_BLOCKS] = took_s
        shared.counts[counts.BLOCKS] += 1
        shared.counts[counts.LATE_BLOCKS] += waited_s + took_s > period_s
        shared.counts[counts.SHED_VOICES] += self._guard.observe(took_s / period_s)
        if self._thinker.failure:
            raise self._thinker.failure
        for job in jobs or ():
            self._thinker.start(job)
        return audio, notes

    def _make(self, change: Change, prepared: Prepared | None) -> None:
        engine = self._engine
        if change.model and prepared:
            engine.change_model(change.model, prepared)
            self._stage.pad = change.model.pad
        if change.path:
            engine.sequencer.set_path(engine.frame, change.path, bool(change.armed))
        if change.table is not None:
            self._midi.use(change.table)
        for event in change.events:
            engine.schedule(engine.frame, event)

    def _schedule_midi(self, midi: Midi, n_frames: int) -> None:
        engine = self._engine
        most = max(128, _MAX_MIDI_PER_S * n_frames // engine.sample_rate)
        for offset, message in midi[:most]:
            for action in self._midi.translate(message):
                if isinstance(action, Event):  # The control process gets the message too, and does the rest.
                    engine.schedule(engine.frame + offset, action)
        if len(midi) > most:
            for event in self._midi.let_go():
                engine.schedule(engine.frame + n_frames - 1, event)

    def _publish(self) -> None:
        shared, engine = self._shared, self._engine
        cursor = engine.performer.cursor
        shared.position[:], shared.settings[:] = cursor.position, engine.performer.settings
        shared.asked_tempo[:] = engine.sequencer.asked_tempo
        if cursor.is_raw:
            shared.z[:] = cursor.z
        shared.counts[counts.IS_RAW], shared.counts[counts.REGION] = cursor.is_raw, cursor.region
        shared.counts[counts.STEP], shared.counts[counts.ARMED] = (
            engine.sequencer.step,
            engine.sequencer.armed,
        )
        shared.counts[counts.VOICES] = engine.n_voices_sounding
        for voices in engine.sections:
            shared.counts[counts.DROPPED_NOTES] += voices.dropped
            voices.dropped = 0
