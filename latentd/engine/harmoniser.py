"""Takes the keys as a melody, and sounds alto, tenor and bass under each of its notes."""

from collections.abc import Callable
from functools import partial

from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.music import keys
from latentd.engine.finger import NEVER
from latentd.engine.keyboard import Key
from latentd.engine.performer import Performer
from latentd.engine.sequencer import Sequencer
from latentd.events import EVERY_CHANNEL, Event, Kind
from latentd.parameters import HARMONIZE, KEY, TRANSPOSE

_TOGETHER_S = 0.03  # Keys that go down within this time are one chord, whose top note is the melody.
_THINKING_S = 128 / 48_000  # Time to choose a chord between two short blocks
_RETRY_FRAMES = 8
_LEFT_HAND_SEMITONES = 12  # A key further under a held melody note does not take over from it.
_UNDER_THE_MELODY = 0.85  # Of its velocity
_OF_KEYS = frozenset({Kind.NOTE, Kind.BEND, Kind.PEDAL, Kind.KEYS_UP, Kind.PANIC})


class Harmoniser:
    """A pitched model plays all four voices itself. Under any other, the `choir` does.

    Call `advance` at the frame `due`. While `jobs` is a list, the choice of each chord is left in it,
    for another thread, and the chord sounds once that is done.
    """

    def __init__(
        self,
        accompanist: Accompanist,
        performer: Performer,
        choir: Performer,
        sequencer: Sequencer,
        sample_rate: int,
    ) -> None:
        self.due = NEVER
        self.jobs: list[Callable[[], None]] | None = None
        self._accompanist, self._sequencer = accompanist, sequencer
        self._performer, self._choir, self._settings = performer, choir, performer.settings
        self._together_frames = round(_TOGETHER_S * sample_rate)
        self._thinking_frames = round(_THINKING_S * sample_rate)
        self._free_at = -NEVER  # The first frame at which a note starts a new chord
        self._melody: Event | None = None  # While its key is down
        self._chosen: list[list[int]] | None = None  # Once asked for, it is empty until the answer comes.
        self._lower: list[tuple[Performer, Key]] = []

    def handle(self, frame: int, event: Event) -> bool:
        """Says whether it has taken the event from the performer."""
        kind, values, number, channel, finger = event
        if kind == Kind.NOTE and values[0] > 0:
            if self._settings[HARMONIZE.index]:
                self._hear(frame, event)
            return bool(self._settings[HARMONIZE.index])
        if kind in _OF_KEYS:  # Both hear of it, since either may hold a note from before a change.
            self._choir.handle(frame, event)
        melody = self._melody
        if melody and (
            (kind == Kind.NOTE and (number, channel, finger) == melody[2:])
            or (kind == Kind.KEYS_UP and channel in (melody.channel, EVERY_CHANNEL))
            or (kind == Kind.SET and number == HARMONIZE.index and not HARMONIZE.clamp(values[0]))
            or kind == Kind.PANIC
        ):
            self._melody, self.due = None, NEVER
            self._lift(frame)
        return False

    def advance(self, frame: int) -> None:
        assert self._melody
        _, (velocity,), note, channel, _ = self._melody
        if self._chosen is None:
            self._lift(frame)
            self._chosen = []
            key, sixteenth = round(self._settings[KEY.index]), self._sequencer.sixteenth_at(frame)
            choose = partial(self._choose, note, key, sixteenth, self._chosen)
            choose() if self.jobs is None else self.jobs.append(choose)
            self.due, self._free_at = frame + self._thinking_frames, frame + self._together_frames
            return
        if not self._chosen:
            self.due = frame + _RETRY_FRAMES
            return
        player, self.due = self._player(), NEVER
        notes = self._chosen[0][: player.max_voices - 1]  # None may steal the melody's voice.
        self._lower = [(player, Key(channel, each, added=True)) for each in notes]
        for _, lower in self._lower:
            player.play_key(frame, lower, velocity * _UNDER_THE_MELODY)

    def _choose(self, note: int, key: int, sixteenth: int | None, answer: list[list[int]]) -> None:
        self._accompanist.key = keys.Key.at(key - 1) if key else None
        answer.append(sorted({*self._accompanist.harmonise(note, sixteenth)} - {note, 0}))
        self._accompanist.idle()

    def _hear(self, frame: int, note: Event) -> None:
        self._player().handle(frame, note)
        melody, together = self._melody, frame < self._free_at or self._chosen is None
        if melody and note.number < melody.number - (0 if together else _LEFT_HAND_SEMITONES):
            return
        if melody and together:  # That was the wrong chord, which the pedal must not keep.
            for player, key in self._lower:
                player.cut_key(frame, key)
        self._melody, self._chosen, self.due = note, None, max(frame, self._free_at)

    def _player(self) -> Performer:
        self._choir.settings[TRANSPOSE.index] = self._settings[TRANSPOSE.index]
        return self._performer if self._performer.model.card.pitched else self._choir

    def _lift(self, frame: int) -> None:
        for player, key in self._lower:
            player.lift_key(frame, key)
        self._lower = []
