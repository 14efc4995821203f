"""A folder of recordings: which files count, what their names say, and whose they are."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
import pydantic

from latentd.errors import UserError
from latentd.files import read_text

SOURCE_FILE = "source.json"
_MAX_SOURCE_BYTES = 1 << 16
_PAPER_NAME = re.compile(r"[^_]+_([^_]+)_(?:[fmp]|ff|mf|mp|pp)_\d+", re.IGNORECASE)
# The authors' later set, as in `piano_3_Af_d_m_45`: octave, root, quality, dynamic and take
_LATER_NAME = re.compile(r"[^_]+_(\d)_([A-G])([nf])_([jnda])_[fmp]_\d+")
_LATER_WORDS = {"n": "", "f": "b"}, {"j": "", "n": "m", "d": "dim", "a": "aug"}
_NSYNTH_NAME = re.compile(r"([a-z_]+)_(?:acoustic|electronic|synthetic)_\d{3}-\d{3}-\d{3}")
# libsndfile cannot read the last row. They are sounds all the same, so their being skipped is said.
_SOUND_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au"),
    *(".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".m4a", ".aac", ".wma", ".wv"),
}
_USUAL_SHARE = 0.1
_LEAST_TWINS, _LEAST_UNNAMED = 4, 100

Result = TypeVar("Result")
_Word = Annotated[str, pydantic.StringConstraints(pattern=r"^[^\p{Cc}\s_]{1,80}$")]


class Source(pydantic.BaseModel, extra="forbid"):  # Or a misspelt key would lose its credit without a word.
    credit: str = ""
    licence: str = ""
    pad: list[Annotated[list[_Word], pydantic.Field(min_length=1)]] = []  # Rows of regions, from the top
    # After the pad's two, each with its words from low to high
    axes: dict[_Word, Annotated[list[_Word], pydantic.Field(min_length=2)]] = {}


def find_recordings(folder: Path) -> list[Path]:
    """In subfolders too, or else the one file that `folder` is."""
    found = sorted(_walk(folder, set())) if folder.is_dir() else [folder]
    if not found:
        raise UserError(f"{folder} holds no recordings; it needs WAV, AIFF, FLAC, Ogg or MP3 files")
    return found


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links to folders, each once. Hidden files, such as macOS's `._x.wav`, are not recordings."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.suffix.lower() in _SOUND_SUFFIXES and path.is_file():
            yield path


def label_of(path: Path) -> str | None:
    """The region in a name like `piano_Am2_f_0`."""
    stem = unicodedata.normalize("NFC", path.stem)
    if later := _LATER_NAME.fullmatch(stem):
        return f"{later[2]}{_LATER_WORDS[0][later[3]]}{_LATER_WORDS[1][later[4]]}@{later[1]}"
    match = _PAPER_NAME.fullmatch(stem) or _NSYNTH_NAME.fullmatch(stem)
    return match[1][:80] if match and match[1].isprintable() else None


def words_of(path: Path) -> list[str]:
    """Of a file's name, and then its folder's: `G7@3_mf_held` has `G7`, `@3`, `mf` and `held`."""
    return re.findall(r"@?[^\s_@]+", unicodedata.normalize("NFC", f"{path.stem} {path.parent.name}"))


def timbre_of(path: Path, folder: Path) -> str | None:
    """The instrument of a single note: NSynth's family, or else the subfolder that it is in."""
    if match := _NSYNTH_NAME.fullmatch(path.stem):
        return match[1]
    parts = path.relative_to(folder).parts
    name = unicodedata.normalize("NFC", parts[0])[:80] if len(parts) > 1 else ""
    return name if name and name.isprintable() else None


def read_source(folder: Path) -> Source:
    path = folder / SOURCE_FILE
    if not path.exists():
        return Source()
    try:
        source = Source.model_validate_json(read_text(path, _MAX_SOURCE_BYTES))
    except pydantic.ValidationError as error:
        wanted = '{"credit": "...", "licence": "..."}'
        where, why = "".join(f"{part}: " for part in error.errors()[0]["loc"]), error.errors()[0]["msg"]
        raise UserError(f"{path}: {where}{why}; it should be like {wanted}") from error
    if source.axes and not source.pad:
        raise UserError(f'{path} has "axes" but no "pad"; add the rows of regions')
    return source


def attempt(work: Callable[[Path], Result], path: Path) -> Result | UserError:
    try:
        return work(path)
    except UserError as error:
        return error
    except OSError as error:
        return UserError(f"{path}: {error.strerror}")


def without_failures(results: Iterable[Result | UserError], say: Callable[[str], None]) -> Iterator[Result]:
    """One bad file does not stop the rest, and is named with its reason."""
    for result in results:
        if isinstance(result, UserError):
            say(f"skipped: {result}")
        else:
            yield result


def hold_out(paths: Sequence[Path], share: float | None, seed: int) -> set[Path]:
    """Unless a `share` is asked for, only takes that have twins, so that no sound goes missing."""
    takes: dict[str, list[Path]] = {}
    for path in paths:
        takes.setdefault(
            str(path.parent / re.sub(r"_\d+$", "", path.stem)) if label_of(path) else "", []
        ).append(path)
    random = np.random.default_rng(seed)
    held = set()
    for name, group in takes.items():
        if len(group) >= (_LEAST_TWINS if name else _LEAST_UNNAMED) and (name or share):
            count = round((_USUAL_SHARE if share is None else share) * len(group))
            held |= {group[index] for index in random.permutation(len(group))[:count]}
    return held
