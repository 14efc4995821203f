"""Gives up the quietest voices before a block would be late."""

from latentd.engine.engine import Engine

_SHED_ABOVE = 0.75  # Of the block's deadline
_RECOVER_BELOW = 0.55
_SMOOTHING = 0.2
_BLOCKS_PER_RECOVERY = 32


class OverloadGuard:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._wanted = engine.voices.limit
        self._load = 0.0
        self._calm_blocks = 0

    def observe(self, load: float) -> int:
        """Takes the share of its deadline that the last block needed. Returns how many voices it shed."""
        engine, voices = self._engine, self._engine.voices
        # One stall of the whole machine is no reason to shed, so each block counts for little.
        self._load += _SMOOTHING * (min(load, 1.2) - self._load)
        if self._load > _SHED_ABOVE and (most := max(map(len, engine.sections))) > 1:
            sounding, self._load, self._calm_blocks = engine.n_voices_sounding, _RECOVER_BELOW, 0
            engine.limit_voices(max(1, int(most * min(max(0.65 / load, 0.5), 0.9))))
            return sounding - engine.n_voices_sounding
        if voices.limit < self._wanted and self._load < _RECOVER_BELOW:
            self._calm_blocks += 1
            if self._calm_blocks % _BLOCKS_PER_RECOVERY == 0:
                engine.limit_voices(voices.limit + 1)
        return 0
