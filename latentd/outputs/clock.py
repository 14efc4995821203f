"""`--device none` and `web`: no sound card, only a thread that keeps time."""

import threading
import time
from typing import ClassVar

from latentd.outputs.base import Output, Render, Routes

_MAX_CATCH_UP_S = 0.5  # A recording keeps its length through a hiccup, but not through a suspend.


class ClockOutput(Output):
    DESCRIPTIONS: ClassVar = {"none": "no device", "web": "the page"}

    def __init__(self, sample_rate: int, block_size: int, name: str) -> None:
        self.description, self.reopen_as = self.DESCRIPTIONS[name], name
        self.sample_rate, self.block_size = sample_rate, block_size
        self._closed = False

    def start(self, render: Render, routes: Routes | None) -> None:
        threading.Thread(target=self._run, args=(render,), daemon=True).start()

    def close(self) -> None:
        self._closed = True

    def _run(self, render: Render) -> None:
        due_s = time.perf_counter()
        while not self._closed:
            render(self.block_size, max(time.perf_counter() - due_s, 0), ())
            due_s += self.block_size / self.sample_rate
            wait_s = due_s - time.perf_counter()
            if wait_s > 0:
                time.sleep(wait_s)
            elif wait_s < -_MAX_CATCH_UP_S:
                due_s -= wait_s
