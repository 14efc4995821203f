"""Carries out the commands that need files, one at a time and off the loop that reads the controls."""

import asyncio
import logging

from latentd.daemon.options import Options
from latentd.daemon.storage import presets
from latentd.daemon.storage.presets import Preset, StoredPath
from latentd.daemon.storage.shelf import Shelf
from latentd.daemon.supervisor import Supervisor
from latentd.daemon.wire.shared import ARMED, Shared
from latentd.errors import UserError
from latentd.events import Command
from latentd.parameters import TRANSPORT
from latentd.paths.path import PadPath

log = logging.getLogger(__name__)

REMEMBER_EVERY_S = 2.0
_MAX_WAITING = 16
_HAND_OVER_S = 0.25  # The audio process takes up to this long to hand over a new gesture.
_SETTLE_S = 0.05  # So that commands leave time for playing, and each sees the last one's result


class Librarian:
    def __init__(self, options: Options, shelf: Shelf, supervisor: Supervisor, shared: Shared) -> None:
        self._folder, self._shelf = options.preset_dir, shelf
        self._supervisor, self._shared = supervisor, shared
        self._waiting: dict[object, Command] = {}
        self._asked = asyncio.Event()
        self._stored_path: tuple[PadPath, StoredPath] | None = None
        self._remembered: Preset | None = None

    def ask(self, command: Command) -> None:
        """Of several models, paths or presets that wait, only the last is fetched."""
        key = command if command.name == "store" else command.name
        self._waiting.pop(key, None)
        if len(self._waiting) < _MAX_WAITING:
            self._waiting[key] = command
            self._asked.set()

    async def run(self) -> None:
        while await self._asked.wait():
            while self._waiting:
                command = self._waiting.pop(next(iter(self._waiting)))
                try:
                    await self._carry_out(command)
                except (UserError, OSError) as error:
                    log.warning(f"{command.name}: {error}")
                await asyncio.sleep(_SETTLE_S)
            self._asked.clear()

    async def keep_remembering(self) -> None:
        while True:
            await asyncio.sleep(REMEMBER_EVERY_S)
            if self._supervisor.playing:
                await asyncio.to_thread(self.remember)

    def remember(self) -> None:
        """A running path moves without end, and writing that down would wear out a memory card."""
        preset, last = self._with_path(self._state()), self._remembered
        if last and self._shared.settings[TRANSPORT.index]:
            preset = preset.model_copy(
                update={"position": last.position[:2] + preset.position[2:], "z": last.z}
            )
        if preset != last:
            try:
                presets.write_preset(self._folder, presets.LAST, preset)
                self._remembered = preset
            except (UserError, OSError) as error:
                log.warning(f"the state cannot be remembered: {error}")

    async def _carry_out(self, command: Command) -> None:
        if command.name == "store":
            playing, name = self._supervisor.playing, str(command.argument)
            await asyncio.sleep(playing.delay_s if playing else 0)  # The events before it are played first.
            state = self._state()
            await asyncio.sleep(_HAND_OVER_S)
            await asyncio.to_thread(lambda: presets.write_preset(self._folder, name, self._with_path(state)))
            log.info(f"stored the preset {name}")
            return
        name = await asyncio.to_thread(self._shelf.name_of, command)
        change = await asyncio.to_thread(self._shelf.fetch, command.name, name, self._supervisor.model)
        self._supervisor.change(change)
        log.info(f"playing the {command.name} {name}")

    def _state(self) -> Preset:
        shared, model = self._shared, self._supervisor.model
        return Preset(
            model=model.name,
            position=tuple(shared.position[: model.card.dims].tolist()),
            z=tuple(shared.raw_z()[: model.card.dims]),
            settings={each.name: each.shown(value) for each, value in shared.lasting_settings().items()},
        )

    def _with_path(self, state: Preset) -> Preset:
        path = self._supervisor.path
        if not self._stored_path or self._stored_path[0] is not path:
            self._stored_path = path, StoredPath.of(path)
        return (
            state.model_copy(update={"path": self._stored_path[1]}) if self._shared.counts[ARMED] else state
        )
