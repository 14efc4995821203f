"""Chooses the harmoniser's chords between two blocks, where a short block has no time for it."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

from latentd.daemon.audio.priority import rise_above_the_desktop

_CALLBACK_ENDS_S = 0.0002  # Until the driver has its block, it must not have to wait for the GIL.


class Thinker:
    def __init__(self) -> None:
        self.failure: Exception | None = None
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def start(self, job: Callable[[], None]) -> None:
        """Call it last in the callback."""
        self._jobs.put(job)

    def _run(self) -> None:
        rise_above_the_desktop()  # Put off with the GIL in hand, it would hold up the callback.
        try:
            while True:
                job = self._jobs.get()
                time.sleep(_CALLBACK_ENDS_S)
                job()
        except Exception as error:
            self.failure = error
