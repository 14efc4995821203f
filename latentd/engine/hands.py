"""Which of the keys that are down is the melody, and which accompany it."""

from typing import NamedTuple

from latentd.engine.keyboard import Key

TOGETHER_S = 0.03  # Keys that go down within this time are one chord, whose top note is the melody.
_LEGATO_S = 0.15  # The longest that two notes of a leaping melody overlap
_TWO_HANDED_S = 3.0  # After both hands have struck together, the left is known in the melody's rests too.
_FORGOTTEN_S = 20.0  # A key that is down for longer has died away, or its note-off was lost.
_HAND_SEMITONES = 12  # A key further under the melody belongs to the left hand.


class Press(NamedTuple):
    key: Key
    velocity: float
    time_s: float


class Hands:
    def __init__(self) -> None:
        self.melody: Press | None = None
        self._down: dict[Key, Press] = {}
        self._led: set[Key] = set()  # Earlier notes of the melody, which legato playing still holds
        self._melody_note = 0  # The latest, even after its key is up
        self._two_handed_until_s = 0.0

    def held(self) -> list[Key]:
        return list(self._down)

    def press(self, press: Press) -> bool:
        """Says whether it is a new melody note, or was struck with one."""
        melody, note = self.melody, press.key.note
        self._down = {
            key: each for key, each in self._down.items() if each.time_s > press.time_s - _FORGOTTEN_S
        }
        chord = self._struck_with(press)
        self._down[press.key] = press
        self._led.discard(press.key)
        if any(abs(each.key.note - note) > _HAND_SEMITONES for each in chord):
            self._two_handed_until_s = press.time_s + _TWO_HANDED_S
        if melody in chord and note < self._melody_note:
            return True
        if note < self._melody_note - _HAND_SEMITONES and (melody or press.time_s < self._two_handed_until_s):
            return False
        if melody and melody not in chord:
            self._led.add(melody.key)
        self.melody, self._melody_note = press, note
        return True

    def release(self, key: Key, time_s: float) -> bool:
        """Says whether it was the melody, which then passes to the top key that the same hand holds."""
        self._down.pop(key, None)
        self._led.discard(key)
        if not self.melody or key != self.melody.key:
            return False
        one_handed = time_s >= self._two_handed_until_s
        heirs = [
            each
            for each in self._down.values()
            if each.key.note >= key.note - _HAND_SEMITONES
            or (one_handed and time_s - each.time_s < _LEGATO_S)
        ]
        self.melody = max(heirs, key=lambda each: each.key.note, default=None)
        self._melody_note = self.melody.key.note if self.melody else key.note
        return True

    def beside(self) -> list[int]:
        """The other notes that the harmony must suit. A chord struck with the melody replaces any before."""
        assert self.melody
        others = [each for each in self._down.values() if each is not self.melody]
        chord = self._struck_with(self.melody) or [each for each in others if each.key not in self._led]
        left_hand = [each for each in others if each.key.note < self._melody_note - _HAND_SEMITONES]
        return [each.key.note for each in (*chord, *left_hand)]

    def _struck_with(self, press: Press) -> list[Press]:
        near = (each for each in self._down.values() if abs(each.time_s - press.time_s) < TOGETHER_S)
        return [each for each in near if each.key != press.key]
