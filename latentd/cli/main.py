"""The entry point: gathers the commands, and turns every mistake by the user into one line and status 2."""

import io
import sys

import click

from latentd.cli import listing, offline, training
from latentd.cli.bench import bench
from latentd.cli.chorale import chorale
from latentd.cli.patch import patch
from latentd.cli.serve import latentd
from latentd.errors import UserError

for command in (
    listing.devices,
    listing.info,
    offline.render,
    offline.encode,
    offline.reconstruct,
    training.dataset,
    training.train,
    training.evaluate,
    training.draw,
    patch,
    chorale,
    bench,
):
    latentd.add_command(command)


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name need not fit a pipe's or a file's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        latentd.main(arguments, "latentd", standalone_mode=False)
    except click.ClickException as error:
        return _refuse(error.format_message())
    except UserError as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (click.Abort, KeyboardInterrupt):
        return 130
    return 0


def _refuse(reason: str) -> int:
    print("latentd:", " ".join(reason.split()), file=sys.stderr)
    return 2
