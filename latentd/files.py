"""Reads text within a limit, and writes files so that a failure loses nothing."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from latentd.errors import UserError


def default_config() -> Path:
    return platformdirs.user_config_path("latentd") / "config.toml"


def default_preset_dir() -> Path:
    return platformdirs.user_data_path("latentd") / "presets"


def typed_path(text: str | Path) -> Path:
    """Unlike Path.expanduser, it leaves a `~name` that is nobody's home as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def read_text(path: Path, max_bytes: int) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise UserError(f"{path} is over the limit of {max_bytes >> 10} kB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error


def write_text(path: Path, text: str) -> None:
    with written_atomically(path) as draft:
        draft.write_bytes(text.encode())


@contextlib.contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yields a draft's path, which replaces `path` only once it is whole, even in a power cut."""
    path = path.resolve()  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
