"""Reads MusicXML, with music21."""

import io
import math
import warnings
import zipfile
import zlib
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

from music21 import expressions, harmony, key, meter, note, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter

from latentd.chorale import DEFAULT_TEMPO
from latentd.chorale.music.frames import Metre
from latentd.chorale.music.piece import Bars, Note, top_line
from latentd.chorale.notation.repeats import played_spans
from latentd.chorale.notation.source import MAX_BYTES, MAX_NOTES, Part, Source
from latentd.errors import UserError

MAX_BARS = 4000  # Of all parts together
MAX_JUMPS = 32
_MAX_NUMBER = 128


def read_musicxml(path: Path) -> Source:
    try:
        root = _parse_xml(path)
        with warnings.catch_warnings(action="ignore"):
            importer = MusicXMLImporter()
            importer.xmlRootToScore(root, importer.stream)
            source = _source_of(importer.stream)
    except (UserError, OSError):
        raise
    except Exception as error:  # music21 raises nearly anything on a faulty score.
        reason = str(error)[:200] or type(error).__name__
        raise UserError(f"{path} is not readable MusicXML ({reason}); export it again") from error
    if len(source.spans) > MAX_JUMPS + 1:
        raise UserError(f"{path} is over the limit of {MAX_JUMPS} jumps for repeats; split it")
    return source


def _source_of(score: stream.Score) -> Source:
    score.toSoundingPitch(inPlace=True)
    parts = [_read_part(part) for part in score.parts]
    first = next((part.staff for part in parts if part.line), stream.Part())
    signatures = list(first.flatten().getElementsByClass(key.KeySignature))
    while len(signatures) > 1 and signatures[-1].sharps == signatures[-2].sharps:
        signatures.pop()
    marks = [(float(mark.offset), mark.getQuarterBPM()) for mark in score.flatten()[tempo.MetronomeMark]]
    tempos = {0.0: DEFAULT_TEMPO} | {at: bpm for at, bpm in marks if bpm and 4 <= bpm < 1000}
    return Source(
        parts,
        quarters=Fraction(score.highestTime),
        bars=_read_bars(first),
        sharps=signatures[-1].sharps if signatures else None,
        key_from=Fraction(signatures[-1].getOffsetInHierarchy(first)) if signatures else Fraction(0),
        tempos=tuple(tempos.items()),
        credits=score.metadata,
        spans=played_spans(first),
    )


def _sounding_notes(music: stream.Stream) -> list[note.NotRest]:
    """Notes and chords, without chord symbols, drums and grace notes. Offsets count from the start."""
    return [
        each
        for each in music.flatten().notes
        if each.pitches and each.quarterLength and not isinstance(each, harmony.Harmony)
    ]


def _read_part(part: stream.Part) -> Part:
    written = _sounding_notes(part)
    notes: list[Note] = []
    open_ties: dict[int, int] = {}
    for each in written:
        start = Fraction(each.offset)
        end = start + Fraction(each.quarterLength)
        fermata = any(isinstance(sign, expressions.Fermata) for sign in each.expressions)
        top = max(each.pitches)
        pitch = top.midi
        index = open_ties.pop(pitch, None)
        if index is not None and notes[index].end == start:
            notes[index] = notes[index]._replace(end=end, fermata=fermata or notes[index].fermata)
        else:
            index = len(notes)
            notes.append(Note(start, end, pitch, fermata, top.step, (each.lyric or "").split("\n")[0]))
        if each.tie and each.tie.type in ("start", "continue"):
            open_ties[pitch] = index
    line = top_line(notes)
    has_chords = len(line) < len(notes) or any(len(each.pitches) > 1 for each in written)
    return Part(part.partName or "", line, has_chords, part)


def _read_bars(part: stream.Part) -> tuple[Bars, ...]:
    found: list[Bars] = []
    metre = Metre()
    measures = list(part.getElementsByClass(stream.Measure))
    for measure in measures:
        if isinstance(signature := measure.timeSignature, meter.TimeSignature):
            metre = _metre_of(signature)
        here, length = Bars(Fraction(measure.offset), metre), Fraction(measure.quarterLength)
        expected = found[-1].position_at(here.start) if found and found[-1].metre == metre else None
        # A short bar is a pickup at the start, and otherwise the rest of a bar that a repeat sign cut.
        if length < here.quarters and (measure.paddingLeft or (not found and len(measures) > 1)):
            here = here._replace(position=-length % here.quarters)
        if expected != here.position and not (expected and expected + length <= here.quarters):
            found.append(here)
    return tuple(found) or (Bars(),)


def _metre_of(signature: meter.TimeSignature) -> Metre:
    """MIDI and token text have no metre such as 1/3, so that one is counted in 32nds."""
    beats, unit = signature.numerator, signature.denominator
    return Metre(beats, unit) if 32 % unit == 0 else Metre(math.ceil(32 * beats / unit), 32)


def _parse_xml(path: Path) -> ElementTree.Element:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) <= MAX_BYTES and data.startswith(b"PK"):
        data = _unpack(data)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB of MusicXML; export only the tune")
    root = ElementTree.fromstring(data)
    if root.tag != "score-partwise":
        raise ValueError(f"it holds <{root.tag[:40]}>, not <score-partwise>")
    if len(root.findall(".//note")) > MAX_NOTES or len(root.findall(".//measure")) > MAX_BARS:
        raise UserError(
            f"{path} is over the limit of {MAX_NOTES} notes or {MAX_BARS} bars in all; export only the tune"
        )
    _check_lengths(path, root)
    return root


def _check_lengths(path: Path, root: ElementTree.Element) -> None:
    """music21 takes time and memory in proportion to these numbers."""
    divisions = 1.0
    for element in root.iter():
        if element.tag == "divisions":
            divisions = float(element.text or 1)
        elif element.tag in ("duration", "beats", "beat-type", "multiple-rest", "staves", "alter"):
            size = sum(abs(float(term)) for term in (element.text or "0").split("+"))
            if not size / (divisions if element.tag == "duration" else 1) <= _MAX_NUMBER:
                raise UserError(
                    f"{path} has a <{element.tag}> over the limit of {_MAX_NUMBER}; export it again"
                )


def _unpack(data: bytes) -> bytes:
    """Reads no further than the limit, whatever sizes the archive claims."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            with archive.open("META-INF/container.xml") as file:
                listed = ElementTree.fromstring(file.read(1 << 16)).findall(".//{*}rootfile")
            with archive.open(listed[0].attrib["full-path"]) as file:
                return file.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, KeyError, IndexError) as error:
        raise ValueError("its archive is damaged, or lists no score") from error
