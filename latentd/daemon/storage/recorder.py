"""`--record`: copies the output ring to disk on a thread of its own, so a slow disk holds up nothing."""

import contextlib
import logging
import threading
from pathlib import Path

from latentd.daemon.wire.shared import FRAMES_WRITTEN, RING_FRAMES, Shared
from latentd.outputs.take import Take

log = logging.getLogger(__name__)

_POLL_S = 0.1


class Recorder:
    """A new take begins when a file is full or the sample rate changes."""

    def __init__(self, wanted: Path, shared: Shared, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.take: Take | None = Take(wanted, sample_rate)
        self._wanted, self._shared = wanted, shared
        self._frames_read = 0
        self._finish = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(self.take,), name="recorder")
        self._thread.start()

    def close(self) -> None:
        self._finish.set()
        self._thread.join()

    def _run(self, take: Take) -> None:
        try:
            last_round = False
            while not last_round:
                last_round = self._finish.wait(_POLL_S)
                if take.full or take.sample_rate != self.sample_rate:
                    take.close()
                    take = self.take = Take(self._wanted, self.sample_rate)
                    log.info(f"the recording goes on in {take.path}")
                self._copy_to(take)
            take.close()
        except OSError as error:
            self.take = None
            log.warning(f"the recording {take.path} has stopped ({error.strerror}); the sound goes on")
            with contextlib.suppress(OSError):
                take.close()

    def _copy_to(self, take: Take) -> None:
        written = self._shared.counts[FRAMES_WRITTEN]
        start = max(self._frames_read, written - RING_FRAMES * 7 // 8)
        if lost := start - self._frames_read:
            log.warning(f"the disk is too slow: {lost / take.sample_rate:.1f} s are missing from {take.path}")
        take.write(self._shared.read_audio(start, written))
        self._frames_read = written
