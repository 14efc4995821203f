"""One span of sound from every voice: decode, plan, switch, shape, oscillate, mix.

When a voice switches to another sound, the partials that both hold keep their phase and slide to their
new levels, and those that leave fade out in a second layer. So a morph cannot click.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import shape
from latentd.model.file import Weights
from latentd.model.shape import N_BANDS, N_PARTIALS, N_SLOTS
from latentd.synthesis import noise, oscillators, sound
from latentd.synthesis.controls import CUT_S, SEGMENT_FRAMES, morph_segments
from latentd.synthesis.rows import Arrays, ForRows, row_of
from latentd.synthesis.sound import Sound

Fields = dict[str, jax.Array]

_DRONE_AGE_S = 0.3  # Past the hammer's noise, and still bright.
_QUIET = 10 ** (-86 / 20)  # A voice ends under this amplitude.
_LEAVING_SLOPE = 10 ** (-72 / 20)  # Quiet partials need no long fade: they may lose this much a segment.
_STEREO_WIDTH = 0.35
_NEPERS_PER_DB = float(np.log(10) / 20)
_N_COLUMNS = N_PARTIALS + N_BANDS


class Constants(NamedTuple):
    decoder: Weights
    slot_hz: Any
    noise_loops: jax.Array


class Progress(NamedTuple):
    """How far each voice has come. Every field is [row]."""

    serial: jax.Array
    entry: jax.Array  # Of the palette
    sliding: jax.Array  # Segments until its levels are those of its sound
    leaving: jax.Array  # Segments until its second layer is silent
    age_s: jax.Array  # At the end of the last segment; a drone's stands still
    ended: jax.Array


class Layer(NamedTuple):
    """A bank of oscillators for each voice. Every field is [row, N_PARTIALS]."""

    slots: jax.Array
    phases: jax.Array  # At the start of the next segment
    steps: jax.Array  # Phase a frame
    amplitudes: jax.Array  # At the end of the last segment


class State(NamedTuple):
    revisions: jax.Array  # [entry]
    palette: Sound  # [entry, ...]
    progress: Progress
    own: Layer
    leavers: Layer
    bands: jax.Array  # [row, N_BANDS] amplitudes at the end of the last segment
    excess: tuple[jax.Array, jax.Array]  # Of the partials and the bands over the levels of the sound
    mixed: jax.Array  # [row, 2, frame] the last segment, of which some has yet to be played


def initial_state(n_rows: int, n_sounds: int) -> State:
    def zeros(*size: int, dtype: type = np.float32) -> jax.Array:
        return np.zeros(size, dtype)  # type: ignore[return-value]

    def layer() -> Layer:
        kinds = (np.int32, np.uint32, np.uint32, np.float32)
        return Layer(*(zeros(n_rows, N_PARTIALS, dtype=kind) for kind in kinds))

    kinds = (np.uint32, np.int32, np.float32, np.float32, np.float32, np.int32)
    return State(
        revisions=zeros(n_sounds, dtype=np.uint32),
        palette=Sound(
            slots=zeros(n_sounds, N_PARTIALS, dtype=np.int32),
            hz=zeros(n_sounds, N_PARTIALS),
            peaks_db=zeros(n_sounds, _N_COLUMNS),
            table=zeros(n_sounds, shape.N_ROWS, _N_COLUMNS),
            hold_s=zeros(n_sounds),
        ),
        progress=Progress(*(zeros(n_rows, dtype=kind) for kind in kinds)),
        own=layer(),
        leavers=layer(),
        bands=zeros(n_rows, N_BANDS),
        excess=(zeros(n_rows, N_PARTIALS), zeros(n_rows, N_BANDS)),
        mixed=zeros(n_rows, 2, SEGMENT_FRAMES),
    )


class _Plan(NamedTuple):
    """What each voice does in this span. Every field is [row]."""

    fresh: jax.Array  # It is struck
    due: jax.Array  # It starts a segment,
    offset: jax.Array  # at this frame of the span,
    number: jax.Array  # which is this one of its life
    switches: jax.Array  # to another sound, or to its first


@dataclass(frozen=True)
class Step:
    sample_rate: int
    for_rows: ForRows

    def __call__(self, constants: Constants, state: State, span: Fields) -> tuple[State, jax.Array]:
        """Returns the span's stereo frames, then each voice's level, then where each one ends or -1."""
        state = self._decode(constants, state, span)
        plan = _plan(state.progress, span)
        before = self._switch(state, span, plan)
        after = self._shape(before, span, plan)
        ends = self._oscillate(constants, before, after, span, plan)
        mixed, audio = self._mix(state.mixed, ends, span, plan)

        progress = after.progress
        power = _squares(after.own.amplitudes) + _squares(after.leavers.amplitudes) + _squares(after.bands)
        level = jnp.sqrt(power / 2)
        # A held note may yet swell or morph into something louder. NaN counts as quiet.
        may_end = (span["released"] > 0) | (progress.age_s > shape.KNOT_SPAN_S) & (span["drone"] == 0)
        dies = plan.due & may_end & ~(level > _QUIET)
        ends_at = jnp.where(dies, plan.offset + SEGMENT_FRAMES, -1).astype(jnp.float32)
        progress = progress._replace(ended=jnp.where(plan.fresh, 0, progress.ended) | dies)
        report = jnp.concatenate([audio.T.reshape(-1), level, ends_at])
        return after._replace(progress=progress, mixed=mixed), report

    def _decode(self, constants: Constants, state: State, span: Fields) -> State:
        def decode(entry: jax.Array) -> Sound:
            return sound.decode(constants.decoder, constants.slot_hz, row_of(span["z"], entry))

        changed = (span["revision"] != state.revisions) & (span["revision"] > 0)
        return state._replace(
            revisions=span["revision"], palette=self.for_rows(changed, decode, state.palette)
        )

    def _switch(self, state: State, span: Fields, plan: _Plan) -> State:
        """Hands the partials of each voice that switches on to its new sound, or to its second layer."""

        def carry_over(row: jax.Array) -> tuple[jax.Array, ...]:
            slots = row_of(state.palette.slots, row_of(span["entry"], row))
            old = Layer(*(row_of(each, row) for each in state.own))
            old_slots = jnp.where(row_of(plan.fresh, row), N_SLOTS, old.slots)
            source = _places_in(old_slots, slots)
            seeds = oscillators.scramble(row_of(span["serial"], row) * N_SLOTS + slots.astype(jnp.uint32))
            phases = jnp.where(source < 0, seeds, jnp.take(old.phases, source, mode="clip"))
            amplitudes = jnp.where(source < 0, 0, jnp.take(old.amplitudes, source, mode="clip"))
            leaves = (_places_in(slots, old_slots) < 0) & (old_slots < N_SLOTS)
            return slots, phases, amplitudes, jnp.where(leaves, old.amplitudes, 0)

        old, leavers = state.own, state.leavers
        slots, phases, amplitudes, leaving = self.for_rows(
            plan.switches, carry_over, (old.slots, old.phases, old.amplitudes, leavers.amplitudes)
        )
        leavers = _choose(plan.switches, old, leavers)._replace(amplitudes=leaving)
        longest, progress = morph_segments(self.sample_rate), state.progress
        needed = jnp.minimum(jnp.ceil(jnp.sqrt(_squares(leaving)) / _LEAVING_SLOPE), longest)
        progress = progress._replace(
            serial=span["serial"],
            entry=jnp.where(plan.switches, span["entry"], progress.entry),
            sliding=jnp.where(plan.switches, jnp.where(plan.fresh, 0, longest), progress.sliding),
            leaving=jnp.where(plan.switches, needed, progress.leaving),
            age_s=jnp.where(plan.fresh, 0, progress.age_s),
        )
        return state._replace(
            progress=progress,
            own=Layer(slots, phases, old.steps, amplitudes),
            leavers=leavers,
            bands=_choose(plan.fresh, jnp.zeros(()), state.bands),
        )

    def _shape(self, state: State, span: Fields, plan: _Plan) -> State:
        """The state at the end of the segment that each voice starts."""
        progress, palette = state.progress, state.palette
        frozen = (span["drone"] > 0) & (progress.age_s >= _DRONE_AGE_S)
        age_s = progress.age_s + jnp.where(plan.due & ~frozen, SEGMENT_FRAMES / self.sample_rate, 0)
        released_frames = _frames_since(span["released_at"], span["start"] + plan.offset.astype(jnp.uint32))
        released = (span["released"] > 0) & (released_frames >= 0)
        released_s = jnp.where(released, (released_frames + SEGMENT_FRAMES) / self.sample_rate, 0)

        def levels_db(entry: jax.Array, at: sound.Moment) -> jax.Array:
            peaks_db, tables = row_of(palette.peaks_db, entry), palette.table.reshape(-1, _N_COLUMNS)
            return sound.levels_db(peaks_db, lambda index: row_of(tables, entry * shape.N_ROWS + index), at)

        levels = jax.vmap(levels_db)(progress.entry, sound.moment(age_s, released_s))
        hz = jnp.take(palette.hz, progress.entry, axis=0, mode="clip") * span["pitch_ratio"][:, None]
        gain = span["gain"][:, None]
        wanted = (
            gain * _amplitude(levels[:, :N_PARTIALS]) * oscillators.audible(hz, self.sample_rate),
            gain * _amplitude(levels[:, N_PARTIALS:]),
        )
        now = state.own.amplitudes, state.bands
        excess = jax.tree.map(
            lambda now, wanted, excess: (
                _choose(plan.switches, now - wanted, excess) * _one_step_down(progress.sliding, plan.due)
            ),
            now,
            wanted,
            state.excess,
        )
        amplitudes, bands = _choose(plan.due, jax.tree.map(jnp.add, wanted, excess), now)
        fading = state.leavers.amplitudes * _one_step_down(progress.leaving, plan.due)

        def advance(layer: Layer, steps: jax.Array, amplitudes: jax.Array) -> Layer:
            phases = _choose(plan.due, layer.phases + steps * SEGMENT_FRAMES, layer.phases)
            return Layer(layer.slots, phases, steps, amplitudes)

        steps = _choose(plan.due, oscillators.phase_steps(hz, self.sample_rate), state.own.steps)
        return state._replace(
            progress=progress._replace(
                age_s=age_s,
                sliding=jnp.maximum(progress.sliding - plan.due, 0),
                leaving=jnp.maximum(progress.leaving - plan.due, 0),
            ),
            own=advance(state.own, steps, amplitudes),
            leavers=advance(state.leavers, state.leavers.steps, fading),
            bands=bands,
            excess=excess,
        )

    def _oscillate(
        self, constants: Constants, before: State, after: State, span: Fields, plan: _Plan
    ) -> jax.Array:
        """[row, 4, frame]: each new segment at the levels of its start, and at those of its end."""
        loop_segment = (plan.number + oscillators.scramble(span["serial"])) % noise.LOOP_SEGMENTS
        start_bands, end_bands = (
            jax.vmap(noise.transpose_bands)(each.bands, span["pitch_ratio"]) for each in (before, after)
        )

        def partials(start: Layer, end: Layer, row: jax.Array) -> jax.Array:
            mixer = _mixer(row_of(start.amplitudes, row), row_of(end.amplitudes, row), row_of(end.slots, row))
            return mixer @ oscillators.oscillate(row_of(start.phases, row), row_of(end.steps, row))

        def partials_and_noise(row: jax.Array) -> jax.Array:
            hiss = _mixer(row_of(start_bands, row), row_of(end_bands, row), np.arange(N_BANDS)) @ row_of(
                constants.noise_loops, row_of(loop_segment, row)
            )
            return partials(before.own, after.own, row) + hiss

        silence = jnp.zeros((len(plan.due), 4, SEGMENT_FRAMES))
        leaving = plan.due & (before.progress.leaving > 0)
        return self.for_rows(plan.due, partials_and_noise, silence) + self.for_rows(
            leaving, partial(partials, before.leavers, after.leavers), silence
        )

    def _mix(
        self, last: jax.Array, ends: jax.Array, span: Fields, plan: _Plan
    ) -> tuple[jax.Array, jax.Array]:
        """Each voice's newest segment, and the span's [2, frame] of them all."""
        frames = np.arange(1, SEGMENT_FRAMES + 1, dtype=np.float32)
        new = ends[:, :2] + (ends[:, 2:] - ends[:, :2]) * (frames / SEGMENT_FRAMES)
        last = _choose(plan.fresh, jnp.zeros(()), last)
        voices = jax.vmap(partial(jax.lax.dynamic_slice_in_dim, slice_size=SEGMENT_FRAMES, axis=1))(
            jnp.concatenate([last, new], axis=2), SEGMENT_FRAMES - plan.offset
        )
        released, cut = (
            jnp.where(span[flag] > 0, _frames_since(span[f"{flag}_at"], span["start"]), -SEGMENT_FRAMES)
            for flag in ("released", "cut")
        )
        released_s = jnp.maximum(released[:, None] + frames, 0) / self.sample_rate
        left = jnp.clip(1 - (cut[:, None] + frames) / (CUT_S * self.sample_rate), 0, 1)
        gates = (1 + _NEPERS_PER_DB * sound.first_touch_db(released_s)) * left * left * (3 - 2 * left)
        gated = _choose(span["serial"] > 0, voices * gates[:, None], jnp.zeros(()))
        audio = jnp.ones(len(gated)) @ gated.reshape(len(gated), -1)
        return _choose(plan.offset < span["n_frames"].astype(jnp.int32), new, last), audio.reshape(2, -1)


def _plan(old: Progress, span: Fields) -> _Plan:
    in_use = span["serial"] > 0
    fresh = in_use & (span["serial"] != old.serial)
    offset = (span["struck_at"] - span["start"]) % SEGMENT_FRAMES
    number = (span["start"] + offset - span["struck_at"]) // SEGMENT_FRAMES
    due = in_use & (fresh | (old.ended == 0)) & (offset < span["n_frames"])
    return _Plan(fresh, due, offset.astype(jnp.int32), number, fresh | due & (span["entry"] != old.entry))


def _choose(rows: jax.Array, chosen: Arrays, others: Arrays) -> Arrays:
    def choose(chosen: jax.Array, others: jax.Array) -> jax.Array:
        return jnp.where(rows.reshape(-1, *[1] * (max(chosen.ndim, others.ndim) - 1)), chosen, others)

    return jax.tree.map(choose, chosen, others)


def _places_in(slots: jax.Array, wanted: jax.Array) -> jax.Array:
    """Where each wanted slot is among `slots`, or -1."""
    places = jnp.full(N_SLOTS + 1, -1).at[slots].set(np.arange(N_PARTIALS), mode="promise_in_bounds")
    return jnp.where(wanted < N_SLOTS, jnp.take(places, wanted, mode="clip"), -1)


def _one_step_down(segments_left: jax.Array, due: jax.Array) -> jax.Array:
    """[row, 1] the factor that takes a straight fade one segment on."""
    return jnp.where(due, 1 - 1 / jnp.maximum(segments_left, 1), 1)[:, None]


def _squares(rows: jax.Array) -> jax.Array:
    return (rows * rows) @ np.ones(rows.shape[1], np.float32)


def _frames_since(then: jax.Array, now: jax.Array) -> jax.Array:
    return jax.lax.bitcast_convert_type(now - then, jnp.int32).astype(jnp.float32)


def _amplitude(level_db: jax.Array) -> jax.Array:
    # The floor keeps products clear of subnormal numbers, which are slow.
    return jnp.exp(jnp.maximum(level_db, -240) * _NEPERS_PER_DB)


def _mixer(before: jax.Array, after: jax.Array, columns: jax.Array | np.ndarray) -> jax.Array:
    """[4, column]: left and right at the segment's start, then at its end. Their mean is the mono sound."""
    # Each partial has its own place, as it has between two microphones over a soundboard.
    pan = _STEREO_WIDTH * oscillators.sine(jnp.asarray(columns, jnp.uint32) * np.uint32(0x9E3779B1))
    side = np.array([-1, 1, -1, 1], np.float32)[:, None]
    return jnp.where(np.arange(4)[:, None] < 2, before, after) * (1 + side * pan)
