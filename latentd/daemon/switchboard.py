"""Passes what arrives on to feedback, learn mode, the monitor and whoever carries out a command."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from latentd.daemon.peers.feedback import Feedback
from latentd.daemon.reports.monitor import Monitor
from latentd.daemon.storage.configuring import Configurer
from latentd.daemon.storage.librarian import Librarian
from latentd.engine.notes_out import NOTE_OFF
from latentd.errors import UserError
from latentd.events import Action, Command
from latentd.inputs.osc_packet import Message
from latentd.mapping.bindings import Source

log = logging.getLogger(__name__)

PAGE = ("page", 0)  # In place of a socket address


@dataclass
class Switchboard:
    feedback: Feedback
    configurer: Configurer
    librarian: Librarian
    monitor: Monitor

    def screen(self, message: Message, sender: Any) -> bool:
        if self.feedback.is_echo(message, sender):
            self.monitor.osc(message, sender, UserError("it is an echo of feedback"))
            return False
        learner = self.configurer.learner
        if learner.waiting and (entry := learner.hear_osc(message.address, message.arguments)):
            self.configurer.take(entry)
            return False
        return True

    def notice(self, message: Message, sender: Any, outcome: Sequence[Action] | UserError) -> None:
        if sender is PAGE:
            return
        self.monitor.osc(message, sender, outcome)
        if not isinstance(outcome, UserError):
            self.feedback.meet(sender)

    def hear_midi(
        self, port: str, message: Sequence[int], source: Source | None, actions: Sequence[Action] | None
    ) -> None:
        if actions is not None:
            self.monitor.midi(port, message, source, actions)
        learner = self.configurer.learner
        if learner.waiting and source:
            is_release = message[0] & 0xF0 == NOTE_OFF
            entry = learner.hear_midi(source, message[0] % 16 + 1, message[-1] * (not is_release))
            self.configurer.take(entry, port)
        for action in actions or ():
            if isinstance(action, Command):
                self.run(action, None)

    def run(self, command: Command, sender: Any) -> None:
        try:
            if command.name == "learn":
                self.configurer.learn(str(command.argument))
            elif command.name != "subscribe":
                self.librarian.ask(command)
            elif sender is not PAGE:
                self.feedback.subscribe(sender, int(command.argument))
        except UserError as error:
            log.warning(f"{command.name}: {error}")
