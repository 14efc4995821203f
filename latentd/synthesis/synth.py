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
    """Fill `spans`, then call `start`. The state stays on the devices, which take the rows in turn.

    With no device it is mute, for when only the notes are wanted.
    """

    def __init__(
        self, model: Model, sample_rate: int, n_rows: int, max_spans: int, devices: Sequence[jax.Device]
    ) -> None:
        self.platform = devices[0].platform if devices else "none"
        self.spans = np.zeros(max_spans, span_dtype(n_rows, n_sounds_for(n_rows)))
        self._n_rows, self._devices = n_rows, devices
        self._rows_each = n_rows // max(len(devices), 1)
        self._share = span_dtype(self._rows_each, n_sounds_for(n_rows))
        loops = noise_loops(sample_rate)
        self._noise_loops = [jax.device_put(loops, device) for device in devices]
        self._begin(model)

        on_cpu = self.platform == "cpu"
        step = Step(sample_rate, rows.one_by_one if on_cpu else rows.all_at_once)
        # A GPU's default precision, TF32, would put its noise floor near -66 dB. A CPU's is full already,
        # and asking for it makes JAX 0.12 decode several times as slowly.
        with jax.default_matmul_precision(None if on_cpu else "highest"):
            arguments = zip(self.constants, self.states, self._shares(0), strict=True)
            lowered = [_run_spans.lower(step, self._share, *each) for each in arguments]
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
        if not self._devices:
            return partial(_silence, self.spans["voices"][:n_spans].copy())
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
        state = initial_state(self._rows_each, n_sounds_for(self._n_rows))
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
        return [share.view(np.uint32).reshape(len(share), -1) for share in shares]

    def _gather(self, reports: list[jax.Array], n_spans: int) -> Rendered:
        first, *others = (np.asarray(report)[:n_spans] for report in reports)
        audio, by_row = first[:, :_AUDIO_WORDS], first[:, _AUDIO_WORDS:]
        if others:
            audio = sum((each[:, :_AUDIO_WORDS] for each in others), audio)
            by_row = np.stack([each[:, _AUDIO_WORDS:] for each in (first, *others)], axis=-1)
        by_row = by_row.reshape(n_spans, 2, self._n_rows)
        return Rendered(audio.reshape(n_spans, SEGMENT_FRAMES, 2), by_row[:, 0], by_row[:, 1])


def _silence(voices: np.ndarray) -> Rendered:
    """A voice that makes no sound ends with its release."""
    ends = (voices["serial"] > 0) & (voices["released"] > 0)
    ends[:-1] = False  # Once a call is enough.
    audio = np.zeros((len(voices), SEGMENT_FRAMES, 2), np.float32)
    return Rendered(audio, np.zeros(ends.shape), np.where(ends, 0, -1))


# One function for every synth, so that JAX traces and compiles each size once in a process.
@partial(jax.jit, static_argnums=(0, 1), donate_argnums=3)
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
