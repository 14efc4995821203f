"""The one engine that the daemon, `render` and the tests all drive."""

import heapq
import itertools
from collections.abc import Sequence

import jax
import numpy as np

from latentd.engine.autopilot import chord_table
from latentd.engine.chorales import Chorales
from latentd.engine.finger import NEVER
from latentd.engine.master import Master
from latentd.engine.notes_out import NotesOut
from latentd.engine.performer import Performer
from latentd.engine.sequencer import Sequencer
from latentd.engine.voices import MAX_SPANS, Voices, rows_for
from latentd.events import MOVES, Event, Kind
from latentd.model.file import Model
from latentd.parameters import AUTOPILOT, DEFAULT_VOICES, GAIN, HARMONIZE
from latentd.synthesis.buffers import Buffers
from latentd.synthesis.controls import SEGMENT_FRAMES
from latentd.synthesis.cpu import cpu_devices
from latentd.synthesis.ensemble import Ensemble, Prepared

_BEFORE_STRIKES = MOVES | {Kind.SET, Kind.STRIKE}
_OF_CHORALES = (HARMONIZE.index, AUTOPILOT.index)
_MAX_FRAMES = 1 << 14


class Engine:
    """Compiles when it is made, and never again. `block_size` only tunes it: any size renders."""

    def __init__(
        self,
        model: Model,
        sample_rate: int,
        n_voices: int = DEFAULT_VOICES,
        block_size: int = _MAX_FRAMES,
        devices: Sequence[jax.Device] | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self._n_voices = n_voices
        max_spans = min(-(-block_size // SEGMENT_FRAMES), MAX_SPANS)
        devices = cpu_devices(1) if devices is None else devices
        self.synth = Ensemble(model, sample_rate, rows_for(n_voices), max_spans, devices)
        self.model = model
        self.reset()

    def reset(self, frame: int = 0) -> None:
        """Back to silence and the default settings."""
        self.frame = frame
        self.synth.spans[0] = np.zeros((), self.synth.spans.dtype)
        self.synth.spans[0]["n_frames"] = 1
        self.synth.start(1)()  # A span with every row empty makes the synth forget its voices.
        self.notes_out = NotesOut()
        self.voices = Voices(self.synth, self.sample_rate, self._n_voices, frame, self.notes_out.end)
        self.performer = Performer(self.model, self.voices, self.notes_out, self.sample_rate)
        self.sequencer = Sequencer(self.performer, self.sample_rate)
        self._chorales: Chorales | None = None
        self.sections = [self.voices]  # And the harmoniser's voices, once there are any
        self._master = Master(self.sample_rate, _MAX_FRAMES, GAIN.default)
        self._queue: list[tuple[int, int, Event]] = []
        self._order = itertools.count()
        self._first_frame = frame

    @property
    def n_voices_sounding(self) -> int:
        return sum(map(len, self.sections))

    @property
    def silent(self) -> bool:
        return all(voices.silent for voices in self.sections)

    def is_idle_for(self, n_frames: int) -> bool:
        """Whether nothing will sound or change."""
        due = min(self.sequencer.due, self.performer.strike_due)
        due = min(due, self._chorales.harmoniser.due) if self._chorales else due
        return not self._queue and due >= self.frame + n_frames and self.silent and self._master.is_steady

    def prepare_chorales(self, seed: int = 0) -> Chorales:
        """It reads files, so call it before playing live. Offline, it happens on first use."""
        parts = self.synth.modal, self.performer, self.sequencer, self.notes_out
        self._chorales = self._chorales or Chorales(*parts, self.sample_rate, self._n_voices, seed)
        self.sections = [self.voices, self._chorales.voices]
        chord_table(self.model.pad)
        return self._chorales

    def schedule(self, frame: int, event: Event) -> None:
        """Events of one frame keep their order. One whose frame has passed happens next."""
        if event.kind == Kind.SET and event.number in _OF_CHORALES and event.values[0]:
            self.prepare_chorales()
        heapq.heappush(self._queue, (max(frame, self.frame), next(self._order), event))

    def prepare(self, model: Model, buffers: Buffers | None = None) -> Prepared:
        """The slow part of a change of model, for another thread. Live, a paper model needs `buffers`."""
        _ = model.pad.region_numbers, chord_table(model.pad)
        return buffers or self.synth.upload(model)

    def change_model(self, model: Model, prepared: Prepared) -> None:
        """Call between blocks, with the result of `prepare`."""
        self.model = model
        self.synth.take_up(prepared)
        self.voices.open_span(self.frame, 0)
        self.performer.change_model(self.frame, model)

    def limit_voices(self, limit: int) -> None:
        """Call between blocks. The quietest voices over the limit fade out."""
        for voices in self.sections:
            voices.limit = limit
            voices.cut_quietest(self.frame, len(voices) - limit)

    def render(self, n_frames: int) -> np.ndarray:
        """The next [n_frames, 2] of float32 audio."""
        if n_frames > _MAX_FRAMES:
            starts = range(0, n_frames, _MAX_FRAMES)
            return np.concatenate([self.render(min(_MAX_FRAMES, n_frames - start)) for start in starts])
        if self.is_idle_for(n_frames):
            self.frame += n_frames
            return np.zeros((n_frames, 2), np.float32)
        return self._master.process(*self.render_dry(n_frames))

    def render_dry(self, n_frames: int) -> tuple[np.ndarray, list[tuple[int, float]]]:
        """The voices before the master stage, and the changes of gain that it is to make."""
        first, last = self.frame, self.frame + n_frames
        sections, chorales = self.sections, self._chorales
        if sections[-1].silent and not self._queue:
            sections = sections[:1]
        if self.performer.settings[AUTOPILOT.index] and chorales and self.sequencer.due >= last:
            chorales.composer.idle()  # In a block with no step, which then has that much less to do
        gain_changes: list[tuple[int, float]] = []
        for start in range(first, last, SEGMENT_FRAMES):
            end = min(start + SEGMENT_FRAMES, last)
            for voices in sections:
                voices.open_span(start, end - start)
            gain_changes += [(frame - first, gain) for frame, gain in self._play_until(end)]
            for voices in sections:
                voices.close_span()
        self.frame, audio = last, self.voices.collect()
        for voices in sections[1:]:
            audio += voices.collect()
        return audio, gain_changes

    def _play_until(self, end: int) -> list[tuple[int, float]]:
        """Events come first on their frame, and then what the instrument does by itself."""
        queue, sequencer, gain_changes = self._queue, self.sequencer, list[tuple[int, float]]()
        harmoniser = self._chorales.harmoniser if self._chorales else None
        while True:
            own_due = min(sequencer.due, harmoniser.due if harmoniser else NEVER)
            if (frame := min(queue[0][0] if queue else end, own_due)) >= end:
                self._strike_before(end)
                return gain_changes
            if not queue or frame < queue[0][0]:
                self._strike_before(frame)
                (harmoniser if harmoniser and harmoniser.due == frame else sequencer).advance(frame)
                continue
            event = heapq.heappop(queue)[2]
            # Moves and a strike on one frame are one gesture, so a strike waits for the last of them.
            self._strike_before(frame if event.kind in _BEFORE_STRIKES else frame + 1)
            if not (harmoniser and harmoniser.handle(frame, event)):
                self.performer.handle(frame, event)
            sequencer.handle(frame, event)
            if event.kind == Kind.SET and event.number == GAIN.index:
                gain_changes.append((frame, gain := self.performer.settings[GAIN.index]))
                if frame == self._first_frame:  # Nothing has sounded, so there is nothing to ramp from.
                    self._master.jump_to(gain)

    def _strike_before(self, frame: int) -> None:
        while self.performer.strike_due < frame:
            self.performer.strike_waiting()
