"""Keeps the daemon in step with its config: reloads it when it changes, and saves what is learnt into it."""

import asyncio
import contextlib
import dataclasses
import logging
from collections.abc import Awaitable, Callable

from latentd.daemon.options import Options
from latentd.inputs.config_file import save_binding
from latentd.mapping.bindings import Entry
from latentd.mapping.learning import Learner

log = logging.getLogger(__name__)

_POLL_S = 0.25
_LIVE = {"bindings", "controller", "osc_range", "feedback", "monitor", "settings", "model", "path"}


class Configurer:
    """`apply` takes the old options and the new."""

    def __init__(
        self,
        options: Options,
        reread: Callable[[], Options],
        apply: Callable[[Options, Options], Awaitable[None]],
    ) -> None:
        self.options, self.learner = options, Learner()
        self._reread, self._apply = reread, apply
        self._loaded = self._stamp()
        self._learnt: asyncio.Queue[tuple[Entry, str]] = asyncio.Queue()

    @property
    def learning(self) -> str:
        return str(self.learner.waiting[0]) if self.learner.waiting else "off"

    def learn(self, targets: str) -> None:
        self.learner.ask(targets)
        self._prompt()

    def take(self, entry: Entry | None, port: str = "") -> None:
        if entry:
            self._learnt.put_nowait((entry, port))

    async def run(self) -> None:
        seen = self._loaded
        while True:
            with contextlib.suppress(TimeoutError):
                await self._save(*await asyncio.wait_for(self._learnt.get(), _POLL_S))
            before, seen = seen, self._stamp()
            if seen == before and seen not in (self._loaded, None):  # Its editor has finished writing.
                await self._reload(f"reloaded {self.options.config}")

    async def _save(self, entry: Entry, port: str) -> None:
        try:
            await asyncio.to_thread(save_binding, self.options.config, entry, port)
        except Exception as error:
            log.warning(f"nothing was learnt: {error}")
        else:
            await self._reload(
                f"learnt: {entry['from']!r} drives {entry['to']}; saved in {self.options.config}"
            )
        self._prompt()

    async def _reload(self, success: str) -> None:
        self._loaded, old = self._stamp(), self.options
        try:
            new = await asyncio.to_thread(self._reread)
            await self._apply(old, new)
        except Exception as error:  # No edit of a file is a reason to stop the sound.
            log.warning(f"the old config stays: {error}")
            return
        self.options = new
        log.info(success)
        names = [each.name for each in dataclasses.fields(new) if each.name not in _LIVE]
        if later := [name.replace("_", "-") for name in names if getattr(old, name) != getattr(new, name)]:
            log.warning(f"restart latentd to change {', '.join(later)}")

    def _prompt(self) -> None:
        if self.learner.waiting:
            log.info(f"learning: move the control that is to drive {self.learning!r}")

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            stat = self.options.config.stat()
        except OSError:
            return None
        return stat.st_mtime_ns, stat.st_size, stat.st_ino
