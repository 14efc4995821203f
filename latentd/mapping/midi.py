"""What each MIDI message means. Ports, JACK and files all come through here."""

from collections.abc import Sequence

from latentd import events
from latentd.events import Event, Kind
from latentd.parameters import PARAMETERS, SPARE_KNOBS, Parameter

N_CHANNELS = 16
KNOB_BANKS = (range(16, 24), range(70, 78))
_NOTE_OFF, _NOTE_ON, _CONTROL, _BEND = 0x80, 0x90, 0xB0, 0xE0
_DATA, _DATA_FINE, _SUSTAIN, _NRPN_LOW, _NRPN_HIGH, _RPN_LOW, _RPN_HIGH = 6, 38, 64, 98, 99, 100, 101
_ALL_SOUND_OFF, _RESET_CONTROLLERS, _ALL_NOTES_OFF = 120, 121, 123
_DEFAULT_BEND_RANGE = 2.0
_BEND_RANGE_RPN, _NO_RPN = (0, 0), (127, 127)


class MidiMapping:
    """One for each input. Its channels are numbered apart from those of every other `source`."""

    def __init__(self, dims: int, source: int = 1) -> None:
        self._first_channel = source * N_CHANNELS
        self._bend_ranges = [_DEFAULT_BEND_RANGE] * N_CHANNELS
        self._rpns = [_NO_RPN] * N_CHANNELS
        self.set_dims(dims)

    def set_dims(self, dims: int) -> None:
        targets: list[int | Parameter] = [*range(dims), *SPARE_KNOBS]
        knobs = {cc: target for bank in KNOB_BANKS for cc, target in zip(bank, targets, strict=False)}
        self._knobs = knobs | {each.cc: each for each in PARAMETERS if each.cc is not None}

    def translate(self, message: Sequence[int]) -> list[Event]:
        if len(message) != 3 or (message[1] | message[2]) > 127:
            return []
        status, number, value = message
        kind, own_channel = status & 0xF0, status & 0x0F
        channel = self._first_channel + own_channel
        if kind in (_NOTE_ON, _NOTE_OFF):
            return [events.note(number, value / 127 if kind == _NOTE_ON else 0.0, channel)]
        if kind == _BEND:
            semitones = ((value << 7 | number) / 8192 - 1) * self._bend_ranges[own_channel]
            return [Event(Kind.BEND, (semitones,), channel=channel)]
        return self._control(own_channel, number, value) if kind == _CONTROL else []

    def let_go(self) -> list[Event]:
        """For an input that has gone away with keys or the pedal down."""
        channels = range(self._first_channel, self._first_channel + N_CHANNELS)
        return [event for channel in channels for event in events.let_go(channel)]

    def _control(self, own_channel: int, number: int, value: int) -> list[Event]:
        channel = self._first_channel + own_channel
        target = self._knobs.get(number)
        if isinstance(target, Parameter):
            return [events.setting(target, target.from_knob(value / 127))]
        if target is not None:
            return [events.turn(target, value / 127)]
        if number == _SUSTAIN:
            return [Event(Kind.PEDAL, (float(value >= 64),), channel=channel)]
        if number == _ALL_SOUND_OFF:
            return [Event(Kind.PANIC)]
        if number == _RESET_CONTROLLERS:
            self._rpns[own_channel] = _NO_RPN
            return [Event(kind, (0.0,), channel=channel) for kind in (Kind.PEDAL, Kind.BEND)]
        if number >= _ALL_NOTES_OFF:  # The mode messages after it imply it.
            return [Event(Kind.KEYS_UP, channel=channel)]
        self._follow_rpn(own_channel, number, value)
        return []

    def _follow_rpn(self, channel: int, number: int, value: int) -> None:
        high, low = self._rpns[channel]
        if number in (_RPN_HIGH, _RPN_LOW):
            self._rpns[channel] = (value, low) if number == _RPN_HIGH else (high, value)
        elif number in (_NRPN_HIGH, _NRPN_LOW):
            self._rpns[channel] = _NO_RPN
        elif (high, low) == _BEND_RANGE_RPN and number == _DATA:
            self._bend_ranges[channel] = value
        elif (high, low) == _BEND_RANGE_RPN and number == _DATA_FINE:
            self._bend_ranges[channel] = int(self._bend_ranges[channel]) + min(value, 99) / 100
