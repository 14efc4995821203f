"""Opens a Standard MIDI File."""

import io
from pathlib import Path

import mido

from latentd.errors import UserError


def read_song(path: Path, max_bytes: int) -> mido.MidiFile:
    with path.open("rb") as file:
        data = io.BytesIO(file.read(max_bytes + 1))
    if len(data.getbuffer()) > max_bytes:
        raise UserError(f"{path} is over the limit of {max_bytes >> 10} kB for a MIDI file; split it")
    known = io.BytesIO()  # The standard says to skip chunks of other types, and mido refuses them.
    while header := data.read(8):
        body = data.read(int.from_bytes(header[4:]))
        if header.startswith(b"MTrk") or not known.tell():
            known.write(header + body)
    known.seek(0)
    try:
        song = mido.MidiFile(file=known, clip=True)
    except (OSError, EOFError, ValueError, LookupError, mido.KeySignatureError) as error:
        reason = str(error) or "it is cut short"
        raise UserError(f"{path} is not a readable MIDI file ({reason}); export it again") from error
    if song.type == 2 or song.ticks_per_beat <= 0:
        raise UserError(
            f"{path} is of type 2 or is timed in SMPTE frames; export it as type 0 or 1, in beats"
        )
    return song
