"""The options that the chorale commands share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from latentd.chorale import VOICES
from latentd.cli import common

if TYPE_CHECKING:
    from latentd.chorale.music.keys import Key

Option = Callable[[Any], Any]


def parse_key(_context: click.Context, _option: click.Parameter, text: str | None) -> "Key | None":
    from latentd.chorale.music.keys import Key

    return None if text is None else Key.parse(text)


def number(flag: str, low: float, high: float, default: float, about: str | None = None) -> Option:
    kind = click.FloatRange(low, high)
    return click.option(flag, type=kind, default=default, callback=_refuse_nan, help=about)


def voices(flag: str, name: str, about: str) -> Option:
    kind = click.Choice(VOICES, case_sensitive=False)
    return click.option(
        flag, name, type=kind, multiple=True, callback=_number_voices, help=f"{about} Repeatable."
    )


def files(command: common.Command) -> common.Command:
    output = click.option(
        "-o", "--output", type=click.Path(path_type=Path), required=True, help="A file, or a folder."
    )
    return click.argument("files", nargs=-1, required=True, type=common.FILE)(
        output(common.force_option(command))
    )


def tune(command: common.Command) -> common.Command:
    """They are the arguments of `read_tune`."""
    key = click.option(
        "--key", callback=parse_key, help="The tune's, as in G or F#m. Found by ear if left out."
    )
    tracks = click.option(
        "--track", "tracks", type=click.IntRange(1), multiple=True, help="A part to keep, from 1. Repeatable."
    )
    return key(tracks(voices("--voice", "voices", "Which voice that part is, or a voice to keep.")(command)))


ending = click.option(
    "--format", "ending", metavar="ENDING", help="Of files in a folder: mid, musicxml, wav..."
)
model = click.option("--model", default="keys", metavar="MODEL", help="What plays an audio file.")
weights = click.option("--weights", type=common.FILE, help="From `chorale train`; or the bundled ones.")
data = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A folder of four-part pieces, or JSB's JSON file. music21's Bach chorales if left out.",
)


def _number_voices(_context: click.Context, _option: click.Parameter, names: Sequence[str]) -> list[int]:
    return [VOICES.index(name) for name in names]


def _refuse_nan(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if math.isnan(value):
        raise click.BadParameter("it must be a number")
    return value
