"""What a command says while it works. It goes to standard error, so that results can be piped."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import rich.progress

Item = TypeVar("Item")


def say(line: str) -> None:
    print(_printable(line), file=sys.stderr, flush=True)


def progress_bars(transient: bool = False) -> "rich.progress.Progress":
    # Here, since every command imports this file and few draw a bar.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}"),
        console=console,
        transient=transient,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )


def track(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    with progress_bars() as bars:
        task = bars.add_task(title, total=total, note="")
        for item in items:
            yield item
            bars.advance(task)


@contextlib.contextmanager
def busy(title: str) -> Iterator[None]:
    """A pulsing bar, for work that cannot say how far it has come."""
    with progress_bars(transient=True) as bars:
        bars.add_task(_printable(title), total=None, note="")
        yield


def _printable(text: str) -> str:
    """A file's name may hold a terminal's control codes, or bytes that are no text."""
    return "".join(filter(str.isprintable, text))
