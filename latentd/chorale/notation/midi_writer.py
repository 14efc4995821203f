"""Writes a piece as a Standard MIDI File, with a track for each voice and its repeats played out."""

import itertools
from fractions import Fraction
from pathlib import Path

import mido
import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.music.frames import SOPRANO, Metre
from latentd.chorale.music.piece import Bars, Line, Note, Piece, Played
from latentd.chorale.notation.midi_reader import FERMATA
from latentd.chorale.notation.reading import Tune
from latentd.chorale.notation.source import Span
from latentd.files import written_atomically

_TICKS_PER_QUARTER = 960
_MELODY_VELOCITY, _VELOCITIES = 84, (68, 68, 68, 74)
_UNDER_THE_MELODY = 0.85

Timed = list[tuple[float, mido.Message | mido.MetaMessage]]


def write_midi(path: Path, piece: Piece, tune: Tune | None, pace: float) -> None:
    """Notes that came from a MIDI file keep their timing, and the others go with them."""
    source, melody = (tune.source, min(tune.kept)) if tune else (None, SOPRANO)
    spans = (source and source.spans) or ((Fraction(0), piece.quarters),)
    tempos = list(source.tempos if source else [(0.0, piece.tempo)])
    lead_in = piece.bars[0].position  # So that the bar lines fall right after a pickup
    shifts = [start - span[0] for span, start in zip(spans, _starts(spans, lead_in), strict=False)]
    if source and source.played_metres:
        lines, metres = _as_played([line or [] for line in piece.lines]), list(source.played_metres)
    else:
        velocities = [
            _MELODY_VELOCITY if voice == melody else usual for voice, usual in enumerate(_VELOCITIES)
        ]
        lines = [_unrolled(line or [], spans, shifts) for line in piece.lines]
        lines = list(map(_as_written, lines, velocities))
        metres = _metres(piece, spans, shifts)
        tempos = [tempos[0], *_unrolled_tempos(tempos, spans, shifts)]
    tracks = [_notes(voice, line) for voice, line in enumerate(lines)]
    tracks[0][:0] = _conductor(piece, metres, [(at, tempo * pace) for at, tempo in tempos])
    sung = next((voice for voice, line in enumerate(lines) if any(note.lyric for note in line)), 0)
    tracks[sung][:0] = [
        (_touch(note).start, mido.MetaMessage("lyrics", text=note.lyric))
        for note in lines[sung]
        if note.lyric
    ]
    tracks[0][:0] = [
        (_touch(note).start, mido.MetaMessage("marker", text=FERMATA))
        for note in lines[melody]
        if note.fermata
    ]
    song = mido.MidiFile(ticks_per_beat=_TICKS_PER_QUARTER, charset="utf-8")
    song.tracks += [_track(name.title(), timed) for name, timed in zip(VOICES, tracks, strict=True)]
    with written_atomically(path) as draft:
        song.save(draft)


def _starts(spans: tuple[Span, ...], first: Fraction) -> list[Fraction]:
    return list(itertools.accumulate((end - start for start, end in spans), initial=first))


def _unrolled(line: Line, spans: tuple[Span, ...], shifts: list[Fraction]) -> Line:
    return [
        note._replace(start=max(note.start, start) + shift, end=min(note.end, end) + shift)
        for (start, end), shift in zip(spans, shifts, strict=True)
        for note in line
        if start < note.end and note.start < end and note.pitch >= 0
    ]


def _unrolled_tempos(
    tempos: list[tuple[float, float]], spans: tuple[Span, ...], shifts: list[Fraction]
) -> list[tuple[float, float]]:
    unrolled = []
    for (start, end), shift in zip(spans, shifts, strict=True):
        unrolled.append((float(start + shift), [tempo for at, tempo in tempos if at <= start][-1]))
        unrolled += [(at + shift, tempo) for at, tempo in tempos if start < at < end]
    return [later for earlier, later in itertools.pairwise([tempos[0], *unrolled]) if later[1] != earlier[1]]


def _metres(piece: Piece, spans: tuple[Span, ...], shifts: list[Fraction]) -> list[tuple[float, Metre]]:
    """A time signature starts a bar, so one that is joined late becomes a short bar."""
    written, current = piece.bar_lines(), Bars(metre=piece.bars[0].metre)
    changes = [current]
    for (start, end), shift in zip(spans, shifts, strict=True):
        first = [bar for bar in written if bar.start <= start][-1]
        joined = Bars(start, first.metre, first.position_at(start))
        for bar in [joined, *(bar for bar in written if start < bar.start < end)]:
            if (bar.metre, bar.position) != (current.metre, current.position_at(bar.start + shift)):
                left = bar.quarters - bar.position
                short = Metre(left.numerator, 4 * left.denominator)
                plain = not bar.position or short.unit not in (4, 8, 16, 32)
                changes.append(current := Bars(bar.start + shift, bar.metre if plain else short))
    return [(float(change.start), change.metre) for change in changes]


def _as_played(lines: list[Line]) -> list[Line]:
    """Between the notes that were played, time is stretched evenly."""
    played = sorted((note.start, note.end, note.played) for line in lines for note in line if note.played)
    anchors: dict[Fraction, float] = {start: touch.start for start, _, touch in reversed(played)}
    anchors = {end: touch.end for _, end, touch in played} | anchors
    written = sorted(anchors)
    clock = np.maximum.accumulate([anchors[time] for time in written])
    points = np.array(written, float)

    def heard(time: Fraction) -> float:
        return float(np.interp(float(time), points, clock))

    velocity = max(round(_UNDER_THE_MELODY * np.mean([touch.velocity for *_, touch in played])), 1)
    return [
        [
            note._replace(played=note.played or Played(heard(note.start), heard(note.end), velocity))
            for note in line
        ]
        for line in lines
    ]


def _as_written(line: Line, velocity: int) -> Line:
    return [note._replace(played=Played(float(note.start), float(note.end), velocity)) for note in line]


def _touch(note: Note) -> Played:
    assert note.played
    return note.played


def _notes(voice: int, line: Line) -> Timed:
    timed: Timed = []
    next_start: dict[int, float] = {}
    for note in reversed(line):
        start, end, velocity = _touch(note)
        end, next_start[note.pitch] = min(end, next_start.get(note.pitch, end)), start
        timed.append((end, mido.Message("note_off", channel=voice, note=note.pitch)))
        timed.append((start, mido.Message("note_on", channel=voice, note=note.pitch, velocity=velocity)))
    return timed[::-1]


def _conductor(piece: Piece, metres: list[tuple[float, Metre]], tempos: list[tuple[float, float]]) -> Timed:
    tonic = str(piece.key).split()[0]
    return [
        (0, mido.MetaMessage("key_signature", key=tonic + "m" * piece.key.minor)),
        *(
            (at, mido.MetaMessage("time_signature", numerator=count, denominator=unit))
            for at, (count, unit) in metres
        ),
        *(
            (at, mido.MetaMessage("set_tempo", tempo=min(mido.bpm2tempo(bpm), 0xFFFFFF)))
            for at, bpm in tempos
        ),
    ]


def _track(name: str, timed: Timed) -> mido.MidiTrack:
    track, before = mido.MidiTrack([mido.MetaMessage("track_name", name=name)]), 0
    for time, message in sorted(timed, key=lambda each: each[0]):
        tick = round(time * _TICKS_PER_QUARTER)
        track.append(message.copy(time=tick - before))
        before = tick
    return track
