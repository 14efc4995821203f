"""The one engine that the daemon, `render` and the tests all drive."""

import heapq
import itertools
from collections.abc import Sequence

import jax
import numpy as np

from latentd.engine.master import Master
from latentd.engine.notes_out import NotesOut
from latentd.engine.performer import Performer
from latentd.engine.sequencer import Sequencer
from latentd.engine.voices import MAX_SPANS, Voices, rows_for
from latentd.events import MOVES, Event, Kind
from latentd.model.file import Model
from latentd.parameters import DEFAULT_VOICES, GAIN
from latentd.synthesis.controls import SEGMENT_FRAMES
from latentd.synthesis.cpu import cpu_devices
from latentd.synthesis.step import Constants
from latentd.synthesis.synth import Synth

_BEFORE_STRIKES = MOVES | {Kind.SET, Kind.STRIKE}
_MAX_FRAMES = 1 << 14


class Engine:
    """Compiles when it is made, and never again. `block_size` only tunes it: any size renders."""

    def __init__(
        self,
        model: Model,
        sample_rate: int,
        n_voices: int = DEFAULT_VOICES,
        block_size: int = _MAX_FRAMES,
        devices: Sequence[jax.Device] = (),
    ) -> None:
        self.sample_rate = sample_rate
        self._n_voices = n_voices
        max_spans = min(-(-block_size // SEGMENT_FRAMES), MAX_SPANS)
        self.synth = Synth(model, sample_rate, rows_for(n_voices), max_spans, devices or cpu_devices(1))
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
        self._master = Master(self.sample_rate, _MAX_FRAMES, GAIN.default)
        self._queue: list[tuple[int, int, Event]] = []
        self._order = itertools.count()
        self._first_frame = frame

    def schedule(self, frame: int, event: Event) -> None:
        """Events of one frame keep their order. One whose frame has passed happens next."""
        heapq.heappush(self._queue, (max(frame, self.frame), next(self._order), event))

    def prepare(self, model: Model) -> list[Constants]:
        """The slow part of a change of model, for another thread."""
        _ = model.pad.region_keys, model.pad.region_numbers
        return self.synth.upload(model)

    def change_model(self, model: Model, constants: list[Constants]) -> None:
        """Call between blocks, with `constants` from `prepare(model)`."""
        self.model, self.synth.constants = model, constants
        self.voices.open_span(self.frame, 0)
        self.performer.change_model(self.frame, model)

    def limit_voices(self, limit: int) -> None:
        """Call between blocks. The quietest voices over the limit fade out."""
        self.voices.limit = limit
        self.voices.cut_quietest(self.frame, len(self.voices) - limit)

    def render(self, n_frames: int) -> np.ndarray:
        """The next [n_frames, 2] of float32 audio."""
        if n_frames > _MAX_FRAMES:
            starts = range(0, n_frames, _MAX_FRAMES)
            return np.concatenate([self.render(min(_MAX_FRAMES, n_frames - start)) for start in starts])
        return self._master.process(*self.render_dry(n_frames))

    def render_dry(self, n_frames: int) -> tuple[np.ndarray, list[tuple[int, float]]]:
        """The voices before the master stage, and the changes of gain that it is to make."""
        first, last = self.frame, self.frame + n_frames
        gain_changes = []
        for start in range(first, last, SEGMENT_FRAMES):
            end = min(start + SEGMENT_FRAMES, last)
            self.voices.open_span(start, end - start)
            while (frame := min(self._queue[0][0] if self._queue else end, self.sequencer.due)) < end:
                if not self._queue or frame < self._queue[0][0]:
                    self._strike_before(frame)
                    self.sequencer.advance(frame)
                    continue
                event = heapq.heappop(self._queue)[2]
                # Moves and a strike on one frame are one gesture, so a strike waits for the last of them.
                self._strike_before(frame if event.kind in _BEFORE_STRIKES else frame + 1)
                self.performer.handle(frame, event)
                self.sequencer.handle(frame, event)
                if event.kind == Kind.SET and event.number == GAIN.index:
                    gain = self.performer.settings[GAIN.index]
                    gain_changes.append((frame - first, gain))
                    if frame == self._first_frame:  # Nothing has sounded, so there is nothing to ramp from.
                        self._master.jump_to(gain)
            self._strike_before(end)
            self.voices.close_span()
        self.frame = last
        return self.voices.collect(), gain_changes

    def _strike_before(self, frame: int) -> None:
        while self.performer.strike_due < frame:
            self.performer.strike_waiting()
