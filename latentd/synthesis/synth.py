"""The step, compiled once and bound to a device: spans of controls in, audio out."""

import copy
from collections.abc import Callable, Sequence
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
    """Fill `spans`, then call `start`. The state stays on the devices, which take the rows in turn."""

    def __init__(
        self, model: Model, sample_rate: int, n_rows: int, max_spans: int, devices: Sequence[jax.Device]
    ) -> None:
        self.platform = devices[0].platform
        self.spans = np.zeros(max_spans, span_dtype(n_rows, n_sounds_for(n_rows)))
        self._n_rows, self._devices = n_rows, devices
        self._share = span_dtype(n_rows // len(devices), n_sounds_for(n_rows))
        loops = noise_loops(sample_rate)
        self._noise_loops = [jax.device_put(loops, device) for device in devices]
        self._begin(model)

        on_cpu = self.platform == "cpu"
        step = Step(sample_rate, rows.one_by_one if on_cpu else rows.all_at_once)
        run = jax.jit(partial(_run_spans, step, self._share), donate_argnums=1)
        # A GPU's default precision, TF32, would put its noise floor near -66 dB.
        with jax.default_matmul_precision("highest"):
            lowered = [
                run.lower(*each) for each in zip(self.constants, self.states, self._shares(0), strict=True)
            ]
        self._programs = [each.compile(_CPU_OPTIONS if on_cpu else None) for each in lowered]
        self.start(0)()

    def sibling(self, model: Model) -> "Synth":
        """Another set of voices, for another model. It needs no compiling."""
        other = copy.copy(self)
        other.spans = np.zeros_like(self.spans)
        other._begin(model)
        other.start(0)()  # The first call with new arrays is slow.
        return other

    def upload(self, model: Model) -> list[Constants]:
        """Slow, so call it between performances or from another thread, and then set `constants`."""
        return [
            jax.block_until_ready(jax.device_put(Constants(model.decoder, model.slot_hz, loops), device))
            for device, loops in zip(self._devices, self._noise_loops, strict=True)
        ]

    def start(self, n_spans: int) -> Callable[[], Rendered]:
        """Returns what waits for the result. `spans` may be filled again meanwhile."""
        reports = []
        for index, words in enumerate(self._shares(n_spans)):
            self.states[index], report = self._programs[index](
                self.constants[index], self.states[index], words
            )
            reports.append(report)
        return partial(self._gather, reports, n_spans)

    def _begin(self, model: Model) -> None:
        self._words = self.spans.view(np.uint32).reshape(len(self.spans), -1)
        self.constants = self.upload(model)
        state = initial_state(self._n_rows // len(self._devices), n_sounds_for(self._n_rows))
        self.states: list[State] = [jax.device_put(state, each, may_alias=False) for each in self._devices]

    def _shares(self, n_spans: int) -> list[np.ndarray]:
        """The words for each device. They are copies, since a device may read them late."""
        self._words[n_spans:, 1] = 0
        if (n_devices := len(self._devices)) == 1:
            return [self._words.copy()]
        shares = np.zeros((n_devices, len(self.spans)), self._share)
        for name in ("start", "n_frames", "sounds"):
            shares[name] = self.spans[name]
        for index, share in enumerate(shares):
            share["voices"] = self.spans["voices"][:, index::n_devices]
            played = np.zeros(share["sounds"].shape, bool)  # A device decodes only what its own rows play.
            np.put_along_axis(played, share["voices"]["entry"], True, axis=1)
            share["sounds"]["revision"] *= played
        return list(shares.view(np.uint32).reshape(*shares.shape, -1))

    def _gather(self, reports: list[jax.Array], n_spans: int) -> Rendered:
        first, *others = (np.asarray(report)[:n_spans] for report in reports)
        audio, by_row = first[:, :_AUDIO_WORDS], first[:, _AUDIO_WORDS:]
        if others:
            audio = sum((each[:, :_AUDIO_WORDS] for each in others), audio)
            by_row = np.stack([each[:, _AUDIO_WORDS:] for each in (first, *others)], axis=-1)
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
