"""Writes notes as a Standard MIDI File."""

from collections.abc import Iterable
from pathlib import Path

from latentd.files import written_atomically

SUFFIXES = (".mid", ".midi")
_TICKS_PER_BEAT = 960


def write_midi(path: Path, timed: Iterable[tuple[float, bytes]], tempo: float) -> None:
    """Takes messages with their times in seconds."""
    import mido

    track, before = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(tempo))]), 0
    for time_s, data in timed:
        tick = max(round(time_s * tempo / 60 * _TICKS_PER_BEAT), before)
        track.append(mido.Message.from_bytes(data, tick - before))
        before = tick
    with written_atomically(path) as draft:
        mido.MidiFile(type=0, ticks_per_beat=_TICKS_PER_BEAT, tracks=[track]).save(draft)
