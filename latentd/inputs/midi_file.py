"""Reads a Standard MIDI File as timed events."""

import io
from pathlib import Path

import mido

from latentd.errors import UserError
from latentd.events import Event
from latentd.mapping.controllers import midi_table
from latentd.mapping.knob import Stage
from latentd.mapping.midi import MidiMapping
from latentd.model.pad import Pad

MAX_BYTES = 4 << 20
MAX_SECONDS = 6 * 3600
_CHUNK_HEADER_BYTES = 8


def read_midi_file(path: Path, pad: Pad, mpe: bool = False) -> list[tuple[float, Event]]:
    """Events with their times in seconds. Whatever is still down at the end is let go."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a MIDI file; split it")
    try:
        song = mido.MidiFile(file=io.BytesIO(_without_alien_chunks(data)), clip=True)
    except (OSError, EOFError, ValueError, IndexError, KeyError, mido.KeySignatureError) as error:
        reason = str(error) or "it is cut short"
        raise UserError(f"{path} is not a readable MIDI file ({reason}); export it again") from error
    if song.type == 2 or song.ticks_per_beat <= 0:
        raise UserError(
            f"{path} is of type 2 or is timed in SMPTE frames; export it as type 0 or 1, in beats"
        )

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


def _without_alien_chunks(data: bytes) -> bytes:
    """The standard says to skip chunks of unknown types, and mido refuses them."""
    kept, at = [], 0
    while at < len(data):
        end = at + _CHUNK_HEADER_BYTES + int.from_bytes(data[at + 4 : at + _CHUNK_HEADER_BYTES])
        if at == 0 or data.startswith(b"MTrk", at):
            kept.append(data[at:end])
        at = end
    return b"".join(kept)
