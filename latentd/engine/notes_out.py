"""The notes of the chords that sound, as MIDI for another synth."""

from collections import deque
from dataclasses import dataclass

NOTE_OFF, NOTE_ON = 0x80, 0x90
_MAX_UNSENT = 4096  # Offline, nobody takes them.


@dataclass(slots=True)
class _Held:
    chord: tuple[int, ...]
    semitones: int
    velocity: int
    own: bool

    @property
    def keys(self) -> list[int]:
        return [key + self.semitones for key in self.chord if 0 <= key + self.semitones <= 127]


class NotesOut:
    """Chords share notes, so a note ends only with the last chord that holds it."""

    def __init__(self) -> None:
        self.messages: deque[tuple[int, int, int, int]] = deque(maxlen=_MAX_UNSENT)  # Frame and three bytes
        self._held: dict[int, _Held] = {}
        self._holders = [0] * 128
        self._followed: tuple[int, ...] | None = None  # The chord of every voice that follows the pad

    def start(
        self, frame: int, voice: int, chord: tuple[int, ...], semitones: float, velocity: float, own: bool
    ) -> None:
        held = self._held[voice] = _Held(chord, round(semitones), max(round(127 * velocity), 1), own)
        self._followed = None
        for key in held.keys:
            if self._holders[key]:
                self.messages.append((frame, NOTE_OFF, key, 0))
            self._holders[key] += 1
            self.messages.append((frame, NOTE_ON, key, held.velocity))

    def end(self, frame: int, voice: int) -> None:
        if held := self._held.pop(voice, None):
            for key in reversed(held.keys):
                unheard = self.messages and self.messages[-1] == (frame, NOTE_ON, key, held.velocity)
                if unheard and self._holders[key] == 1:
                    self.messages.pop()
                    self._holders[key] = 0
                else:
                    self._let_go(frame, key)

    def follow(self, frame: int, chord: tuple[int, ...]) -> None:
        """The voices that follow the pad morph to this chord."""
        if chord != self._followed:
            self._followed = chord
            for voice, held in self._held.items():
                if not held.own:
                    self.morph(frame, voice, chord)

    def morph(self, frame: int, voice: int, chord: tuple[int, ...]) -> None:
        """Notes that both chords have are held through."""
        if (held := self._held.get(voice)) and held.chord != chord:
            before, held.chord = held.keys, chord
            for key in held.keys:
                if not self._holders[key]:
                    self.messages.append((frame, NOTE_ON, key, held.velocity))
                self._holders[key] += 1
            for key in before:
                self._let_go(frame, key)

    def end_all(self, frame: int) -> None:
        for voice in list(self._held):
            self.end(frame, voice)

    def take(self, first_frame: int) -> list[tuple[int, bytes]]:
        """The messages since the last call, in order, with their frames counted from `first_frame`."""
        taken, offset = [], 0
        for frame, *data in self.messages:
            offset = max(frame - first_frame, offset)
            taken.append((offset, bytes(data)))
        self.messages.clear()
        return taken

    def _let_go(self, frame: int, key: int) -> None:
        self._holders[key] -= 1
        if not self._holders[key]:
            self.messages.append((frame, NOTE_OFF, key, 0))
