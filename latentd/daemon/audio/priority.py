"""Real-time priority, where the system grants it."""

import contextlib
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

PRIORITY = 60


def set_priority(thread_id: int, priority: int = PRIORITY) -> bool:
    """Sets a thread's priority, unless JACK has; 0 is normal. Says whether it is real-time now.

    XLA hands part of every step to its pool thread, even a pool of one, so that gets the same priority.
    """
    if sys.platform != "linux":
        return True  # Core Audio and WASAPI raise their own threads.
    with contextlib.suppress(OSError):
        priority = priority and (os.sched_getparam(thread_id).sched_priority or priority)
        for each in (thread_id, *_xla_pool_threads()):
            os.sched_setscheduler(
                each, os.SCHED_FIFO if priority else os.SCHED_OTHER, os.sched_param(priority)
            )
        return priority > 0
    return False


def rise_above_the_desktop() -> None:
    """Gives the calling thread the lowest real-time priority, which is still under the callback's."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def sharpen_timers() -> None:
    """Windows rounds a wait up to 15.6 ms, unless the process asks for less."""
    if sys.platform == "win32":
        ctypes.windll.winmm.timeBeginPeriod(1)


@contextlib.contextmanager
def real_time() -> Iterator[bool]:
    """For timings. Nothing long may run inside it: a compilation would freeze the desktop."""
    thread_id = threading.get_native_id()
    gc.disable()
    try:
        yield set_priority(thread_id)
    finally:
        set_priority(thread_id, 0)
        gc.enable()


def _xla_pool_threads() -> list[int]:
    found = []
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # A thread may end meanwhile.
            if b"XLAEigen" in name.read_bytes():
                found.append(int(name.parent.name))
    return found
