"""The step, compiled once and bound to a device: spans of controls in, audio out."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.file import Model
from latentd.synthesis import rows
from latentd.synthesis.controls import SEGMENT_FRAMES, n_sounds_for, span_dtype
from latentd.synthesis.noise import noise_loops
from latentd.synthesis.step import Constants, Fields, State, Step, initial_state

_AUDIO_WORDS = 2 * SEGMENT_FRAMES
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # Where the processor has it.
    "xla_cpu_enable_fast_min_max": True,  # The master stage deals with NaN.
    "xla_cpu_copy_insertion_use_region_analysis": True,  # Fewer copies of the state.
    "xla_cpu_enable_concurrency_optimized_scheduler": False,  # One thread, so reuse memory and stay in cache.
}


class Rendered(NamedTuple):
    audio: np.ndarray  # [span, frame, 2]
    levels: np.ndarray  # [span, row]
    ends_at: np.ndarray  # [span, row] the frame of the span at which a voice has died away, or -1


class Synth:
    """Fill `spans`, then call `run`. The voices' state stays on the devices, which take the rows in turn."""

    def __init__(
        self, model: Model, sample_rate: int, n_rows: int, max_spans: int, devices: Sequence[jax.Device]
    ) -> None:
        self.platform = devices[0].platform
        self.spans = np.zeros(max_spans, span_dtype(n_rows, n_sounds_for(n_rows)))
        self._n_rows, self._devices = n_rows, devices
        own_spans = np.zeros(max_spans, span_dtype(n_rows // len(devices), n_sounds_for(n_rows)))
        self._shares = [own_spans.copy() for _ in devices] if len(devices) > 1 else [self.spans]
        self._words = [share.view(np.uint32).reshape(max_spans, -1) for share in self._shares]
        loops = noise_loops(sample_rate)
        self._noise_loops = [jax.device_put(loops, device) for device in devices]
        self.constants = self.upload(model)
        state = initial_state(n_rows // len(devices), n_sounds_for(n_rows))
        self.states: list[State] = [jax.device_put(state, device, may_alias=False) for device in devices]

        on_cpu = self.platform == "cpu"
        step = Step(sample_rate, rows.one_by_one if on_cpu else rows.all_at_once)
        run = jax.jit(partial(_run_spans, step, own_spans.dtype), donate_argnums=1)
        # A GPU's default precision, TF32, would put its noise floor near -66 dB.
        with jax.default_matmul_precision("highest"):
            lowered = [
                run.lower(*each) for each in zip(self.constants, self.states, self._words, strict=True)
            ]
        self._programs = [each.compile(_CPU_OPTIONS if on_cpu else None) for each in lowered]
        self.run(0)

    def upload(self, model: Model) -> list[Constants]:
        """Slow, so call it between performances or from another thread, and then set `constants`."""
        return [
            jax.block_until_ready(jax.device_put(Constants(model.decoder, model.slot_hz, loops), device))
            for device, loops in zip(self._devices, self._noise_loops, strict=True)
        ]

    def run(self, n_spans: int) -> Rendered:
        n_devices, reports = len(self._devices), []
        for index, share in enumerate(self._shares):
            if share is not self.spans:
                for name in ("start", "n_frames", "sounds"):
                    share[name][:n_spans] = self.spans[name][:n_spans]
                share["voices"][:n_spans] = self.spans["voices"][:n_spans, index::n_devices]
            words = self._words[index]
            words[n_spans:, 1] = 0
            self.states[index], report = self._programs[index](
                self.constants[index], self.states[index], words
            )
            reports.append(report)
        if n_devices == 1:
            report = np.asarray(report)[:n_spans]
            audio, by_row = report[:, :_AUDIO_WORDS], report[:, _AUDIO_WORDS:]
        else:
            report = np.stack([np.asarray(each)[:n_spans] for each in reports], axis=-1)
            audio, by_row = (
                report[:, :_AUDIO_WORDS] @ np.ones(n_devices, np.float32),
                report[:, _AUDIO_WORDS:],
            )
        by_row = by_row.reshape(n_spans, 2, self._n_rows)
        return Rendered(audio.reshape(n_spans, SEGMENT_FRAMES, 2), by_row[:, 0], by_row[:, 1])


def _run_spans(
    step: Step, record: np.dtype, constants: Constants, state: State, words: jax.Array
) -> tuple[State, jax.Array]:
    def run_span(index: jax.Array | int, carry: tuple[State, jax.Array]) -> tuple[State, jax.Array]:
        state, report = step(constants, carry[0], _unpack(rows.row_of(words, index), record))
        return state, carry[1].at[index].set(report)

    carry = state, jnp.zeros((len(words), _AUDIO_WORDS + 2 * len(state.mixed)))
    if len(words) == 1:
        return run_span(0, carry)
    return jax.lax.fori_loop(0, (words[:, 1] > 0).sum(), run_span, carry)


def _unpack(words: jax.Array, record: np.dtype) -> Fields:
    """The fields of a record and of the records within it, from its words along the last axis."""
    fields: Fields = {}
    assert record.fields
    for name, (dtype, offset, *_) in record.fields.items():
        own = words[..., offset // 4 : (offset + dtype.itemsize) // 4]
        if dtype.base.fields:
            fields |= _unpack(own.reshape(*dtype.shape, -1), dtype.base)
        else:
            fields[name] = jax.lax.bitcast_convert_type(own, dtype.base).reshape(own.shape[:-1] + dtype.shape)
    return fields
