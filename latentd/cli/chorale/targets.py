"""Which file each input becomes, and the run through them."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from latentd.cli import common
from latentd.errors import UserError
from latentd.progress import say


def check_target(path: Path, endings: Sequence[str], force: bool) -> None:
    if path.suffix.lower() not in endings:
        raise UserError(f"{path} needs one of these endings: {', '.join(endings)}")
    common.check_output(path, force)


def plan_targets(
    files: Sequence[Path], output: Path, endings: Sequence[str], ending: str | None, force: bool
) -> dict[Path, Path]:
    """In a folder, each file keeps its name, with `ending` or else its own."""
    if output.is_dir() or not output.suffix or (len(files) > 1 and output.suffix.lower() not in endings):
        names = [f"{path.stem}.{ending.lstrip('.')}" if ending else path.name for path in files]
        targets = {path: output / name for path, name in zip(files, names, strict=True)}
    elif len(files) > 1:
        raise UserError(f"several files go to a folder; give -o DIR in place of {output}")
    else:
        targets = {files[0]: output}
    counts = Counter(target.name.casefold() for target in targets.values())  # As macOS and Windows see them
    inputs = {path.resolve() for path in files}
    for target in targets.values():
        if counts[target.name.casefold()] > 1:
            raise UserError(f"two files would both become {target}; rename one")
        if target.resolve() in inputs:
            raise UserError(f"{target} is an input, and would be lost; choose another -o")
        check_target(target, endings, force)
    return targets


def convert_each(targets: dict[Path, Path], convert: Callable[[Path, Path], list[str]]) -> None:
    """`convert` gives remarks. One bad file does not stop the others."""
    failed = []
    for path, target in targets.items():
        try:
            remarks = convert(path, target)
        except (UserError, OSError) as error:
            if len(targets) == 1:
                raise
            say(str(error))
            failed.append(path)
            continue
        for remark in remarks:
            say(f"{path}: {remark}")
        if len(targets) > 1:
            click.echo(target)
    if failed:
        raise UserError(f"{len(failed)} of {len(targets)} files failed, the first being {failed[0]}")
