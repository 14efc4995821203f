"""The step, compiled once and bound to a device: spans of controls in, audio out."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.file import Model
from latentd.synthesis import rows
from latentd.synthesis.controls import SEGMENT_FRAMES, VOICE, span_dtype
from latentd.synthesis.noise import noise_loops
from latentd.synthesis.step import Constants, Fields, State, Step, initial_state

_AUDIO_WORDS = 2 * SEGMENT_FRAMES
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # Where the processor has it.
    "xla_cpu_enable_concurrency_optimized_scheduler": False,  # One thread, so reuse memory and stay in cache.
}


class Rendered(NamedTuple):
    audio: np.ndarray  # [span, frame, 2]
    levels: np.ndarray  # [span, row]
    ends_at: np.ndarray  # [span, row] the frame of the span at which a voice has died away, or -1


class Synth:
    """Fill `spans`, then call `run`. The voices' state stays on the device."""

    def __init__(
        self,
        model: Model,
        sample_rate: int,
        n_rows: int,
        max_spans: int,
        device: jax.Device,
    ) -> None:
        self.device = device
        self.spans = np.zeros(max_spans, span_dtype(n_rows))
        self._words = self.spans.view(np.uint32).reshape(max_spans, -1)
        self._n_rows = n_rows
        self._noise_loops = jax.device_put(noise_loops(sample_rate), device)
        self.constants = self.upload(model)
        self.state: State = jax.device_put(initial_state(n_rows), device, may_alias=False)
        on_cpu = device.platform == "cpu"
        step = Step(sample_rate, rows.one_by_one if on_cpu else rows.all_at_once)

        def run(constants: Constants, state: State, words: jax.Array) -> tuple[State, jax.Array]:
            def run_span(index: jax.Array | int, carry: tuple[State, jax.Array]) -> tuple[State, jax.Array]:
                state, report = step(constants, carry[0], _unpack(rows.row_of(words, index)))
                return state, carry[1].at[index].set(report)

            carry = state, jnp.zeros((max_spans, _AUDIO_WORDS + 2 * n_rows))
            if max_spans == 1:
                return run_span(0, carry)
            return jax.lax.fori_loop(0, (words[:, 1] > 0).sum(), run_span, carry)

        # A GPU's default precision, TF32, would put its noise floor near -66 dB.
        with jax.default_matmul_precision("highest"):
            lowered = jax.jit(run, donate_argnums=1).lower(self.constants, self.state, self._words)
        self._run = lowered.compile(_CPU_OPTIONS if on_cpu else None)
        self.run(0)

    def upload(self, model: Model) -> Constants:
        """Slow, so call it between performances or from another thread, and then set `constants`."""
        decoder, slot_hz = jax.device_put((model.decoder, model.slot_hz), self.device)
        return jax.block_until_ready(Constants(decoder, slot_hz, self._noise_loops))

    def run(self, n_spans: int) -> Rendered:
        self._words[n_spans:, 1] = 0
        self.state, report = self._run(self.constants, self.state, self._words)
        words = np.asarray(report)[:n_spans]
        return Rendered(
            words[:, :_AUDIO_WORDS].reshape(n_spans, SEGMENT_FRAMES, 2),
            words[:, _AUDIO_WORDS : _AUDIO_WORDS + self._n_rows],
            words[:, _AUDIO_WORDS + self._n_rows :],
        )


def _unpack(words: jax.Array) -> Fields:
    fields = {"start": words[0], "n_frames": words[1], "model_edition": words[2]}
    voices = words[3:].reshape(-1, VOICE.itemsize // 4)
    assert VOICE.fields
    for name, (dtype, offset, *_) in VOICE.fields.items():
        columns = voices[:, offset // 4 : (offset + dtype.itemsize) // 4]
        fields[name] = jax.lax.bitcast_convert_type(columns, dtype.base).reshape(-1, *dtype.shape)
    return fields
