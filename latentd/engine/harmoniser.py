"""Takes the keys as a melody, and sounds alto, tenor and bass under each of its notes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from latentd.chorale.choir.rules import CLASHES
from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.music import keys
from latentd.engine.finger import NEVER
from latentd.engine.hands import TOGETHER_S, Hands, Press
from latentd.engine.keyboard import Key
from latentd.engine.performer import Performer
from latentd.engine.sequencer import Sequencer
from latentd.events import EVERY_CHANNEL, Event, Kind
from latentd.parameters import HARMONIZE, KEY, TRANSPOSE

_THINKING_S = 128 / 48_000  # Time to choose a chord between two short blocks
_PAUSE_S = 3.0  # With no key down, after which a new tune begins
_RETRY_FRAMES = 8
_LOWEST_NOTE = 21  # A piano's. Under it there is only rumble.
_UNDER_THE_MELODY = 0.85  # Of its velocity
_OF_KEYS = frozenset({Kind.NOTE, Kind.BEND, Kind.PEDAL, Kind.KEYS_UP, Kind.PANIC})


class _Question(NamedTuple):
    note: int
    beside: list[int]
    sixteenth: int | None
    key: keys.Key | None
    corrects: bool  # The last question was asked before all the keys of its chord were down.
    after_pause: bool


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
        self._accompanist, self._sequencer, self._sample_rate = accompanist, sequencer, sample_rate
        self._performer, self._choir, self._settings = performer, choir, performer.settings
        self._together_frames, self._thinking_frames, self._pause_frames = (
            round(seconds * sample_rate) for seconds in (TOGETHER_S, _THINKING_S, _PAUSE_S)
        )
        self._hands = Hands()
        self._pedals: set[int] = set()  # The channels on which it is down
        self._asked_at = self._lifted_at = -NEVER  # The frames of the last question, and the last key-up
        self._corrects = self._after_pause = False  # For the next question
        self._answer: list[list[int]] | None = None  # Once asked for, it is empty until the answer comes.
        self._lower: list[tuple[Performer, Key]] = []

    def handle(self, frame: int, event: Event) -> bool:
        """Says whether it has taken the event from the performer."""
        kind, values, number, channel, finger = event
        if kind == Kind.NOTE and values[0] > 0:
            if is_on := bool(self._settings[HARMONIZE.index]):
                self._press(frame, event)
            return is_on
        if kind in _OF_KEYS:  # Both hear of it, since either may hold a note from before a change.
            self._choir.handle(frame, event)
        match kind:
            case Kind.NOTE:
                self._release(frame, Key(channel, number, finger))
            case Kind.KEYS_UP:
                for key in self._hands.held():
                    if channel in (key.channel, EVERY_CHANNEL):
                        self._release(frame, key)
            case Kind.PEDAL if values[0] > 0:
                self._pedals.add(channel)
            case Kind.PEDAL:
                self._pedals = set() if channel == EVERY_CHANNEL else self._pedals - {channel}
                self._lift_unless_held(frame)
            case Kind.BEND if not finger:
                for player in (self._performer, self._choir):
                    player.handle(frame, event._replace(channel=_twin_of(channel)))
            case Kind.SET if number == HARMONIZE.index and not HARMONIZE.clamp(values[0]):
                self._stop(frame)
            case Kind.PANIC:
                self._pedals.clear()
                self._stop(frame)
        return False

    def advance(self, frame: int) -> None:
        if self._answer is None:
            self._ask(frame)
        elif not self._answer:
            self.due = frame + _RETRY_FRAMES
        else:
            self._sound(frame, self._answer[0])

    def _press(self, frame: int, event: Event) -> None:
        self._player().handle(frame, event)
        self._after_pause |= not self._hands.held() and frame - self._lifted_at > self._pause_frames
        melody, free_at = self._hands.melody, self._asked_at + self._together_frames
        pressed = Key(event.channel, event.number, event.finger)
        if not self._hands.press(Press(pressed, event.values[0], frame / self._sample_rate)):
            return
        corrects = melody is not None and frame < free_at
        if corrects and self._hands.melody == melody and self.due == NEVER and self._suits(event.number):
            return
        for player, key in self._lower if corrects else ():
            player.cut_key(frame, key)
        self._corrects = corrects
        self._answer, self.due = None, max(frame, free_at)

    def _release(self, frame: int, key: Key) -> None:
        self._lifted_at, old = frame, self._hands.melody
        if not (self._hands.release(key, frame / self._sample_rate) and old):
            return
        if not (heir := self._hands.melody):
            self.due = NEVER
            self._lift_unless_held(frame)
        elif self.due != NEVER or heir.time_s > old.time_s + TOGETHER_S or not self._suits(heir.key.note):
            # Not at once, since the key that has taken over may be on its way up too.
            self._answer, self.due = None, frame + self._together_frames

    def _stop(self, frame: int) -> None:
        self._hands, self.due = Hands(), NEVER
        self._lift(frame)

    def _suits(self, note: int) -> bool:
        return bool(self._lower) and not any(CLASHES[(key.note - note) % 12] for _, key in self._lower)

    def _ask(self, frame: int) -> None:
        assert self._hands.melody
        key_choice = round(self._settings[KEY.index])  # The first is "follow".
        question = _Question(
            self._hands.melody.key.note,
            self._hands.beside(),
            self._sequencer.sixteenth_at(frame),
            keys.Key.at(key_choice - 1) if key_choice else None,
            self._corrects,
            self._after_pause,
        )
        self._answer, self._corrects, self._after_pause = [], False, False
        choose = partial(self._choose, question, self._answer)
        if self.jobs is None:
            choose()
        else:
            self.jobs.append(choose)
        self._lift(frame)
        self._asked_at, self.due = frame, frame + self._thinking_frames

    def _choose(self, question: _Question, answer: list[list[int]]) -> None:
        """It may run on another thread, so it touches only the accompanist."""
        accompanist = self._accompanist
        accompanist.key = question.key
        if question.corrects:
            accompanist.take_back()
        if question.after_pause:
            accompanist.pause()
        notes = accompanist.harmonise(question.note, question.sixteenth, question.beside)
        answer.append(sorted({note for note in notes if _LOWEST_NOTE <= note != question.note}))
        accompanist.idle()

    def _sound(self, frame: int, notes: list[int]) -> None:
        assert self._hands.melody
        player, melody, self.due = self._player(), self._hands.melody, NEVER
        room = player.max_voices - 1  # None may steal the melody's voice.
        self._lower = [(player, Key(_twin_of(melody.key.channel), note)) for note in notes[:room]]
        for _, key in self._lower:
            player.play_key(frame, key, melody.velocity * _UNDER_THE_MELODY)

    def _player(self) -> Performer:
        self._choir.settings[TRANSPOSE.index] = self._settings[TRANSPOSE.index]
        return self._performer if self._performer.model.card.pitched else self._choir

    def _lift_unless_held(self, frame: int) -> None:
        if not (self._hands.melody or any(_twin_of(key.channel) in self._pedals for _, key in self._lower)):
            self._lift(frame)

    def _lift(self, frame: int) -> None:
        for player, key in self._lower:
            player.lift_key(frame, key)
        self._lower = []


def _twin_of(channel: int) -> int:
    """The added voices have a channel that no input has, or the pedal would pile chord upon chord."""
    return -3 - channel
