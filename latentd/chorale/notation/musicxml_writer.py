"""Writes a piece as MusicXML on four staves, with music21."""

import bisect
import copy
import itertools
import warnings
import zipfile
from fractions import Fraction
from pathlib import Path

from music21 import (
    bar,
    clef,
    duration,
    expressions,
    harmony,
    instrument,
    key,
    metadata,
    meter,
    note,
    pitch,
    spanner,
    stream,
    tempo,
    tie,
)
from music21.exceptions21 import Music21Exception
from music21.musicxml.m21ToXml import GeneralObjectExporter

from latentd.chorale import VOICES
from latentd.chorale.music.frames import SOPRANO
from latentd.chorale.music.keys import Key
from latentd.chorale.music.moods import change_of
from latentd.chorale.music.piece import Line, Note, Piece
from latentd.chorale.notation.reading import Tune
from latentd.errors import UserError
from latentd.files import written_atomically

_SINGERS = (instrument.Soprano, instrument.Alto, instrument.Tenor, instrument.Bass)
_CLEFS = (clef.TrebleClef, clef.TrebleClef, clef.Treble8vbClef, clef.BassClef)
# Between major and minor. Any further, as from Db major to C# minor, and all is respelt.
_PARALLEL_SHARPS = 3
_TIES = {(False, True): "start", (True, True): "continue", (True, False): "stop"}  # From before, and on
_CONTAINER = '<container><rootfiles><rootfile full-path="score.musicxml"/></rootfiles></container>'


def write_musicxml(path: Path, piece: Piece, tune: Tune | None, pace: float) -> None:
    """The tune's voices stay as their file wrote them, but for a mood's notes, signature and pace."""
    parts = {voice: part for voice, part in (tune.kept if tune else {}).items() if part.staff is not None}
    more_sharps = piece.key.sharps - tune.piece.key.sharps if tune else 0
    pattern = next((part.staff for part in parts.values()), None) or _empty_staff(piece)
    for staff in {pattern, *(part.staff for part in parts.values())}:
        _change_signatures(staff, more_sharps)
    score = stream.Score([(tune and tune.source.credits) or metadata.Metadata()])
    score.metadata.title = score.metadata.bestTitle or piece.title or path.stem
    score.metadata.composer = score.metadata.composer or ""  # Or music21 names itself.
    for voice, line in enumerate(piece.lines):
        if voice in parts and not parts[voice].has_chords and abs(more_sharps) <= _PARALLEL_SHARPS:
            parts[voice].staff.partName = parts[voice].name or VOICES[voice].title()
            score.insert(0, parts[voice].staff)
            if more_sharps:
                _recolour(parts[voice].staff, line or [], piece.key)
        else:
            score.insert(0, _staff(voice, line or [], pattern, piece.key))
    _mark_tempo(score, piece.tempo, pace)
    try:
        with warnings.catch_warnings(action="ignore"):
            for staff in score.parts:
                _keep_long_bars(staff)
            data = GeneralObjectExporter().parse(score)
    except Music21Exception as error:
        raise UserError(f"{path} cannot be notated ({str(error)[:200]}); write a .mid file") from error
    with written_atomically(path) as draft:
        if path.suffix.lower() != ".mxl":
            draft.write_bytes(data)
            return
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("mimetype", "application/vnd.recordare.musicxml", zipfile.ZIP_STORED)
            archive.writestr("META-INF/container.xml", _CONTAINER)
            archive.writestr("score.musicxml", data)


def _mark_tempo(score: stream.Score, quarters_a_minute: float, pace: float) -> None:
    marks = list(score[tempo.MetronomeMark])
    if not marks:
        first = score.parts[SOPRANO].getElementsByClass(stream.Measure)[0]
        first.insert(0, tempo.MetronomeMark(number=round(quarters_a_minute * pace)))
    for mark in marks:
        if pace != 1 and (number := mark.number or mark.numberSounding):
            mark.number, mark.numberSounding = round(number * pace), None


def _keep_long_bars(staff: stream.Part) -> None:
    """music21 would push what overfills a bar on top of the next one. An unseen signature makes room."""
    written, was_long = meter.TimeSignature("4/4"), False
    for measure in staff.getElementsByClass(stream.Measure):
        written = measure.timeSignature or written
        is_long = measure.highestTime > written.barDuration.quarterLength
        if is_long and not staff.streamStatus.beams:
            staff.makeBeams(inPlace=True)  # Under such a signature, it would fail.
        if is_long or was_long:
            signature = copy.deepcopy(written)
            signature.style.hideObjectOnPrint |= measure.timeSignature is None
            if is_long:
                signature.barDuration = duration.Duration(measure.highestTime)
            measure.timeSignature = signature
        was_long = is_long


def _empty_staff(piece: Piece) -> stream.Part:
    staff, bars, metre = stream.Part(), piece.bar_lines(), None
    ends = [*(each.start for each in bars[1:]), piece.quarters]
    for number, (each, end) in enumerate(zip(bars, ends, strict=True), 0 if bars[0].position else 1):
        measure = stream.Measure([note.Rest(end - each.start)], number=number)
        measure.paddingLeft = each.position
        if each.metre != metre:
            measure.timeSignature, metre = meter.TimeSignature(str(each.metre)), each.metre
        if not each.start:
            measure.keySignature = key.KeySignature(piece.key.sharps).asKey(str(piece.key).split()[1])
        staff.insert(each.start, measure)
    measure.rightBarline = bar.Barline("final")
    return staff


def _change_signatures(staff: stream.Part, more_sharps: int) -> None:
    measures = list(staff.getElementsByClass(stream.Measure))
    for measure in measures if more_sharps else ():
        if measure.keySignature or measure is measures[0]:
            sharps = (measure.keySignature and measure.keySignature.sharps) or 0
            measure.keySignature = key.KeySignature(sharps + more_sharps)
    for each in staff.recurse().notes if more_sharps else ():
        for its in each.pitches:
            if its.accidental:
                its.accidental.displayStatus = None


def _recolour(staff: stream.Part, line: Line, new_key: Key) -> None:
    """Its notes become those of `line`, its grace notes go with them, and its chord symbols go."""
    staff.remove(list(staff[harmony.Harmony]), recurse=True)
    starts = [each.start for each in line]
    for written in staff.flatten().notes:
        for its in written.pitches:
            if written.quarterLength:
                change = line[bisect.bisect_right(starts, Fraction(written.offset)) - 1].pitch - its.midi
            else:
                change = change_of((its.midi - new_key.tonic) % 12, new_key.minor)
            if change:
                its.accidental = pitch.Accidental(its.alter + change)
    staff.streamStatus.accidentals = False


def _staff(voice: int, line: Line, pattern: stream.Part, home: Key) -> stream.Part:
    """In the bars of `pattern`, with its signatures and repeats."""
    name = VOICES[voice].title()
    staff, models = stream.Part([_SINGERS[voice]()]), list(pattern.getElementsByClass(stream.Measure))
    staff.partName = name
    edges = [*(Fraction(model.offset) for model in models), Fraction(pattern.highestTime)]
    signatures = [model.keySignature.sharps or 0 for model in models if model.keySignature] or [0]
    ends, copies, spelling, metre = [each.end for each in line], {}, home, meter.TimeSignature("4/4")
    for model, start, end in zip(models, edges, edges[1:], strict=False):
        measure = copies[id(model)] = stream.Measure(number=model.measureNumberWithSuffix())
        measure.showNumber, measure.paddingLeft = model.showNumber, model.paddingLeft
        for sign in ("timeSignature", "keySignature", "leftBarline", "rightBarline"):
            if getattr(model, sign) is not None:
                setattr(measure, sign, copy.deepcopy(getattr(model, sign)))
        if model is models[0]:
            measure.clef = _CLEFS[voice]()
        if model.keySignature:
            spelling = Key(home.sharps + (model.keySignature.sharps or 0) - signatures[-1], home.minor)
        metre = model.timeSignature or metre
        missing = Fraction(metre.barDuration.quarterLength) - Fraction(model.paddingLeft) - (end - start)
        measure.paddingRight = max(missing, Fraction(0))
        sounding = line[bisect.bisect_right(ends, start) : bisect.bisect_left(ends, end) + 1]
        # In compound time a note is cut where it crosses a beat, so that the beats stay in view.
        compound = metre.denominator == 8 and metre.numerator % 3 == 0
        beat = Fraction(3, 2) if compound else None
        _fill(measure, sounding, start, end, spelling, beat)
        staff.insert(start, measure)
    for bracket in pattern.getElementsByClass(spanner.RepeatBracket):
        under = [copies[id(each)] for each in bracket.getSpannedElements() if id(each) in copies]
        staff.insert(0, spanner.RepeatBracket(under, number=bracket.number))
    return staff


def _fill(
    measure: stream.Measure, line: Line, start: Fraction, end: Fraction, spelling: Key, beat: Fraction | None
) -> None:
    now, bar_line = start, start - Fraction(measure.paddingLeft)
    for each in (each for each in line if each.start < end and each.pitch >= 0):
        if each.start > now:
            measure.append(note.Rest(each.start - now))
        first, now = max(each.start, start), min(each.end, end)
        cuts = _beats_within(first, now, bar_line, beat) if beat else ()
        for left, right in itertools.pairwise(sorted({first, *cuts, now})):
            written = note.Note(_spelt(each, spelling), quarterLength=right - left)
            if tied := _TIES.get((each.start < left, each.end > right)):
                written.tie = tie.Tie(tied)
            if each.lyric and each.start == left:
                written.lyric = each.lyric
            if each.fermata and each.end == right:
                written.expressions.append(_fermata())
            measure.append(written)
    if now < end:
        measure.append(note.Rest(end - now))


def _beats_within(start: Fraction, end: Fraction, bar_line: Fraction, beat: Fraction) -> set[Fraction]:
    """The first and the last."""
    found = (start + (bar_line - start) % beat, end - (end - bar_line) % beat)
    return {time for time in found if start < time < end}


def _spelt(each: Note, spelling: Key) -> pitch.Pitch:
    letter, alter, octave = spelling.spell(each.pitch, each.letter)
    return pitch.Pitch(step=letter, octave=octave, accidental=alter or None)  # type: ignore[arg-type]


def _fermata() -> expressions.Fermata:
    sign = expressions.Fermata()
    sign.type = "upright"
    return sign
