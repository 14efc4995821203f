"""Reads a Standard MIDI File as written music, and remembers how each note was played."""

import bisect
import itertools
import math
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np

from latentd.chorale.music.frames import Metre
from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import Bars, Line, Note, Played, top_line
from latentd.chorale.notation.melody import without_accompaniment
from latentd.chorale.notation.source import MAX_NOTES, Part, Source
from latentd.chorale.notation.timing import TICKS, Rhythm, find_rhythm
from latentd.errors import UserError
from latentd.midi_song import read_song

FERMATA = "fermata"  # A marker, since MIDI has no such sign
_MAX_BYTES = 512 << 10
_DRUMS = 9
_CHORD_S = 0.04
_LEGATO_QUARTERS = 0.75  # A played note that stops less than this before the next one reaches it.

Timed = list[tuple[float, mido.MetaMessage]]


class _Voice(NamedTuple):
    name: str
    notes: list[tuple[int, Played]]
    lyrics: Timed


def read_midi(path: Path) -> Source:
    song = read_song(path, _MAX_BYTES)
    voices, metas = _gather(song)
    onsets = np.unique([played.start for voice in voices for _, played in voice.notes])
    if not len(onsets):
        raise UserError(f"{path} has no notes, or only drums; choose a file with a tune")
    if sum(len(voice.notes) for voice in voices) > MAX_NOTES:
        raise UserError(f"{path} is over the limit of {MAX_NOTES} notes; export only the tune")
    tempos = {0.0: 120.0} | {at: mido.tempo2bpm(meta.tempo) for at, meta in metas["set_tempo"] if meta.tempo}
    metres = {0.0: Metre()} | {
        at: Metre(meta.numerator, meta.denominator)
        for at, meta in metas["time_signature"]
        if 0 < meta.numerator < 100 and meta.denominator <= 32
    }
    rhythm = _rhythm(onsets, tempos)
    written = {onset: Fraction(int(tick), TICKS) for onset, tick in zip(onsets, rhythm.ticks, strict=True)}
    origin, bars = _bars(metres, sorted(set(written.values())), rhythm)
    written = {onset: time - origin for onset, time in written.items()}
    pace = 60 / tempos[0.0] / rhythm.beat_s if rhythm.beat_s else 1.0
    parts = [_part(voice, written, rhythm.exact, pace, metas) for voice in voices]
    quarters = max(part.line[-1].end for part in parts)
    # Most programs write C major when nobody has chosen a key.
    signatures = [(at, Key.parse(meta.key)) for at, meta in metas["key_signature"] if meta.key != "C"]
    heard = round(60 / rhythm.beat_s) if rhythm.beat_s else None
    return Source(
        parts,
        quarters,
        tuple(each for each in bars if each.start < quarters),
        tuple(tempos.items()),
        sharps=signatures[-1][1].sharps if signatures else None,
        key_from=Fraction(signatures[-1][0]) - origin
        if len({key for _, key in signatures}) > 1
        else Fraction(0),
        played_metres=tuple(metres.items()),
        written_tempo=heard,
        remarks=(f"it ignores the file's beat; heard {bars[0].metre} at about {heard}",) if heard else (),
    )


def _gather(song: mido.MidiFile) -> tuple[list[_Voice], dict[str, Timed]]:
    """The notes of each channel of each track, and the meta messages by their type."""
    voices: list[_Voice] = []
    metas: dict[str, Timed] = defaultdict(list)
    for track in song.tracks:
        ticks = itertools.accumulate(message.time for message in track)
        timed = [(tick / song.ticks_per_beat, message) for tick, message in zip(ticks, track, strict=True)]
        channels = {channel: notes for channel, notes in _channels(timed).items() if channel != _DRUMS}
        lyrics = [(at, message) for at, message in timed if message.type == "lyrics"]
        voices += [_Voice(_text(track.name), channels[channel], lyrics) for channel in sorted(channels)]
        for at, message in timed:
            if message.is_meta and not (channels and message.type == "lyrics"):
                metas[message.type].append((at, message))
    for timed in metas.values():
        timed.sort(key=lambda each: each[0])
    return voices, metas


def _channels(timed: Timed) -> dict[int, list[tuple[int, Played]]]:
    channels, down = defaultdict(list), defaultdict(list)
    for now, message in timed:
        if message.type == "note_on" and message.velocity:
            down[message.channel, message.note].append(Played(now, now, message.velocity))
        elif message.type in ("note_on", "note_off") and (held := down[message.channel, message.note]):
            channels[message.channel].append((message.note, held.pop(0)._replace(end=now)))
    for (channel, pitch), held in down.items():
        for each in held:
            channels[channel].append((pitch, each._replace(end=max(now, each.start + 1))))
    return channels


def _rhythm(onsets: np.ndarray, tempos: dict[float, float]) -> Rhythm:
    changes, quarter_s = np.array(list(tempos)), 60 / np.array(list(tempos.values()))
    at = np.searchsorted(changes, onsets, side="right") - 1
    seconds = np.cumsum([0, *np.diff(changes) * quarter_s[:-1]])[at] + (onsets - changes[at]) * quarter_s[at]
    leads = np.diff(seconds, prepend=-1) > _CHORD_S
    rhythm = find_rhythm(onsets[leads], seconds[leads], quarter_s[at][leads])
    return rhythm._replace(ticks=rhythm.ticks[np.cumsum(leads) - 1])


def _bars(metres: dict[float, Metre], onsets: list[Fraction], rhythm: Rhythm) -> tuple[Fraction, list[Bars]]:
    """Where the written music starts, which is on the first note's beat, and its bars from there."""
    if rhythm.beat_s:
        return Fraction(0), [_bars_by_ear(metres[0.0], onsets)]
    changes = [Bars(Fraction(round(at * 4), 4), metre) for at, metre in metres.items()]
    origin = Fraction(math.floor(onsets[0] * 2), 2)
    first = [each for each in changes if each.start <= origin][-1]
    bars = [Bars(Fraction(0), first.metre, first.position_at(origin))]
    for each in changes:
        start = each.start - origin
        if start > bars[-1].start and (each.metre != bars[-1].metre or bars[-1].position_at(start)):
            bars.append(Bars(start, each.metre))
    if len(bars) > 1 and bars[1].start <= bars[0].quarters < bars[1].quarters:  # A pickup, as a short bar
        bars[:2] = [Bars(Fraction(0), bars[1].metre, bars[1].quarters - bars[1].start)]
    return origin, bars


def _bars_by_ear(metre: Metre, onsets: list[Fraction]) -> Bars:
    """Puts the long notes on the strong beats. A file's 4/4 is only its default, so 3/4 is tried too."""
    times = np.array(onsets, float)
    lengths = np.minimum(np.diff(times, append=times[-1] + 3), 3)

    def fit(bars: Bars) -> float:
        def on(beats: float) -> float:
            return float(lengths[(times + float(bars.position)) % beats == 0].sum()) * beats

        whole = float(bars.quarters)
        strength = (on(whole) + on(whole / 2)) / 2 if bars.metre.beats % 2 == 0 else on(whole)
        return strength * (1.05 if bars.metre == metre else 1) * (1.05 if bars.position == 0 else 1)

    metres = [Bars(metre=each) for each in ((metre, Metre(3, 4)) if metre == Metre() else (metre,))]
    return max(
        (b._replace(position=Fraction(at)) for b in metres for at in range(math.ceil(b.quarters))), key=fit
    )


def _part(
    voice: _Voice, written: dict[float, Fraction], exact: bool, pace: float, metas: dict[str, Timed]
) -> Part:
    notes = []
    for pitch, touch in without_accompaniment(voice.notes):
        length = Fraction(max(round((touch.end - touch.start) * pace * TICKS), 1), TICKS)
        notes.append(Note(written[touch.start], written[touch.start] + length, pitch, played=touch))
    line = top_line(notes, legato=True)
    line = [
        note._replace(end=_written_end(note, following, exact))
        for note, following in zip(line, [*(note.start for note in line[1:]), None], strict=True)
    ]
    for index, meta in _nearest(line, voice.lyrics or metas["lyrics"]):
        line[index] = line[index]._replace(lyric=line[index].lyric + _text(meta.text).strip())
    for index, _ in _nearest(line, [each for each in metas["marker"] if each[1].text == FERMATA]):
        line[index] = line[index]._replace(fermata=True)
    return Part(voice.name, line, has_chords=len(line) < len(voice.notes))


def _written_end(note: Note, following: Fraction | None, exact: bool) -> Fraction:
    """Keys come up early. Only a clear silence is a rest."""
    if exact and (note.end.denominator in (1, 2, 3, 4, 6, 8) or note.end == following):
        return note.end
    if following is not None and following - note.end < (0.5 if exact else _LEGATO_QUARTERS):
        return following
    step = Fraction(1, 2) if exact else Fraction(1)
    end = max(math.ceil(note.end / step - 0.25), math.floor(note.start / step) + 1) * step
    return end if following is None else min(end, following)


def _nearest(line: Line, metas: Timed) -> list[tuple[int, mido.MetaMessage]]:
    """Each message with the note that starts within a 16th of it, if one does."""
    starts, found = [note.played.start for note in line if note.played], []
    for at, meta in metas:
        after = bisect.bisect_left(starts, at)
        index = min(
            {max(after - 1, 0), min(after, len(starts) - 1)}, key=lambda index: abs(starts[index] - at)
        )
        found += [(index, meta)] * (abs(starts[index] - at) < 0.25)
    return found


def _text(latin1: str) -> str:
    """MIDI names no encoding. mido reads Latin-1, and today's programs write UTF-8."""
    try:
        text = latin1.encode("latin-1").decode()
    except UnicodeDecodeError:
        text = latin1
    return "".join(filter(str.isprintable, text))
