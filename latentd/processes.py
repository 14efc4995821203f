"""Child processes that leave stopping to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

# Windows has no SIGHUP, and only Windows has SIGBREAK.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def start_quietly(name: str, target: Callable[..., None], *arguments: Any) -> Any:
    process = multiprocessing.get_context("spawn").Process(None, target, name, arguments)  # JAX cannot fork.
    # Ctrl-C goes to the whole process group. The child inherits this, and ignores it.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    return process


def end_with_parent() -> None:
    """Call first thing in the child."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    for number in STOP_SIGNALS:  # On Windows a child inherits none of this.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
