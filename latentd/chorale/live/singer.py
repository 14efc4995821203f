"""One draft that is written as it is heard, with the network's step put off until there is time for it."""

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.choir.voicing import Chooser, Demand, voice_chord
from latentd.chorale.music.frames import REST
from latentd.chorale.network.chords import Memory, Network
from latentd.chorale.network.features import AGAIN


class Singer:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._memory: Memory | None = None
        self._unheard: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        self.fall_silent()

    def fall_silent(self) -> None:
        self.pitches = np.full(len(VOICES), REST)
        self.begin_piece()

    def begin_piece(self) -> None:
        """Forgets all but the pitches that are sounding, which the next chord must still follow well."""
        self._memory = self._unheard = None

    def catch_up(self) -> None:
        if self._memory and self._unheard:
            self._memory, self._unheard = self._network.hear(self._memory, *self._unheard), None

    def memory(self, cues: np.ndarray) -> Memory:
        self.catch_up()
        self._memory = self._memory or self._network.start(cues)
        return self._memory

    def sing(self, demand: Demand, wait: int, chooser: Chooser) -> np.ndarray:
        """Moves `pitches` on to a chord `wait` frames after the last, and says which notes start."""
        waits, before = np.array([wait]), self.pitches
        memory = self.memory(demand.cues)
        voicing = voice_chord(self._network, memory, before[None, None], waits, np.zeros(1), demand, chooser)
        best = voicing.scores.argmax()
        self.pitches, self._unheard = voicing.pitches[best], (voicing.tokens[best, None], demand.cues, waits)
        return (self.pitches != before) | (voicing.tokens[best] == AGAIN)
