"""Logging that a flood cannot fill and a stuck terminal cannot turn into a stuck instrument."""

import logging
import logging.handlers
import queue
import sys
import time
from collections import deque

_BURST = 10
_LINES_PER_S = 0.5
_PREFIX, _MONITOR = "latentd: ", "latentd.daemon.reports.monitor"
_GENEROUS = {_MONITOR: 100, "latentd.daemon.storage.configuring": 4}  # Lines that were asked for
_MAX_QUEUED = 1000


class RateLimit(logging.Filter):
    """Each module has its own allowance, so junk on the network cannot hide a lost device."""

    def __init__(self) -> None:
        super().__init__()
        self._allowances: dict[str, tuple[float, float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now_s = time.monotonic()
        scale = _GENEROUS.get(record.name, 1)
        lines, then_s, held_back = self._allowances.get(record.name, (_BURST * scale, now_s, 0))
        lines = min(lines + (now_s - then_s) * _LINES_PER_S * scale, _BURST * scale)
        if lines < 1:
            self._allowances[record.name] = lines, now_s, held_back + 1
            return False
        self._allowances[record.name] = lines - 1, now_s, 0
        if held_back:
            record.msg = f"{record.msg} (and {held_back} more lines)"
        return True


class RecentLines(logging.Handler):
    """For the page. Each line has a number, so that a page can tell which are new."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[tuple[int, str]] = deque(maxlen=8)
        self._count = 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != _MONITOR:
            self._count += 1
            self._lines.append((self._count, record.getMessage().removeprefix(_PREFIX)))

    def lines(self) -> list[tuple[int, str]]:
        return list(self._lines)


def start_logging(recent: RecentLines) -> logging.handlers.QueueListener:
    lines: queue.Queue[logging.LogRecord] = queue.Queue()
    handler = logging.handlers.QueueHandler(lines)
    handler.addFilter(RateLimit())
    handler.addFilter(lambda _record: lines.qsize() < _MAX_QUEUED)
    handler.setFormatter(logging.Formatter(_PREFIX + "%(message)s"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("latentd").setLevel(logging.INFO)
    listener = logging.handlers.QueueListener(lines, recent, logging.StreamHandler(sys.stderr))
    listener.start()
    return listener
