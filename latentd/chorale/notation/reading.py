"""Reads a file of any format, and decides which of its parts are which voices."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.music.frames import BASS, MASKED, RANGES, SOPRANO, TENOR
from latentd.chorale.music.key_finding import find_key
from latentd.chorale.music.keys import Key
from latentd.chorale.music.piece import MAX_QUARTERS, Piece, notate
from latentd.chorale.notation import suffixes
from latentd.chorale.notation.source import Part, Source
from latentd.chorale.notation.tokens import read_tokens
from latentd.errors import UserError

_MELODY_NAMES = ("melod", "voice", "vocal", "lead", "tune", "sopran")


class Tune(NamedTuple):
    piece: Piece
    source: Source
    kept: dict[int, Part]  # By voice
    remarks: list[str]


def read_source(path: Path) -> Source:
    suffix = path.suffix.lower()
    if suffix in suffixes.MIDI:
        from latentd.chorale.notation.midi_reader import read_midi

        source = read_midi(path)
    elif suffix in suffixes.MUSICXML:
        from latentd.chorale.notation.musicxml_reader import read_musicxml

        source = read_musicxml(path)
    elif suffix in suffixes.TEXT:
        source = _text_source(path)
    else:
        raise UserError(f"{path} needs one of these endings: {', '.join(suffixes.ALL)}")
    if source.quarters > MAX_QUARTERS:
        raise UserError(f"{path} is over the limit of {MAX_QUARTERS} quarter notes; split it")
    if not any(map(_has_notes, source.parts)):
        raise UserError(f"{path} has no notes; choose a file with a tune")
    return source


def read_tune(
    path: Path,
    tracks: Sequence[int] = (),
    voices: Sequence[int] = (),
    key: Key | None = None,
    whole: bool = False,
) -> Tune:
    """`tracks` count from 1, and go to `voices` in turn. All of four parts are kept only if `whole`."""
    source = read_source(path)
    remarks = list(source.remarks)
    kept = _choose(path, source.parts, tracks, voices, whole, remarks)
    remarks += [
        f"the {VOICES[voice]} has chords; kept the top line"
        for voice, part in kept.items()
        if part.has_chords
    ]
    piece = piece_of(source, kept, key)
    if not (key or source.key):
        remarks.append(f"heard {piece.key}; name another with --key")
    return Tune(piece, source, kept, remarks)


def read_piece(path: Path) -> Piece | None:
    """A piece in four parts, or None if the file holds another number, or has masks."""
    source = read_source(path)
    parts = [part for part in source.parts if _has_notes(part) and not _has_masks(part)]
    return piece_of(source, _in_order(parts)) if len(parts) == len(VOICES) else None


def piece_of(source: Source, kept: dict[int, Part], key: Key | None = None) -> Piece:
    lines = tuple(kept[voice].line if voice in kept else None for voice in range(len(VOICES)))
    if not (key := key or source.key):
        sung = [notes for line in lines if (notes := [note for note in line or () if note.pitch >= 0])]
        closing = [notes for line in sung if (notes := [note for note in line if note.end > source.key_from])]
        key = find_key(closing or sung, source.sharps)
    tempo = (
        source.written_tempo or [tempo for at, tempo in source.tempos if at <= source.bars[0].position][-1]
    )
    return Piece(lines, source.quarters, key, source.bars, tempo)


def read_text(path: Path) -> Piece:
    """Text that names no key is in C major or A minor."""
    source = _text_source(path)
    if not any(map(_has_notes, source.parts)):
        raise UserError(f"{path} has only rests and masks; choose a file with a tune")
    return piece_of(source, dict(enumerate(source.parts)))


def _text_source(path: Path) -> Source:
    text = read_tokens(path)
    piece = notate(text.chorale).stretched(Fraction(16, text.grid))
    parts = [Part(name, line or []) for name, line in zip(VOICES, piece.lines, strict=True)]
    return Source(parts, piece.quarters, piece.bars, ((0.0, text.tempo),), key=text.chorale.key, sharps=0)


def _choose(
    path: Path,
    parts: list[Part],
    tracks: Sequence[int],
    voices: Sequence[int],
    whole: bool,
    remarks: list[str],
) -> dict[int, Part]:
    numbers = [number for number, part in enumerate(parts, 1) if _has_notes(part)]
    listing = ", ".join(
        f"{number} {parts[number - 1].name[:24]!r}".removesuffix(" ''") for number in numbers[:16]
    )
    if missing := [number for number in tracks if number not in numbers]:
        raise UserError(f"{path} has no notes in --track {missing[0]}; it has {listing}")
    if len(set(voices)) < len(voices) or (tracks and len(tracks) != (len(voices) or 1)):
        raise UserError("give one --voice for each --track, and each voice once")
    if tracks:
        chosen = [parts[number - 1] for number in tracks]
        return dict(sorted(zip(voices or [_voice_for(chosen[0], remarks)], chosen, strict=True)))
    sounding = [parts[number - 1] for number in numbers]
    choir = _in_order(sounding) if len(sounding) == len(VOICES) else _named(sounding)
    if voices and set(voices) <= choir.keys():
        return {voice: choir[voice] for voice in sorted(voices)}
    if len(voices) > 1:
        raise UserError(f"{path} does not name its voices; give a --track for each --voice, from {listing}")
    masked = any(map(_has_masks, sounding))
    if not voices and len(choir) == len(sounding) and (len(choir) < len(VOICES) or whole or masked):
        return choir
    if not voices and whole and len(choir) == len(VOICES):
        remarks.append(f"kept the four voices, of {listing}")
        return choir
    melody = _named(sounding).get(SOPRANO) or max(sounding, key=_melodiousness)
    voice = voices[0] if voices else _voice_for(melody, remarks)
    if len(sounding) > 1:
        number = next(number for number in numbers if parts[number - 1] is melody)
        remarks.append(
            f"kept track {number} as the {VOICES[voice]}; --track and --voice choose among {listing}"
        )
    return {voice: melody}


def _voice_for(melody: Part, remarks: list[str]) -> int:
    """There is no room for three voices under a low tune, so they go round it."""
    middle = np.median([note.pitch for note in melody.line if note.pitch >= 0])
    voice = next((voice for voice in (SOPRANO, TENOR) if middle >= RANGES[voice, 0]), BASS)
    if voice != SOPRANO:
        remarks.append(f"the tune lies low, so it is the {VOICES[voice]}; name another with --voice")
    return voice


def _named(parts: list[Part]) -> dict[int, Part]:
    words = [{word.strip(".,:") for word in part.name.lower().split()} for part in parts]
    names = (
        {"soprano", "sopran", "s"},
        {"alto", "alt", "a"},
        {"tenor", "tenore", "t"},
        {"bass", "basso", "b"},
    )
    found = {
        voice: [part for part, its in zip(parts, words, strict=True) if its and its <= known | {"1", "i"}]
        for voice, known in enumerate(names)
    }
    return {voice: matches[0] for voice, matches in found.items() if matches}


def _in_order(parts: list[Part]) -> dict[int, Part]:
    named = _named(parts)
    return named if len(named) == len(VOICES) else dict(enumerate(sorted(parts, key=_height, reverse=True)))


def _melodiousness(part: Part) -> tuple[bool, bool, float]:
    named = any(name in part.name.lower() for name in _MELODY_NAMES)
    return named, part.staff is not None and any(note.lyric for note in part.line), _height(part)


def _height(part: Part) -> float:
    return float(np.mean([note.pitch for note in part.line if note.pitch >= 0]))


def _has_masks(part: Part) -> bool:
    return any(note.pitch == MASKED for note in part.line)


def _has_notes(part: Part) -> bool:
    return any(note.pitch >= 0 for note in part.line)
