"""Options and checks that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from latentd.errors import UserError
from latentd.parameters import DEFAULT_VOICES, KEY, MAX_SAMPLE_RATE, MAX_VOICES, MIN_SAMPLE_RATE, SETTINGS

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)
SAMPLE_RATE = click.IntRange(MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)

model_option = click.option(
    "--model", default="chords", metavar="MODEL", help="A bundled name or a model file."
)
force_option = click.option("--force", is_flag=True, help="Replace output that exists.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
voices_option = click.option(
    "--voices", type=click.IntRange(1, MAX_VOICES), default=DEFAULT_VOICES, help="Whole chords at once."
)
mpe_option = click.option(
    "--mpe", is_flag=True, help="MPE on channels 2 to 16, for senders that do not announce it."
)
backend_option = click.option(
    "--backend", type=click.Choice(["auto", "cpu", "gpu"]), default="auto", help="Where JAX runs."
)


def setting_options(command: Command) -> Command:
    """A setting that is not given is None, since a preset or a path may have its own."""
    for each in reversed([each for each in SETTINGS if not each.is_switch]):
        kind: Any = (
            click.Choice(each.choices, False) if each.choices else click.FloatRange(each.low, each.high)
        )
        kind = str if each is KEY else kind  # It has too many spellings to list.
        about = f"{each.about} (default: {each.shown(each.default)})."
        command = click.option(f"--{each.name}", type=kind, help=about)(command)
    return command


def parse_numbers(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        numbers = (math.nan,)
    if not all(map(math.isfinite, numbers)):
        raise click.BadParameter(f"{text!r} is not numbers with commas between them, as in 0.3,0.7")
    return numbers


def checkpoint_for(output: Path, may_exist: bool) -> Path:
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if checkpoint.exists() and not may_exist:
        raise UserError(
            f"{checkpoint} holds a run that was stopped; pass --resume, or --force to start again"
        )
    return checkpoint


def check_output(path: Path, force: bool) -> None:
    """Before the work, so that none is lost to a path that cannot be written."""
    if path.exists() and not force:
        raise UserError(f"{path} exists; pass --force to replace it")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"{path} cannot be written, because {folder} is not a writable folder")
