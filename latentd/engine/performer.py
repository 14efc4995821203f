"""What playing means: the three modes, the keys, the pedal and the place on the pad."""

import math
from dataclasses import dataclass, field

import numpy as np

from latentd.engine.voices import Voices
from latentd.events import EVERY_CHANNEL, Event, Kind
from latentd.model.file import Model
from latentd.model.pad import CENTRE
from latentd.parameters import DEFAULT_VELOCITY, GLIDE, MAX_AXES, MIDDLE_C, MODE, PARAMETERS, SNAP, TRANSPOSE

STRIKE_GAP_S = 0.06  # Faster than this, a sweep is a smear and not a strum.
TAP_PAUSE_S = 0.35  # A pad that was still for this long has been let go and touched again.
_PAD = (0, -1)  # The pad's own strike is held like a key that no keyboard has.

Key = tuple[int, int]  # Channel and note


@dataclass
class _Channel:
    bend: float = 0.0
    pedal: bool = False
    sustained: dict[int, int] = field(default_factory=dict)  # Note to voice, for keys that are up.
    pitches: dict[int, float] = field(default_factory=dict)  # Voice to semitones before the bend.


class Performer:
    def __init__(self, model: Model, voices: Voices, sample_rate: int) -> None:
        self.settings = [parameter.default for parameter in PARAMETERS]
        self.position = [CENTRE] * MAX_AXES
        self.region = -1
        self.strike_due: int | None = None  # The frame of a pad strike that is waiting.
        self._model, self._voices, self._sample_rate = model, voices, sample_rate
        self._z = np.zeros(MAX_AXES, np.float32)
        self._down: dict[Key, int] = {}
        self._channels: dict[int, _Channel] = {}
        self._last_strike = self._last_touch = -sample_rate  # Long enough ago not to count.
        self._struck_region = -1
        self._locate(keep_region=False)
        voices.cursors.start_at(self._z)

    @property
    def mode(self) -> str:
        return MODE.choices[round(self.settings[MODE.index])]

    def handle(self, frame: int, event: Event) -> None:
        kind, values, number, channel = event
        match kind:
            case Kind.TOUCH | Kind.TURN:
                tap = kind == Kind.TOUCH and self._is_tap(frame)
                for axis, value in enumerate(values[: self._model.card.dims]):
                    if not math.isnan(value):
                        self.position[axis] = min(max(value, 0.0), 1.0)
                self._locate(keep_region=not tap)
                self._moved(frame, tap)
            case Kind.LATENT:
                self._go_to_latent(values)
                self._moved(frame, self._is_tap(frame))
            case Kind.REGION if number < len(self._model.pad.regions):
                self.position[:2] = self._model.pad.centre_of(number)
                self._locate(keep_region=False)
                self._moved(frame, tap=True)
            case Kind.STRIKE if values[0] > 0:
                self.strike_pad(frame, values[0])
            case Kind.STRIKE:
                self.strike_due = None
                self._key_up(frame, _PAD)
            case Kind.NOTE if values[0] > 0:
                if self.mode == "strike":  # The keys take over from the pad.
                    self._hand_over(frame)
                self._key_down(frame, (channel, number), values[0], number - MIDDLE_C)
            case Kind.NOTE:
                self._key_up(frame, (channel, number))
            case Kind.BEND:
                self._bend(frame, channel, values[0])
            case Kind.PEDAL:
                for each in list(self._channels) if channel == EVERY_CHANNEL else [channel]:
                    self._pedal(frame, each, values[0] > 0)
            case Kind.KEYS_UP:
                for key in [key for key in self._down if key != _PAD and channel in (key[0], EVERY_CHANNEL)]:
                    self._key_up(frame, key)
            case Kind.SET:
                self._set(frame, number, values[0])
            case Kind.PANIC:
                self._voices.cut_all(frame)
                self._down.clear()
                self._channels.clear()
                self.strike_due, self._struck_region = None, -1

    def strike_pad(self, frame: int, velocity: float = DEFAULT_VELOCITY) -> None:
        self.strike_due, self._last_strike, self._struck_region = None, frame, self.region
        self._key_down(frame, _PAD, velocity, 0)

    def change_model(self, frame: int, model: Model) -> None:
        """Notes ring on as they were struck until the next move. A drone crosses over at once."""
        self._model, self._struck_region = model, -1
        self._voices.cursors.change_model(frame)
        self._locate(keep_region=False)
        if self.mode == "drone":
            self._morph(frame)

    def _is_tap(self, frame: int) -> bool:
        paused = frame - self._last_touch >= TAP_PAUSE_S * self._sample_rate
        self._last_touch = frame
        return paused

    def _locate(self, keep_region: bool) -> None:
        pad = self._model.pad
        stay_in = self.region if keep_region and self._struck_region >= 0 else -1
        self._z[pad.dims :] = 0
        self._z[: pad.dims], self.region = pad.locate(
            self.position[: pad.dims], self.settings[SNAP.index], stay_in
        )

    def _go_to_latent(self, values: tuple[float, ...]) -> None:
        pad = self._model.pad
        given = values[: pad.dims]
        self._z[: len(given)] = np.clip(given, *pad.latent_bounds[:, : len(given)])
        position, self.region = pad.place(self._z[: pad.dims])
        self.position[: pad.dims] = position.tolist()

    def _moved(self, frame: int, tap: bool) -> None:
        if self.mode == "strike" and self._down.keys() <= {_PAD}:
            if self.strike_due is None and (tap or self.region != self._struck_region):
                self.strike_due = max(frame, self._last_strike + round(STRIKE_GAP_S * self._sample_rate))
            return
        self._struck_region = self.region
        self._morph(frame)
        if self.mode == "drone" and self._down.get(_PAD, 0) not in self._voices:
            self.strike_due = frame

    def _morph(self, frame: int) -> None:
        self._voices.cursors.move(frame, self._z)

    def _hand_over(self, frame: int) -> None:
        """A move and a note that come together are one chord, not two."""
        self.strike_due = None
        if self._last_strike == frame and self._down.get(_PAD, 0) in self._voices:
            self._voices.cut(frame, self._down[_PAD])
        self._key_up(frame, _PAD)

    def _key_down(self, frame: int, key: Key, velocity: float, semitones: float) -> None:
        channel = self._channel(key[0])
        self._key_up(frame, key)
        if key != _PAD:  # One string cannot sound twice.
            self._voices.release(frame, channel.sustained.pop(key[1], 0))
        semitones += self.settings[TRANSPOSE.index]
        gain = self._model.card.output_gain * min(velocity, 1) ** 2
        ratio = 2 ** ((semitones + channel.bend) / 12)
        voice = self._voices.strike(frame, self._z, gain, ratio, self.mode == "drone")
        self._down[key] = voice
        channel.pitches[voice] = semitones
        if len(channel.pitches) > 2 * self._voices.limit:
            channel.pitches = {each: pitch for each, pitch in channel.pitches.items() if each in self._voices}
            channel.sustained = {
                note: each for note, each in channel.sustained.items() if each in self._voices
            }

    def _key_up(self, frame: int, key: Key) -> None:
        if key not in self._down:
            return
        voice = self._down.pop(key)
        # The pad has no pedal of its own, so any pedal holds it.
        holders = self._channels.values() if key == _PAD else [self._channel(key[0])]
        if holder := next((channel for channel in holders if channel.pedal), None):
            holder.sustained[-voice if key == _PAD else key[1]] = voice
        else:
            self._voices.release(frame, voice)

    def _pedal(self, frame: int, number: int, down: bool) -> None:
        channel = self._channel(number)
        channel.pedal = down
        if not down:
            for voice in channel.sustained.values():
                self._voices.release(frame, voice)
            channel.sustained.clear()

    def _bend(self, frame: int, number: int, semitones: float) -> None:
        channel = self._channel(number)
        channel.bend = semitones
        for voice, pitch in channel.pitches.items():
            self._voices.bend(frame, voice, 2 ** ((pitch + semitones) / 12))

    def _set(self, frame: int, index: int, value: float) -> None:
        parameter, old_mode = PARAMETERS[index], self.mode
        self.settings[index] = parameter.clamp(value)
        if parameter is GLIDE:
            self._voices.cursors.set_glide(frame, self.settings[index])
        elif parameter is SNAP:
            self._locate(keep_region=True)
            if self.mode != "strike" or not self._down.keys() <= {_PAD}:
                self._morph(frame)
        elif self.mode != old_mode:
            self.strike_due = None
            if "drone" in (self.mode, old_mode):
                self._voices.set_drone(frame, self.mode == "drone")
                self._key_up(frame, _PAD)
            if self.mode == "drone":
                self.strike_due = frame

    def _channel(self, number: int) -> _Channel:
        if number not in self._channels:
            self._channels[number] = _Channel()
        return self._channels[number]
