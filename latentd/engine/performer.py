"""What playing means: the three modes, and how the pad, its fingers and the keys work together."""

import math
from collections.abc import Sequence

from latentd.engine.finger import NEVER, Finger
from latentd.engine.keyboard import Key, Keyboard, pad_key
from latentd.engine.notes_out import NotesOut
from latentd.engine.voices import Voices
from latentd.events import QUIETLY, TAP, Event, Kind
from latentd.model.file import Model
from latentd.parameters import DEFAULT_VELOCITY, GLIDE, MAX_AXES, MIDDLE_C, MODE, PARAMETERS, SNAP, TRANSPOSE


class _NotePlace(Finger):
    """Where the notes of one MPE channel are: at a distance from the pad's own place."""

    def __init__(self, sample_rate: int) -> None:
        super().__init__(sample_rate)
        self.offsets = [0.0] * MAX_AXES


class Performer:
    def __init__(
        self, model: Model, voices: Voices, notes_out: NotesOut, sample_rate: int, on_pad: bool = True
    ) -> None:
        """One that is not `on_pad` plays keys beside it, and shares only its MIDI out."""
        self.settings = [parameter.default for parameter in PARAMETERS]
        self.model = model
        self.cursor = Finger(sample_rate)  # The pad's own place, which is the first finger's.
        self.strike_due = NEVER  # The frame of the next strike that is waiting.
        self.tapped = False  # Whether the last move was a new tap
        self.keeps_mode = False  # Through a change of model, even if it is the model's usual one
        self._on_pad, self._in_usual_mode = on_pad, True
        self._voices, self._notes_out, self._sample_rate = voices, notes_out, sample_rate
        self._keyboard = Keyboard(voices)
        self._fingers = {0: self.cursor}
        self._note_places: dict[tuple[int, int], _NotePlace] = {}  # By channel and finger
        self._locate(self.cursor, keep_region=False)
        voices.cursors.start_at(self.cursor.z)

    @property
    def mode(self) -> str:
        return MODE.choices[round(self.settings[MODE.index])]

    @property
    def max_voices(self) -> int:
        return self._voices.limit

    def handle(self, frame: int, event: Event) -> None:
        kind, values, number, channel, finger = event
        cursor, pad = self.cursor, self.model.pad
        match kind:
            case Kind.TOUCH if finger and self.mode != "morph":
                self._move_finger(frame, finger, values)
            case Kind.TURN if finger:
                self._move_notes(frame, channel, finger, values)
            case Kind.TOUCH | Kind.TURN:
                tap = kind == Kind.TOUCH and (cursor.touch(frame) or number == TAP)
                self.go_to(frame, values, tap, number == QUIETLY)
            case Kind.LATENT:
                cursor.go_to_latent(pad, values)
                self._moved(frame, cursor.touch(frame), number == QUIETLY)
            case Kind.REGION if number < len(pad.regions):
                self.go_to(frame, (*pad.centre_of(number), *values), tap=True)
            case Kind.STRIKE if values[0] > 0:
                self._strike(frame, 0, values[0])
            case Kind.STRIKE:
                for each in [finger] if finger else self._fingers:
                    self.lift(frame, each)
            case Kind.NOTE if values[0] > 0:
                self.play_key(frame, Key(channel, number, finger), values[0])
            case Kind.NOTE:
                self.lift_key(frame, Key(channel, number, finger))
            case Kind.BEND:
                self._keyboard.bend(frame, channel, finger, values[0])
            case Kind.PEDAL:
                self._keyboard.pedal(frame, channel, values[0] > 0)
            case Kind.KEYS_UP:
                self._keyboard.lift_keys(frame, channel)
            case Kind.SET:
                self._set(frame, number, values[0])
                if number == MODE.index:
                    self._in_usual_mode = self.mode == self.model.usual_mode
            case Kind.PANIC:
                self._voices.cut_all(frame)
                self._keyboard.clear()
                self._fingers = {0: cursor}
                cursor.strike_due, cursor.struck_region = NEVER, -1
        self._find_next_strike()

    def go_to(self, frame: int, position: Sequence[float], tap: bool, quietly: bool = False) -> None:
        self.cursor.move(position)
        self._locate(self.cursor, keep_region=not tap)
        self._moved(frame, tap, quietly)
        self._find_next_strike()

    def step_to(self, frame: int, position: Sequence[float]) -> None:
        """A tap that is never put off, however soon after the last it comes."""
        self.go_to(frame, position, tap=True)
        if self.cursor.strike_due != NEVER:
            self.cursor.strike_due = self.strike_due = frame

    def lift(self, frame: int, finger: int = 0) -> None:
        if finger in self._fingers:
            self._fingers[finger].lift()
            self._keyboard.lift(frame, pad_key(finger))
            self._find_next_strike()

    def play_key(self, frame: int, key: Key, velocity: float) -> None:
        place = self.cursor
        if self.mode == "strike":  # The keys take over. A move and a note that come together are one chord.
            place.strike_due = NEVER
            if place.last_strike == frame:
                self.cut_key(frame, pad_key(0))
            self._keyboard.lift(frame, pad_key(0))
            self._find_next_strike()
        if key.finger:
            place = self._note_place(key.channel, key.finger)
            self._follow_cursor(place, keep_region=False)
        self._press(frame, key, place, velocity, key.note - MIDDLE_C)

    def lift_key(self, frame: int, key: Key) -> None:
        self._keyboard.lift(frame, key)

    def cut_key(self, frame: int, key: Key) -> None:
        if (voice := self._keyboard.down.get(key, 0)) in self._voices:
            self._voices.cut(frame, voice)

    def strike_waiting(self) -> None:
        """Makes the strike that is due at `strike_due`."""
        frame = self.strike_due
        self._strike(frame, next(n for n, each in self._fingers.items() if each.strike_due == frame))
        self._find_next_strike()

    def change_model(self, frame: int, model: Model) -> None:
        """Notes ring on as they were struck until the next move. A drone crosses over at once."""
        self.model = model
        self._voices.cursors.change_model(frame, model.card.pitched)
        for finger in (*self._fingers.values(), *self._note_places.values()):
            finger.struck_region = -1
            self._locate(finger, keep_region=False)
        if self.mode == "drone":
            self._morph(frame)
        elif self._in_usual_mode and not self.keeps_mode:
            self._set(frame, MODE.index, MODE.read(model.usual_mode))
            self._find_next_strike()

    def _find_next_strike(self) -> None:
        fingers = self._fingers
        self.strike_due = (
            self.cursor.strike_due if len(fingers) == 1 else min(each.strike_due for each in fingers.values())
        )

    def _locate(self, finger: Finger, keep_region: bool) -> None:
        finger.locate(self.model, self.settings[SNAP.index], keep_region)

    def _moved(self, frame: int, tap: bool, quietly: bool) -> None:
        cursor, self.tapped = self.cursor, tap
        if self.mode == "strike" and not (quietly or self._keyboard.has_key_down):
            cursor.ask_for_strike(frame, tap)
            return
        if cursor.struck_region >= 0 or not quietly:  # Or else the first move would not sound.
            cursor.struck_region = cursor.region
        self._morph(frame)
        if self.mode == "drone" and not self._sounds(0):
            cursor.strike_due = frame

    def _morph(self, frame: int) -> None:
        self._voices.cursors.move(frame, self.cursor.z)
        if self._on_pad:
            self._notes_out.follow(frame, self._keys_at(self.cursor))
        for channel, finger in self._note_places:
            self._move_notes(frame, channel, finger, ())

    def _move_finger(self, frame: int, number: int, values: Sequence[float]) -> None:
        if number not in self._fingers:
            self._fingers[number] = Finger(self._sample_rate)
        finger = self._fingers[number]
        tap = finger.touch(frame)
        finger.position[2:] = self.cursor.position[2:]
        finger.move(values)
        self._locate(finger, keep_region=not tap)
        if self.mode == "strike":
            finger.ask_for_strike(frame, tap)
        elif self._sounds(number):
            self._morph_own(frame, self._keyboard.down[pad_key(number)], finger)
        else:
            finger.strike_due = frame

    def _move_notes(self, frame: int, channel: int, finger: int, offsets: Sequence[float]) -> None:
        place = self._note_place(channel, finger)
        for axis, offset in enumerate(offsets):
            if not math.isnan(offset):
                place.offsets[axis] = offset
        if voices := self._keyboard.voices_of(channel, finger):
            self._follow_cursor(place, keep_region=True)
            for voice in voices:
                self._morph_own(frame, voice, place)

    def _note_place(self, channel: int, finger: int) -> _NotePlace:
        if (channel, finger) not in self._note_places:
            self._note_places[channel, finger] = _NotePlace(self._sample_rate)
        return self._note_places[channel, finger]

    def _follow_cursor(self, place: _NotePlace, keep_region: bool) -> None:
        place.move([own + offset for own, offset in zip(self.cursor.position, place.offsets, strict=True)])
        self._locate(place, keep_region)
        place.struck_region = place.region

    def _morph_own(self, frame: int, voice: int, place: Finger) -> None:
        self._voices.move_own(frame, voice, place.z)
        self._notes_out.morph(frame, voice, self._keys_at(place))

    def _keys_at(self, place: Finger) -> tuple[int, ...]:
        model = self.model
        return (MIDDLE_C,) if model.card.pitched else model.pad.keys_at(place.region, place.position)

    def _sounds(self, finger: int) -> bool:
        return self._keyboard.down.get(pad_key(finger), 0) in self._voices

    def _strike(self, frame: int, finger: int, velocity: float = DEFAULT_VELOCITY) -> None:
        self._fingers[finger].struck(frame)
        self._press(frame, pad_key(finger), self._fingers[finger], velocity, 0)

    def _press(self, frame: int, key: Key, place: Finger, velocity: float, semitones: float) -> None:
        velocity, own = min(velocity, 1), place is not self.cursor
        semitones += self.settings[TRANSPOSE.index]
        pitched, drone = self.model.card.pitched, self.mode == "drone"
        pitch = self.model.pitch_coordinate(MIDDLE_C + semitones) if pitched else None

        def strike(ratio: float) -> int:
            gain = self.model.voice_gain * velocity**2
            if voice := self._voices.strike(frame, place.z, gain, ratio, drone, own, pitch):
                keys = self._keys_at(place)
                self._notes_out.start(frame, voice, keys, semitones, velocity, own or not self._on_pad)
            return voice

        self._keyboard.press(frame, key, semitones, strike)

    def _set(self, frame: int, index: int, value: float) -> None:
        parameter, old_mode, old_value = PARAMETERS[index], self.mode, self.settings[index]
        self.settings[index] = parameter.clamp(value)
        if parameter is GLIDE:
            self._voices.cursors.set_glide(frame, self.settings[index])
        elif parameter is SNAP and self.settings[index] != old_value:
            self._locate(self.cursor, keep_region=True)
            if self.mode != "strike" or self._keyboard.has_key_down:
                self._morph(frame)
        elif self.mode != old_mode:
            for finger in self._fingers.values():
                finger.strike_due = NEVER
            if "drone" in (self.mode, old_mode):
                self._voices.set_drone(frame, self.mode == "drone")
                for number in self._fingers:
                    self._keyboard.lift(frame, pad_key(number))
            if self.mode == "drone":
                self.cursor.strike_due = frame
