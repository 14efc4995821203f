"""What each MIDI message means. Ports, JACK and files all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

from latentd import events
from latentd.events import Action, Event, Kind
from latentd.mapping.bindings import RELATIVE, Binding, Source, Table, parse_bindings
from latentd.mapping.knob import Knob, Stage
from latentd.mapping.midi_clock import MidiClock

N_CHANNELS = 16
_NOTE_OFF, _NOTE_ON, _KEY_PRESSURE, _CONTROL, _PROGRAM, _PRESSURE, _BEND, _SYSTEM = range(0x80, 0x100, 0x10)
_DATA, _DATA_FINE, _SUSTAIN, _DATA_UP, _DATA_DOWN = 6, 38, 64, 96, 97
_NRPN_LOW, _NRPN_HIGH, _RPN_LOW, _RPN_HIGH = 98, 99, 100, 101
_ALL_SOUND_OFF, _RESET_CONTROLLERS, _ALL_NOTES_OFF = 120, 121, 123
_BEND_RANGE_RPN, _MPE_RPN, _NO_NUMBER = 0, 6, 16_383
_BEND_RANGE, _MEMBER_BEND_RANGE = 2.0, 48.0
_LOWER_MASTER, _UPPER_MASTER = 0, 15
# Sliding along a key covers the height of the pad, and pressing into it about one region to the right.
_PER_NOTE = {
    binding.source: [binding]
    for entry in ({"from": "cc 74", "to": "y"}, {"from": "pressure", "to": "x", "range": [0.5, 0.8]})
    for binding in parse_bindings(entry)
}


@dataclass(slots=True)
class _Channel:
    bend_range: float = _BEND_RANGE
    selected: int = _NO_NUMBER  # The RPN or NRPN that data entry sets
    is_nrpn: bool = False
    is_bent: bool = False
    has_pedal_down: bool = False
    master: int | None = None  # Of the MPE zone that it is a member of


class _Pair:
    """A 14-bit value that comes in two parts. The first to come shows which order the device uses."""

    def __init__(self) -> None:
        self._high, self._low = 0, 0
        self._low_first: bool | None = None
        self._has_low = self._has_high = False

    def take(self, value: int, is_low: bool) -> float | None:
        if self._low_first is None:
            self._low_first = is_low
        if is_low:
            self._low, self._has_low = value, True
        else:
            self._high, self._low, self._has_high = value, self._low * self._low_first, True
        if not self._has_high:
            return None
        return (self._high << 7 | self._low) / 16_383 if self._has_low else self._high / 127


class MidiMapping:
    """One for each input. Its channels are numbered apart from those of every other `source`."""

    def __init__(self, stage: Stage, table: Table, source: int = 1, mpe: bool = False) -> None:
        self.heard: Source | None = None  # The control that the last message came from
        self._stage, self._first_channel = stage, source * N_CHANNELS
        self._channels = [_Channel() for _ in range(N_CHANNELS)]
        self._clock = MidiClock(self._first_channel)
        self.use(table)
        if mpe:
            self._set_zone(_LOWER_MASTER, N_CHANNELS - 1)

    def use(self, table: Table) -> None:
        self._table = table
        self._knobs: dict[tuple[int, int], Knob] = {}  # By the binding's id, and the channel
        self._pairs: dict[tuple[int, int], _Pair] = {}

    def translate(self, message: Sequence[int]) -> Sequence[Action]:
        self.heard = None
        if not message or max(message[1:], default=0) > 127:
            return ()
        kind, own = message[0] & 0xF0, message[0] & 0x0F
        if kind == _SYSTEM:
            return self._clock.translate(message)
        if len(message) != (2 if kind in (_PROGRAM, _PRESSURE) else 3):
            return ()
        number, value = message[1], message[-1]
        master = self._channels[own].master
        channel, finger = (
            self._first_channel + (own if master is None else master),
            (master is not None) * (own + 1),
        )
        if kind in (_NOTE_ON, _NOTE_OFF):
            velocity = value / 127 if kind == _NOTE_ON else 0.0
            played = [events.note(number, velocity, channel, finger)]
            if (bound := self._move(Source("note", number), own, velocity, channel)) is None:
                return played
            return bound if velocity else [*bound, *played]  # It may have been bound while it was down.
        if kind == _BEND:
            bend = value << 7 | number
            state = self._channels[own]
            if not finger and (bound := self._move(Source("bend"), own, bend / 16_383, channel)) is not None:
                was_bent, state.is_bent = state.is_bent, False  # Before it was bound
                return bound + [Event(Kind.BEND, (0.0,), channel=channel)] * was_bent
            semitones, state.is_bent = (bend / 8192 - 1) * state.bend_range, bend != 8192
            return [Event(Kind.BEND, (semitones,), 0, channel, finger)]
        if kind in (_PRESSURE, _KEY_PRESSURE):
            return self._move(Source("pressure"), own, value / 127, channel, finger) or ()
        if kind == _PROGRAM:
            knobs = self._knobs_for(Source("program"), own)
            knobs = self._knobs_for(Source("program", number), own) or knobs
            return [action for knob in knobs for action in knob.pick(number)]
        return self._control(own, number, value, channel, finger) if kind == _CONTROL else ()

    def let_go(self) -> list[Event]:
        """For an input that has gone away with keys or the pedal down."""
        channels = range(self._first_channel, self._first_channel + N_CHANNELS)
        return [event for channel in channels for event in events.let_go(channel)]

    def _knobs_for(self, source: Source, own: int, per_note: bool = False) -> list[Knob]:
        self.heard = source
        layers = self._table.get(source, [])
        if per_note:  # A controller's preset may have a knob on CC 74, which only the player's own can keep.
            layers = [*(each for each in layers if each[0].target.name != "knob"), _PER_NOTE[source]]
        for layer in layers:
            if knobs := [self._knob(each, own) for each in layer if each.channel in (None, own + 1)]:
                return knobs
        return []

    def _knob(self, binding: Binding, own: int) -> Knob:
        if not (knob := self._knobs.get((id(binding), own))):
            knob = self._knobs[id(binding), own] = Knob(binding, self._stage)
        return knob

    def _move(
        self, source: Source, own: int, turn: float, channel: int, finger: int = 0
    ) -> list[Action] | None:
        """None if nothing is bound to it."""
        knobs = self._knobs_for(source, own, finger > 0)
        return [action for knob in knobs for action in knob.move(turn, channel, finger)] if knobs else None

    def _move_pair(self, knob: Knob, own: int, value: int, is_low: bool, channel: int) -> list[Action]:
        turn = self._pairs.setdefault((id(knob.binding), own), _Pair()).take(value, is_low)
        return [] if turn is None else knob.move(turn, channel)

    def _control(self, own: int, number: int, value: int, channel: int, finger: int) -> Sequence[Action]:
        state, source = self._channels[own], Source("cc", number)
        if state.selected != _NO_NUMBER and number in (_DATA, _DATA_FINE, _DATA_UP, _DATA_DOWN):
            return self._enter_data(own, number, value, channel)
        finger *= source in _PER_NOTE
        if knobs := self._knobs_for(source, own, finger > 0):
            actions: list[Action] = []
            for knob in knobs:
                if knob.binding.relative:
                    actions += knob.nudge(RELATIVE[knob.binding.relative](value))
                elif knob.binding.bits == 14:
                    actions += self._move_pair(knob, own, value, number >= 32, channel)
                else:
                    actions += knob.move(value / 127, channel, finger)
            if number == _SUSTAIN and state.has_pedal_down:  # Since before it was bound
                state.has_pedal_down = False
                actions.append(Event(Kind.PEDAL, (0.0,), channel=channel))
            return actions
        if number == _SUSTAIN:
            state.has_pedal_down = value >= 64
            return [Event(Kind.PEDAL, (float(value >= 64),), channel=channel)]
        if _NRPN_LOW <= number <= _RPN_HIGH:
            self.heard, high, low = None, *divmod(state.selected, 128)
            state.selected = value << 7 | low if number in (_NRPN_HIGH, _RPN_HIGH) else high << 7 | value
            state.is_nrpn = number <= _NRPN_HIGH
        elif number >= _ALL_SOUND_OFF:
            self.heard = None
            return self._change_mode(own, number, channel)
        return ()

    def _change_mode(self, own: int, number: int, channel: int) -> list[Event]:
        state = self._channels[own]
        if number == _ALL_SOUND_OFF:
            return [Event(Kind.PANIC, channel=channel)]
        if number == _RESET_CONTROLLERS:
            state.selected = _NO_NUMBER
            if state.master is not None:
                return [Event(Kind.BEND, (0.0,), 0, channel, own + 1)]
            return [Event(kind, (0.0,), channel=channel) for kind in (Kind.PEDAL, Kind.BEND)]
        lifts_keys = number >= _ALL_NOTES_OFF  # The later ones imply it.
        return [Event(Kind.KEYS_UP, channel=channel)] if lifts_keys else []

    def _enter_data(self, own: int, number: int, value: int, channel: int) -> Sequence[Action]:
        state, actions = self._channels[own], list[Action]()
        if state.is_nrpn:
            for knob in self._knobs_for(Source("nrpn", state.selected), own):
                if number in (_DATA_UP, _DATA_DOWN):
                    actions += knob.nudge(1 if number == _DATA_UP else -1)
                else:
                    actions += self._move_pair(knob, own, value, number == _DATA_FINE, channel)
        elif state.selected == _BEND_RANGE_RPN and number in (_DATA, _DATA_FINE):
            semitones = value if number == _DATA else int(state.bend_range) + min(value, 99) / 100
            for each in self._channels:  # The members of a zone share one range.
                if each is state or (state.master is not None and each.master == state.master):
                    each.bend_range = semitones
        elif state.selected == _MPE_RPN and number == _DATA and own in (_LOWER_MASTER, _UPPER_MASTER):
            has_changed = self._set_zone(own, min(value, N_CHANNELS - 1))
            return self.let_go() if has_changed else ()  # Their note-offs would now mean other keys.
        return actions

    def _set_zone(self, master: int, n_members: int) -> bool:
        """Says whether that changed any channel's role."""
        before = [each.master for each in self._channels]
        for own, state in enumerate(self._channels):
            if 0 < abs(own - master) <= n_members:
                state.master, state.bend_range = master, _MEMBER_BEND_RANGE
            elif own == master or state.master == master:
                state.master, state.bend_range = None, _BEND_RANGE
        return before != [each.master for each in self._channels]
