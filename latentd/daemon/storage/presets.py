"""Presets: the whole state, as one JSON file each. They are reached by name, never by path."""

import re
import shutil
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from latentd.errors import UserError, suggest
from latentd.files import read_text, write_text
from latentd.parameters import MAX_AXES, setting_values
from latentd.paths.path import LONGEST_BEATS, MAX_STEPS, SHORTEST_BEATS, Motion, PadPath, Step

MAX_PRESETS = 256
MAX_BYTES = 8 << 20
LAST = "last"  # The one that `--remember` keeps
_NAME = re.compile(r"\w[\w -]{0,39}")

_Point = Annotated[
    tuple[Annotated[float, pydantic.Field(ge=0, le=1)], ...], pydantic.Field(max_length=MAX_AXES)
]
_Beats = Annotated[float, pydantic.Field(ge=SHORTEST_BEATS / 2, le=1e3 * LONGEST_BEATS)]


class StoredPath(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    name: str
    steps: list[tuple[_Beats, Motion, _Point, str]] = pydantic.Field(min_length=1, max_length=MAX_STEPS)

    @classmethod
    def of(cls, path: PadPath) -> "StoredPath":
        return cls(name=path.name, steps=[path[index] for index in range(len(path))])

    def restored(self) -> PadPath:
        return PadPath.of(self.name, [Step(*each) for each in self.steps])


class Preset(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    format_version: Literal[1] = 1
    model: str
    position: _Point
    z: tuple[float, ...] = pydantic.Field((), max_length=MAX_AXES)  # If the last move was to a raw z
    settings: dict[str, bool | float | str]
    path: StoredPath | None = None  # If one was chosen


def preset_names(folder: Path) -> list[str]:
    return sorted(
        (each.stem for each in folder.glob("*.json") if _NAME.fullmatch(each.stem)), key=str.casefold
    )


def read_preset(folder: Path, name: str) -> Preset:
    names = preset_names(folder)
    if not (file := _file_of(folder, name, names)):
        way_out = suggest(name, names) if names else "store one with /latentd/store"
        raise UserError(f"there is no preset {name[:40]!r} in {folder}; {way_out}")
    try:
        preset = Preset.model_validate_json(read_text(file, MAX_BYTES))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format_version",):
            raise UserError(f"{file} is from a newer latentd; upgrade to open it") from error
        raise UserError(f"{file} is damaged: {'.'.join(map(str, first['loc']))} {first['msg']}") from error
    try:
        setting_values(preset.settings)
    except UserError as error:
        raise UserError(f"{file}: {error}") from error
    return preset


def write_preset(folder: Path, name: str, preset: Preset) -> None:
    if not _NAME.fullmatch(name):
        raise UserError(f"a preset's name is up to 40 letters, digits, spaces and dashes, not {name[:50]!r}")
    names = preset_names(folder)
    file = _file_of(folder, name, names)
    if not file and len(names) >= MAX_PRESETS:
        raise UserError(f"{folder} holds {MAX_PRESETS} presets, which is the limit; delete some")
    if file and name != LAST:  # A store button is easily hit in place of a recall.
        shutil.copyfile(file, file.with_name(f"{file.name}.bak"))
    write_text(file or folder / f"{name}.json", preset.model_dump_json() + "\n")


def _file_of(folder: Path, name: str, names: list[str]) -> Path | None:
    """Letter case does not count, as on the file systems of macOS and Windows."""
    return next((folder / f"{each}.json" for each in names if each.casefold() == name.casefold()), None)
