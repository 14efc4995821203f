"""Reads a Standard MIDI File as timed events."""

from pathlib import Path

from latentd.errors import UserError
from latentd.events import Event
from latentd.mapping.controllers import midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping
from latentd.midi_song import read_song
from latentd.model.pad import Pad

MAX_BYTES = 4 << 20
MAX_SECONDS = 6 * 3600


def read_midi_file(path: Path, pad: Pad, mpe: bool = False) -> list[tuple[float, Event]]:
    """Events with their times in seconds. Whatever is still down at the end is let go."""
    song = read_song(path, MAX_BYTES)
    mapping, now_s, timed = MidiMapping(Stage(pad), midi_table(), mpe=mpe), 0.0, []
    for message in song:
        now_s += message.time
        if not message.is_meta:
            timed += [(now_s, each) for each in mapping.translate(message.bytes()) if isinstance(each, Event)]
    if now_s > MAX_SECONDS:
        raise UserError(
            f"{path} lasts {now_s / 3600:.1f} hours, over the limit of {MAX_SECONDS // 3600}; split it"
        )
    return timed + [(now_s, event) for event in mapping.let_go()]
