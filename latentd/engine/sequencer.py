"""Plays a path or the autopilot's chords as a finger would, with each step on its own frame."""

import math
from collections import deque

import numpy as np

from latentd.engine.autopilot import STEPS_PER_BEAT, Autopilot
from latentd.engine.finger import NEVER
from latentd.engine.gesture import Gesture
from latentd.engine.performer import Performer
from latentd.engine.pulse import Pulse
from latentd.events import BEATS_PER_BAR, MOVES, QUIETLY, Event, Kind
from latentd.parameters import AUTOPILOT, DIRECTION, GESTURE, TEMPO, TRANSPORT
from latentd.paths.path import Motion, PadPath, Step

_GLIDE_GRAIN_S = 0.01
_EPSILON_BEATS = 1e-9
_ONE_BEAT = PadPath.of("autopilot", [Step(1 / STEPS_PER_BEAT, Motion.STEP)] * STEPS_PER_BEAT)


class Sequencer:
    """Turns count the steps as they are played, lap after lap. Call `advance` at the frame `due`."""

    def __init__(self, performer: Performer, sample_rate: int) -> None:
        self.path: PadPath | None = None
        self.armed = False  # A DAW's start plays only a path that the player has asked for.
        self.due = NEVER
        self.step = -1  # Of the path, while it runs
        self.follows_midi = True
        self.autopilot: Autopilot | None = None
        self.asked_tempo = 0, float(TEMPO.default)  # How often the player has asked, and for what; for Link
        self.recorded: deque[PadPath] = deque(maxlen=1)  # For whoever keeps the state
        self._performer, self._settings = performer, performer.settings
        self._pulse = Pulse(sample_rate)
        self._glide_frames = round(_GLIDE_GRAIN_S * sample_rate)
        self._running = False
        self._direction = DIRECTION.choices[0]
        self._first_beat = 0.0
        self._turn = 0  # The next one
        self._glide: tuple[np.ndarray, np.ndarray, float, float] | None = None  # From, to, and their beats
        self._glide_due = NEVER
        self._gesture: Gesture | None = None
        self._autopilot: Autopilot | None = None  # While it is on, it takes the path's place.

    def set_path(self, frame: int, path: PadPath, armed: bool = True) -> None:
        """If one is running, the new one takes over on the next beat."""
        self.path, self.armed = path, armed
        self._switch_autopilot_off(frame)
        if self._running:
            self._run_from(self._next_beat(frame), 0)
        self._plan(frame)

    def sixteenth_at(self, frame: int) -> int | None:
        """The nearest one in the bar, if anything keeps time for the player."""
        if not (self._running or self._pulse.is_led):
            return None
        return round(STEPS_PER_BEAT * self._pulse.beat_at(frame)) % (STEPS_PER_BEAT * BEATS_PER_BAR)

    def handle(self, frame: int, event: Event) -> None:
        """Call after the performer has had the event."""
        kind, values, number, channel, finger = event
        pulse = self._pulse
        match kind:
            case Kind.SET:
                self._set(frame, number)
            case Kind.TICK | Kind.START | Kind.STOP if not self.follows_midi:
                return
            case Kind.TICK if pulse.is_leader(channel):
                pulse.tick(frame, channel, int(values[0]))
            case Kind.START:
                pulse.start(frame, channel, int(values[0]), values[1])
                if (self.armed or self._autopilot) and not self._gesture:
                    self._run_from(0.0, values[1])
            case Kind.STOP if pulse.is_leader(channel):
                self._stop(frame)
            case Kind.SYNC:
                jumped = not pulse.linked or abs(values[0] - pulse.beat_at(frame)) > 0.25
                pulse.sync(frame, *values)
                if self._running and jumped:  # It has joined peers who are on another beat.
                    self._run_from(pulse.begin(frame), 0)
            case Kind.PANIC if not (channel and pulse.is_led):  # Some DAWs send CC 120 whenever they loop.
                self._stop(frame)
                self._gesture = self._autopilot = None
            case _ if self._autopilot and _moves_on_pad(event) and not self._performer.model.card.pitched:
                if finger:  # The first finger replaces the last chord by itself.
                    self._stop(frame)
                self._switch_autopilot_off(frame)
                self._running = False
            case _ if self._gesture and not finger and (kind in MOVES or kind == Kind.STRIKE):
                self._record(frame, self._gesture, event)
            case _:
                return
        self._plan(frame)

    def advance(self, frame: int) -> None:
        if self._pulse.lost_at <= frame:
            self._pulse.lose_clock()
            if self._running:
                self._run_from(self._first_beat, max(self._pulse.beat_at(frame) - self._first_beat, 0))
        elif self._step_due() <= frame:
            self._take_step(frame)
        elif self._glide and self._glide_due <= frame:
            origin, goal, first_beat, last_beat = self._glide
            way = min(max((self._pulse.beat_at(frame) - first_beat) / (last_beat - first_beat), 0), 1)
            self._performer.go_to(frame, (origin + way * (goal - origin)).tolist(), tap=False, quietly=True)
            self._glide_due = frame + self._glide_frames
        self._plan(frame)

    def _set(self, frame: int, index: int) -> None:
        value = self._settings[index]
        if index == TEMPO.index:
            self.asked_tempo = self.asked_tempo[0] + 1, value
            self._pulse.set_tempo(frame, value)
        elif index == DIRECTION.index and DIRECTION.shown(value) != self._direction:
            self._direction = DIRECTION.choices[round(value)]
            if self._running:
                self._run_from(self._first_beat, max(self._pulse.beat_at(frame) - self._first_beat, 0))
        elif index == TRANSPORT.index and not value:
            self._stop(frame)
        elif index == TRANSPORT.index and not self._running:
            if self._gesture:
                self._loop(frame, self._gesture)
            if not self._running:
                self.armed |= not self._autopilot
                self._run_from(
                    self._first_whole_beat(frame) if self._autopilot else self._pulse.begin(frame), 0
                )
        elif index == AUTOPILOT.index and value and not self._autopilot:
            self._autopilot, self._gesture, self.step = self.autopilot, None, -1
            self._run_from(self._next_beat(frame) if self._running else self._first_whole_beat(frame), 0)
        elif index == AUTOPILOT.index and not value and self._autopilot:
            self._stop(frame)
            self._autopilot = None
        elif index == GESTURE.index and value and not self._gesture:
            self._stop(frame)
            self._gesture, self._autopilot = Gesture(self._performer.model.card.dims), None
        elif index == GESTURE.index and not value and self._gesture:
            self._loop(frame, self._gesture)

    def _switch_autopilot_off(self, frame: int) -> None:
        if self._autopilot:
            self._autopilot.lift(frame)
        self._autopilot = None

    def _next_beat(self, frame: int) -> float:
        return self._first_beat + math.ceil(self._pulse.beat_at(frame) - self._first_beat)

    def _first_whole_beat(self, frame: int) -> float:
        return math.ceil(self._pulse.begin(frame))

    @property
    def _played(self) -> PadPath | None:
        return _ONE_BEAT if self._autopilot else self.path

    def _record(self, frame: int, gesture: Gesture, event: Event) -> None:
        if event.kind == Kind.STRIKE:
            motion = Motion.STEP if event.values[0] else Motion.REST
        else:
            motion = Motion.STEP if self._performer.tapped else Motion.DRAG
        gesture.add(self._pulse.beats_played(frame), motion, self._performer.cursor.position)
        if gesture.full:
            self._loop(frame, gesture)

    def _loop(self, frame: int, gesture: Gesture) -> None:
        self._gesture, beat = None, self._pulse.beats_played(frame)
        if path := gesture.finish(beat, whole_beats=self._pulse.is_led):
            self.path, self.armed = path, True
            self.recorded.append(path)
            first_beat = gesture.first_beat + path.beats
            self._run_from(first_beat + self._pulse.skipped_beats, max(beat - first_beat, 0))

    def _run_from(self, first_beat: float, beats_in: float) -> None:
        """The first lap starts on `first_beat`, and the first step to play is the next from `beats_in`."""
        if not (path := self._played):
            return
        self._running, self._first_beat, self._glide = True, first_beat, None
        lap, into_lap = divmod(max(beats_in - _EPSILON_BEATS, 0), path.beats)
        if self._is_backwards(int(lap)):
            slot = len(path) + 1 - np.searchsorted(path.starts, path.beats - into_lap, "right")
        else:
            slot = np.searchsorted(path.starts, into_lap)
        self._turn = int(lap) * len(path) + int(slot)

    def _stop(self, frame: int) -> None:
        mode = self._performer.mode
        if self._running and (mode == "strike" or (self._autopilot and mode == "morph")):
            self._performer.lift(frame)
        if self._autopilot:
            self._autopilot.lift(frame)
        self._running, self._glide, self.step = False, None, -1

    def _take_step(self, frame: int) -> None:
        if self._autopilot:
            self._steer(frame, self._autopilot)
            return
        assert self.path
        (self.step, beat), (next_step, next_beat) = self._at_turn(self._turn), self._at_turn(self._turn + 1)
        self._turn, self._glide = self._turn + 1, None
        motion, place = self.path.motions[self.step], self._place_of(self.step)
        if motion == Motion.REST:
            self._performer.lift(frame)
        elif motion == Motion.DRAG:
            self._performer.go_to(frame, place.tolist(), tap=False)
        else:
            self._performer.step_to(frame, place.tolist())
        if motion == Motion.GLIDE and self.path.motions[next_step] != Motion.REST:
            origin = np.array(self._performer.cursor.position[: len(place)])
            self._glide = origin, self._place_of(next_step), beat, next_beat
            self._glide_due = frame + self._glide_frames

    def _steer(self, frame: int, autopilot: Autopilot) -> None:
        in_beat, self._turn = self._turn % STEPS_PER_BEAT, self._turn + 1
        beat_in_bar = round(self._pulse.beat_at(frame)) % BEATS_PER_BAR if self._pulse.is_led else None
        autopilot.step(frame, in_beat, beat_in_bar)

    def _place_of(self, step: int) -> np.ndarray:
        assert self.path
        pad, place = self._performer.model.pad, self.path.places[step].copy()
        if (region := pad.region_numbers.get(self.path.names[self.path.regions[step]])) is not None:
            place[:2] = pad.centre_of(region)
        return place

    def _at_turn(self, turn: int) -> tuple[int, float]:
        """The step, and the beat on which it starts."""
        path = self._played
        assert path
        lap, step = divmod(turn, len(path))
        if self._is_backwards(lap):
            step = len(path) - 1 - step
            into_lap = path.beats - path.starts[step + 1]
        else:
            into_lap = path.starts[step]
        return step, self._first_beat + lap * path.beats + float(into_lap)

    def _is_backwards(self, lap: int) -> bool:
        return self._direction == "backwards" or (self._direction == "to-and-fro" and lap % 2 == 1)

    def _step_due(self) -> int:
        return self._pulse.frame_of(self._at_turn(self._turn)[1]) if self._running else NEVER

    def _plan(self, frame: int) -> None:
        glide_due = self._glide_due if self._glide else NEVER
        self.due = max(min(self._step_due(), glide_due, self._pulse.lost_at), frame)
        self._settings[TEMPO.index] = round(TEMPO.clamp(self._pulse.tempo), 1 if self._pulse.is_led else 6)
        self._settings[TRANSPORT.index] = self._running
        self._settings[GESTURE.index] = self._gesture is not None
        self._settings[AUTOPILOT.index] = self._autopilot is not None


def _moves_on_pad(event: Event) -> bool:
    """The further axes leave the chord as it is, so their knobs do not count."""
    if event.kind in (Kind.TURN, Kind.LATENT):
        return event.number != QUIETLY and not event.finger and not all(map(math.isnan, event.values[:2]))
    return event.kind in MOVES
