"""Keys, pedals and bends: which voices are held, and at what pitch."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from latentd.engine.voices import Voices
from latentd.events import EVERY_CHANNEL

_ON_PAD = -1


class Key(NamedTuple):
    channel: int
    note: int
    finger: int = 0


def pad_key(finger: int) -> Key:
    """A finger's strike is held like a key that no keyboard has."""
    return Key(0, _ON_PAD, finger)


@dataclass
class _Channel:
    bend: float = 0.0
    pedal: bool = False
    sustained: dict[int, int] = field(default_factory=dict)  # Note to voice, for keys that are up.
    pitches: dict[int, float] = field(default_factory=dict)  # Voice to semitones before the channel's bend.
    own_bends: dict[int, float] = field(default_factory=dict)  # By finger


class Keyboard:
    def __init__(self, voices: Voices) -> None:
        self.down: dict[Key, int] = {}  # To voice
        self._voices = voices
        self._channels: defaultdict[int, _Channel] = defaultdict(_Channel)

    @property
    def has_key_down(self) -> bool:
        """One that has died away does not count, or a lost note-off would silence the pad for good."""
        return any(key.note != _ON_PAD and voice in self._voices for key, voice in self.down.items())

    def press(self, frame: int, key: Key, semitones: float, strike: Callable[[float], int]) -> None:
        """`strike` takes a pitch ratio, and returns the voice that it has started."""
        channel = self._channels[key.channel]
        self.lift(frame, key)
        if key.note != _ON_PAD:
            self._voices.release(frame, channel.sustained.pop(key.note, 0))  # One string cannot sound twice.
            semitones += channel.own_bends.get(key.finger, 0.0)
        voice = self.down[key] = strike(2 ** ((semitones + channel.bend) / 12))
        channel.pitches[voice] = semitones
        if len(channel.pitches) > 2 * self._voices.limit:
            channel.pitches = {each: pitch for each, pitch in channel.pitches.items() if each in self._voices}
            channel.sustained = {
                note: each for note, each in channel.sustained.items() if each in self._voices
            }

    def lift(self, frame: int, key: Key) -> None:
        if key not in self.down:
            return
        voice, on_pad = self.down.pop(key), key.note == _ON_PAD
        # The pad has no pedal of its own, so any pedal holds it.
        holders = self._channels.values() if on_pad else [self._channels[key.channel]]
        if holder := next((channel for channel in holders if channel.pedal), None):
            holder.sustained[-voice if on_pad or key.note in holder.sustained else key.note] = voice
        else:
            self._voices.release(frame, voice)

    def lift_keys(self, frame: int, channel: int) -> None:
        for key in list(self.down):
            if key.note != _ON_PAD and channel in (key.channel, EVERY_CHANNEL):
                self.lift(frame, key)

    def pedal(self, frame: int, number: int, down: bool) -> None:
        for channel in self._channels.values() if number == EVERY_CHANNEL else [self._channels[number]]:
            channel.pedal = down
            if not down:
                for voice in channel.sustained.values():
                    self._voices.release(frame, voice)
                channel.sustained.clear()

    def bend(self, frame: int, number: int, finger: int, semitones: float) -> None:
        """A finger's bend acts only while its key is down: after that, it belongs to the next note."""
        channel = self._channels[number]
        if finger:
            change, channel.own_bends[finger] = semitones - channel.own_bends.get(finger, 0.0), semitones
            voices = [voice for voice in self.voices_of(number, finger) if voice in channel.pitches]
            for voice in voices:
                channel.pitches[voice] += change
        else:
            channel.bend, voices = semitones, list(channel.pitches)
        for voice in voices:
            self._voices.bend(frame, voice, 2 ** ((channel.pitches[voice] + channel.bend) / 12))

    def voices_of(self, channel: int, finger: int) -> list[int]:
        return [
            voice
            for key, voice in self.down.items()
            if key.finger == finger and key.channel == channel and key.note != _ON_PAD
        ]

    def clear(self) -> None:
        self.down.clear()
        self._channels.clear()
