"""Progress bars, on standard error so that results can be piped."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import rich.console
import rich.progress

Item = TypeVar("Item")


def progress_bars() -> rich.progress.Progress:
    console = rich.console.Console(stderr=True)
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.TextColumn("{task.fields[note]}"))
    return rich.progress.Progress(
        *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
    )


def track(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    with progress_bars() as bars:
        task = bars.add_task(title, total=total, note="")
        for item in items:
            yield item
            bars.advance(task)
