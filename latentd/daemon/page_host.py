"""The daemon as the HTTP port sees it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentd import events
from latentd.daemon.reports.log import RecentLines
from latentd.daemon.storage.shelf import to_path
from latentd.daemon.supervisor import Supervisor
from latentd.daemon.switchboard import PAGE, Switchboard
from latentd.daemon.wire.messages import Change
from latentd.daemon.wire.shared import FRAMES_WRITTEN, Shared
from latentd.inputs.osc_input import OscInput
from latentd.inputs.osc_packet import Message
from latentd.mapping.bindings import Binding
from latentd.model.file import Model
from latentd.parameters import DEFAULT_SAMPLE_RATE, TRANSPORT
from latentd.paths.path import PadPath


@dataclass
class PageHost:
    supervisor: Supervisor
    shared: Shared
    board: Switchboard
    osc: OscInput
    log: RecentLines
    status: Callable[[], dict[str, Any]]
    osc_state: Callable[[], dict[str, tuple[Any, ...]]]
    names: Callable[[str], list[str]]

    @property
    def model(self) -> Model:
        return self.supervisor.model

    @property
    def path(self) -> PadPath:
        return self.supervisor.path

    @property
    def bindings(self) -> Sequence[Binding]:
        return self.board.configurer.options.bindings

    @property
    def sample_rate(self) -> int:
        return self.supervisor.playing.sample_rate if self.supervisor.playing else DEFAULT_SAMPLE_RATE

    @property
    def n_frames_played(self) -> int:
        return self.shared.counts[FRAMES_WRITTEN]

    def audio(self, start: int, end: int) -> np.ndarray:
        return self.shared.read_audio(start, end)

    def watch(self) -> tuple[list[str], list[tuple[int, str]]]:
        return self.board.monitor.watch(), self.log.lines()

    def play(self, messages: Sequence[tuple[str, tuple[Any, ...]]]) -> None:
        self.osc.play([Message(*each) for each in messages], time.perf_counter(), PAGE)
        self.osc.flush()

    def set_path(self, path: PadPath, start: bool) -> None:
        self.supervisor.change(to_path(path).then(Change(events=(events.setting(TRANSPORT, 1),) * start)))
