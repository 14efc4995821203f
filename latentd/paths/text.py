"""Paths as text: a line for each step, such as `Am2 2`, `0.3,0.7 1/2 glide` or `rest 1`."""

import re
from functools import cache, partial
from pathlib import Path

from latentd.errors import UserError
from latentd.files import read_text
from latentd.model.pad import Pad
from latentd.parameters import TEMPO, setting_values
from latentd.paths.path import LONGEST_BEATS, MAX_STEPS, SHORTEST_BEATS, Motion, PadPath, Step

MAX_BYTES = 2 << 20
_MAX_LINE_CHARS = 300
_MOTIONS = {each.name.lower(): each for each in (Motion.STEP, Motion.GLIDE, Motion.DRAG)}
_COMMENT = re.compile(r"(^|\s)#.*")  # A sharp follows its letter with no space.
_DECIMAL = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_POINT = re.compile(rf"\(?\s*({_DECIMAL}(?:\s*,\s*{_DECIMAL})+)\s*\)?")
_LENGTH = re.compile(rf"(.*?)[\s,;:]+({_DECIMAL})(?:\s*/\s*([1-9][0-9]*))?(?:\s*beats?)?", re.I)
_STRAY_NUMBER = re.compile(r"[0-9][\s,;]+[0-9]|[\s,;](?!7$)[0-9]")  # As in `Am 2,5`; but `G 7` is a chord.
_TEMPO = re.compile(rf"(?:tempo|bpm)[\s:=]*({_DECIMAL})(?:\s*bpm)?", re.I)


def read_path(file: Path, pad: Pad) -> PadPath:
    return parse_path(read_text(file, MAX_BYTES), pad, file.stem, str(file))


def parse_path(text: str, pad: Pad, name: str, origin: str) -> PadPath:
    steps: list[Step] = []
    tempo, motion = None, Motion.STEP
    read_step = cache(partial(_read_step, pad))
    for number, whole_line in enumerate(text.splitlines(), 1):
        if not (line := _COMMENT.sub("", whole_line).strip()):
            continue
        try:
            if len(line) > _MAX_LINE_CHARS:
                raise UserError(f"it is over the limit of {_MAX_LINE_CHARS} characters")
            if line.lower() in _MOTIONS:
                motion = _MOTIONS[line.lower()]
            elif given := _TEMPO.fullmatch(line):
                if steps or tempo:
                    raise UserError("a path has one tempo, which goes before its first step")
                tempo = setting_values({"tempo": float(given[1])})[TEMPO]
            elif len(steps) == MAX_STEPS:
                raise UserError(f"a path has at most {MAX_STEPS} steps")
            else:
                steps.append(read_step(line, motion))
        except UserError as error:
            raise UserError(f"{origin}, line {number}: {error}") from error
    if not steps:
        raise UserError(f"{origin} has no steps; write a chord and its beats on each line, as in `Am 2`")
    return PadPath.of(name, steps, tempo)


def format_path(path: PadPath, pad: Pad, tempo: float | None) -> str:
    lines = [f"tempo {tempo:g}"] if tempo else []
    for index in range(len(path)):
        where, length, motion = step_words(path[index], pad)
        lines.append(f"{where} {length} {motion}".removesuffix(" step"))
    return "\n".join(lines) + "\n"


def step_words(step: Step, pad: Pad) -> tuple[str, str, str]:
    """Its place, its length and its motion, as this pad's model would read them."""
    if step.motion == Motion.REST:
        return "rest", _length(step.beats), "step"
    is_named = step.region in pad.region_numbers and not _COMMENT.search(step.region)
    where = step.region if is_named else ",".join(map(_decimal, step.place[: pad.dims]))
    if is_named and pad.octaves and len(step.place) > 2:
        where += f"@{pad.octave_at(step.place)}"
    return where, _length(step.beats), step.motion.name.lower()


def _read_step(pad: Pad, line: str, motion: Motion) -> Step:
    *before, last = line.rsplit(maxsplit=1)
    if before and last.lower() in _MOTIONS:
        line, motion = before[0], _MOTIONS[last.lower()]
    where, beats = line, 1.0
    if not _POINT.fullmatch(line) and line not in pad.region_numbers and (parts := _LENGTH.fullmatch(line)):
        where, beats = parts[1], float(parts[2]) / int(parts[3] or 1)
    if not SHORTEST_BEATS <= beats <= LONGEST_BEATS:
        raise UserError(f"a step lasts from 1/{1 / SHORTEST_BEATS:g} to {LONGEST_BEATS} beats, not {beats:g}")
    if point := _POINT.fullmatch(where):
        place = tuple(map(float, point[1].split(",")))
        if len(place) > pad.dims or not all(0 <= value <= 1 for value in place):
            raise UserError(
                f"a point has up to {pad.dims} numbers from 0 to 1, and then a space: `0.3,0.7 2`"
            )
        return Step(beats, motion, place)
    if where.lower() in ("rest", "-") and where not in pad.region_numbers:
        return Step(beats, Motion.REST)
    if where not in pad.region_numbers and _STRAY_NUMBER.search(where + line[len(where) :][:1].strip()):
        raise UserError(f"{line!r} is not one place and one length; write as in `Am2 1.5` or `0.3,0.7 1/2`")
    return Step(beats, motion, pad.position_of(where), pad.regions[pad.find_region(where)])


def _length(beats: float) -> str:
    """Triplets stay exact, or a loop of them would drift from the beat."""
    thirds = round(beats * 3 * 128)
    if abs(beats * 3 * 128 - thirds) < 1e-6 and thirds % 3:
        twos = min(thirds & -thirds, 128)
        return f"{thirds // twos}/{3 * 128 // twos}"
    return _decimal(beats, 9)


def _decimal(value: float, digits: int = 5) -> str:
    return f"{value:.{digits}f}".rstrip("0").rstrip(".")
