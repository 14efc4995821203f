"""Sends the chords' notes to a virtual port or to another synth."""

import logging
from typing import Any

from latentd.errors import UserError
from latentd.inputs.midi_system import OWN_NAME, OWN_OUTPUT, MidiSystem, matches

log = logging.getLogger(__name__)


class MidiOut:
    """`wanted` is part of a port's name, or OWN_NAME for a virtual port."""

    def __init__(self, system: MidiSystem, wanted: str) -> None:
        self.name: str | None = None
        self._system, self._wanted = system, wanted
        self._port: Any = None
        self._is_virtual = wanted == OWN_NAME and system.has_virtual_ports
        if self._is_virtual:
            self._port, self.name = system.open_output(None), OWN_OUTPUT

    def require_wanted(self) -> None:
        if not self.find():
            there = self._system.output_names()
            raise UserError(
                f"no MIDI output matches {self._wanted!r}; there are: {', '.join(there) or 'none'}"
            )

    def find(self) -> str | None:
        """Slow, so call it on the MIDI system's thread, and hand the result to `refresh`."""
        if self._is_virtual:
            return self.name
        return next((name for name in self._system.output_names() if matches(self._wanted, name)), None)

    def refresh(self, found: str | None) -> None:
        if found == self.name:
            return
        self.close()
        try:
            self._port, self.name = found and self._system.open_output(found), found
        except OSError as error:
            log.warning(f"MIDI output {found!r} cannot be opened ({error}); another program may hold it")

    def send(self, data: bytes) -> None:
        try:
            if self._port:
                self._port.send_message(data)
        except OSError as error:  # As WinMM does between an unplugging and the next `refresh`
            log.warning(f"MIDI output {self.name!r} has missed a note ({error})")

    def close(self) -> None:
        if self._port:
            self._port.close_port()
            self._port.delete()
        self._port = self.name = None
