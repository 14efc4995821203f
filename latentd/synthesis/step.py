"""One span of sound from every voice: plan, decode, shape, oscillate, mix.

A voice has two layers. It sounds on one of them; when its z has moved it decodes into the other and
crossfades. Partials that both layers hold keep their phase, so a morph cannot click.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import shape
from latentd.model.file import Weights
from latentd.model.shape import N_BANDS, N_PARTIALS, N_SLOTS
from latentd.parameters import MAX_AXES
from latentd.synthesis import noise, oscillators, sound
from latentd.synthesis.controls import CUT_S, SEGMENT_FRAMES
from latentd.synthesis.rows import ForRows, row_of
from latentd.synthesis.sound import Sound

Fields = dict[str, jax.Array]

_MORPH_S = 0.021  # Between two decodes of a moving voice, and the length of their crossfade.
_DRONE_AGE_S = 0.3  # Past the hammer's noise, and still bright.
_ARRIVED = 1e-3  # A glide this close to its goal ends, and the decoder rests.
_QUIET = 10 ** (-86 / 20)  # A voice ends under this amplitude.
_STEREO_WIDTH = 0.35
_NEPERS_PER_DB = float(np.log(10) / 20)
_N_COLUMNS = N_PARTIALS + N_BANDS


class Constants(NamedTuple):
    decoder: Weights
    slot_hz: jax.Array
    noise_loops: jax.Array


class Progress(NamedTuple):
    """How far each voice has come. Every field is [row]."""

    serial: jax.Array
    edition: jax.Array
    layer: jax.Array  # 0 or 1: the one that is fading in or sounding alone
    faded: jax.Array  # Segments of the crossfade that are done
    age_s: jax.Array  # At the end of the last segment; a drone's stands still
    ended: jax.Array


class State(NamedTuple):
    progress: Progress
    z: jax.Array  # [row, MAX_AXES] as last decoded
    sounds: Sound  # [layer, ...]; layers 2r and 2r + 1 belong to row r
    phases: jax.Array  # [layer, N_PARTIALS] at the start of the next segment
    partials: jax.Array  # [layer, N_PARTIALS] amplitudes at the end of the last one
    bands: jax.Array  # [row, N_BANDS] the same for the noise of both layers
    mixed: jax.Array  # [row, 2, frame] the last segment, of which some has yet to be played
    levels: jax.Array  # [row] RMS amplitude


def initial_state(n_rows: int) -> State:
    def zeros(*size: int, dtype: type = np.float32) -> jax.Array:
        return np.zeros(size, dtype)  # type: ignore[return-value]

    n_layers = 2 * n_rows
    kinds = (np.uint32, np.uint32, np.int32, np.int32, np.float32, bool)
    return State(
        progress=Progress(*(zeros(n_rows, dtype=kind) for kind in kinds)),
        z=zeros(n_rows, MAX_AXES),
        sounds=Sound(
            slots=zeros(n_layers, N_PARTIALS, dtype=np.int32),
            hz=zeros(n_layers, N_PARTIALS),
            peaks_db=zeros(n_layers, _N_COLUMNS),
            table=zeros(n_layers, shape.N_ROWS, _N_COLUMNS),
            hold_s=zeros(n_layers),
        ),
        phases=zeros(n_layers, N_PARTIALS, dtype=np.uint32),
        partials=zeros(n_layers, N_PARTIALS),
        bands=zeros(n_rows, N_BANDS),
        mixed=zeros(n_rows, 2, SEGMENT_FRAMES),
        levels=zeros(n_rows),
    )


class _Plan(NamedTuple):
    """What each voice does in this span. Every field is [row]."""

    fresh: jax.Array  # It is struck
    due: jax.Array  # It starts a segment,
    offset: jax.Array  # at this frame of the span,
    number: jax.Array  # which is this one of its life
    decodes: jax.Array


class _Shapes(NamedTuple):
    """What the oscillators and the noise are to do."""

    sounding: jax.Array  # [layer]
    goes_on: jax.Array  # [layer] it sounded in the last segment too
    steps: jax.Array  # [layer, N_PARTIALS] phase a frame
    partials: jax.Array  # [layer, N_PARTIALS] amplitudes at the segment's end
    bands: jax.Array  # [row, N_BANDS]


@dataclass(frozen=True)
class Step:
    sample_rate: int
    for_rows: ForRows

    def __call__(self, constants: Constants, state: State, span: Fields) -> tuple[State, jax.Array]:
        """Returns the span's stereo frames, then each voice's level, then where each one ends or -1."""
        plan, state = self._plan(state, span)
        state = self._decode(constants, state, span, plan)
        shapes = self._shape(state, span, plan)
        mixed, audio = self._mix(constants, state, span, plan, shapes, self._oscillate(state, shapes))

        progress = state.progress
        power = jnp.where(shapes.sounding, _squares(shapes.partials), 0)
        levels = jnp.where(
            plan.due, jnp.sqrt((_both_layers(power) + _squares(shapes.bands)) / 2), state.levels
        )
        # A held note may yet swell or morph into something louder. NaN counts as quiet.
        may_end = (span["released"] > 0) | (progress.age_s > shape.KNOT_SPAN_S) & (span["drone"] == 0)
        ends = plan.due & may_end & ~(levels > _QUIET)
        ends_at = jnp.where(ends, plan.offset + SEGMENT_FRAMES, -1).astype(jnp.float32)
        state = state._replace(
            progress=progress._replace(ended=progress.ended | ends),
            phases=state.phases + shapes.steps * SEGMENT_FRAMES,
            partials=shapes.partials,
            bands=shapes.bands,
            mixed=mixed,
            levels=levels,
        )
        return state, jnp.concatenate([audio.T.reshape(-1), levels, ends_at])

    @property
    def _segment_s(self) -> float:
        return SEGMENT_FRAMES / self.sample_rate

    @property
    def _morph_segments(self) -> int:
        return round(_MORPH_S / self._segment_s)

    def _plan(self, state: State, span: Fields) -> tuple[_Plan, State]:
        old, in_use = state.progress, span["serial"] > 0
        fresh = in_use & (span["serial"] != old.serial)
        offset = (span["struck_at"] - span["start"]) % SEGMENT_FRAMES
        number = (span["start"] + offset - span["struck_at"]) // SEGMENT_FRAMES
        due = in_use & (fresh | ~old.ended) & (offset < span["n_frames"])

        # Voices take turns to morph, so that no block has to decode them all.
        its_turn = ((number + span["serial"]) % self._morph_segments == 0) & (
            old.faded >= self._morph_segments
        )
        distance = jnp.abs(span["z"] - state.z).max(axis=1)
        new_model = span["edition"] != old.edition
        morphs = its_turn & (span["edition"] == span["model_edition"]) & ((distance > 0) | new_model)
        decodes = fresh | due & morphs
        # A glide has come 95% of the way after `glide_s`.
        remaining = jnp.exp(-3 * _MORPH_S / jnp.maximum(span["glide_s"], 1e-6))
        remaining = jnp.where(fresh | new_model | (distance < _ARRIVED), 0, remaining)
        z = jnp.where(decodes[:, None], span["z"] + (state.z - span["z"]) * remaining[:, None], state.z)

        age_s = jnp.where(fresh, 0, old.age_s)
        frozen = (span["drone"] > 0) & (age_s >= _DRONE_AGE_S)
        faded = jnp.where(fresh, self._morph_segments, jnp.where(decodes, 0, old.faded))
        progress = Progress(
            serial=span["serial"],
            edition=jnp.where(decodes, span["edition"], old.edition),
            layer=jnp.where(decodes, 1 - old.layer, old.layer),
            faded=jnp.where(due, jnp.minimum(faded + 1, self._morph_segments + 1), faded),
            age_s=jnp.where(due & ~frozen, age_s + self._segment_s, age_s),
            ended=old.ended & ~fresh,
        )
        plan = _Plan(fresh, due, offset.astype(jnp.int32), number, decodes)
        return plan, state._replace(progress=progress, z=z)

    def _decode(self, constants: Constants, state: State, span: Fields, plan: _Plan) -> State:
        def decode_layer(layer: jax.Array) -> tuple[Sound, jax.Array]:
            row, other = layer >> 1, layer ^ 1
            new = sound.decode(constants.decoder, constants.slot_hz, row_of(state.z, row))
            seeds = row_of(span["serial"], row) * N_SLOTS + np.arange(N_SLOTS, dtype=np.uint32)
            carried = jnp.where(row_of(plan.fresh, row), N_SLOTS, row_of(state.sounds.slots, other))
            by_slot = oscillators.scramble(seeds).at[carried].set(row_of(state.phases, other), mode="drop")
            return new, jnp.take(by_slot, new.slots, mode="clip")

        chosen = _leading(state) & jnp.repeat(plan.decodes, 2)
        sounds, phases = self.for_rows(chosen, decode_layer, (state.sounds, state.phases))
        return state._replace(sounds=sounds, phases=phases)

    def _shape(self, state: State, span: Fields, plan: _Plan) -> _Shapes:
        progress, leading = state.progress, _leading(state)
        segment_start = span["start"] + plan.offset.astype(jnp.uint32)
        released_frames = _frames_since(span["released_at"], segment_start)
        released = (span["released"] > 0) & (released_frames >= 0)
        released_s = jnp.where(released, (released_frames + SEGMENT_FRAMES) / self.sample_rate, 0)
        moments = sound.moment(progress.age_s, released_s)
        fade_in = jnp.repeat(jnp.minimum(progress.faded.astype(jnp.float32) / self._morph_segments, 1), 2)
        gains = jnp.where(leading, fade_in, 1 - fade_in) * jnp.repeat(span["gain"], 2)

        def shape_layer(layer: jax.Array) -> tuple[jax.Array, ...]:
            row = layer >> 1
            pitch_ratio = row_of(span["pitch_ratio"], row)
            hz = row_of(state.sounds.hz, layer) * pitch_ratio
            gain = row_of(gains, layer)

            def levels_db(columns: slice) -> jax.Array:
                return sound.levels_db(
                    row_of(state.sounds.peaks_db, layer)[columns],
                    lambda index: row_of(state.sounds.table, layer, index)[columns],
                    jax.tree.map(lambda each: row_of(each, row), moments),
                )

            # Apart, because XLA does not vectorise across a join.
            partials = (
                gain * _amplitude(levels_db(slice(N_PARTIALS))) * oscillators.audible(hz, self.sample_rate)
            )
            bands = gain * _amplitude(noise.transpose_bands(levels_db(slice(N_PARTIALS, None)), pitch_ratio))
            return oscillators.phase_steps(hz, self.sample_rate), partials, bands

        fading = jnp.repeat(progress.faded <= self._morph_segments, 2)
        sounding = jnp.repeat(plan.due, 2) & (leading | fading)
        untouched = jnp.zeros_like(state.phases), state.partials, jnp.zeros((len(sounding), N_BANDS))
        steps, partials, bands = self.for_rows(sounding, shape_layer, untouched)
        bands = jnp.where(plan.due[:, None], _both_layers(bands), state.bands)
        return _Shapes(sounding, ~(leading & jnp.repeat(plan.decodes, 2)), steps, partials, bands)

    def _oscillate(self, state: State, shapes: _Shapes) -> jax.Array:
        """[layer, 4, frame]. A loop of its own, or XLA would redo the shaping for every vector of frames."""

        def oscillate_layer(layer: jax.Array) -> jax.Array:
            before = jnp.where(row_of(shapes.goes_on, layer), row_of(state.partials, layer), 0)
            waves = oscillators.oscillate(row_of(state.phases, layer), row_of(shapes.steps, layer))
            return _mixer(before, row_of(shapes.partials, layer), row_of(state.sounds.slots, layer)) @ waves

        silence = jnp.zeros((len(state.phases), 4, SEGMENT_FRAMES))
        return self.for_rows(shapes.sounding, oscillate_layer, silence)

    def _mix(
        self,
        constants: Constants,
        state: State,
        span: Fields,
        plan: _Plan,
        shapes: _Shapes,
        partials: jax.Array,
    ) -> tuple[jax.Array, jax.Array]:
        """Each voice's newest segment, and the span's [2, frame] of them all."""
        loop_segment = (plan.number + oscillators.scramble(span["serial"])) % noise.LOOP_SEGMENTS
        frames = np.arange(1, SEGMENT_FRAMES + 1, dtype=np.float32)
        released, cut = (
            jnp.where(span[flag] > 0, _frames_since(span[f"{flag}_at"], span["start"]), -SEGMENT_FRAMES)
            for flag in ("released", "cut")
        )

        def mix_voice(row: jax.Array) -> tuple[jax.Array, jax.Array]:
            last = jnp.where(row_of(plan.fresh, row), 0, row_of(state.mixed, row))
            before = jnp.where(row_of(plan.fresh, row), 0, row_of(state.bands, row))
            mixer = _mixer(before, row_of(shapes.bands, row), np.arange(N_BANDS))
            ends = mixer @ row_of(constants.noise_loops, row_of(loop_segment, row))
            ends += row_of(partials, 2 * row) + row_of(partials, 2 * row + 1)
            new = ends[:2] + (ends[2:] - ends[:2]) * (frames / SEGMENT_FRAMES)
            new = jnp.where(row_of(plan.due, row), new, 0)
            offset = row_of(plan.offset, row)
            both = jnp.concatenate([last, new], axis=1)
            voice = jax.lax.dynamic_slice_in_dim(both, SEGMENT_FRAMES - offset, SEGMENT_FRAMES, axis=1)
            released_s = jnp.maximum(row_of(released, row) + frames, 0) / self.sample_rate
            left = jnp.clip(1 - (row_of(cut, row) + frames) / (CUT_S * self.sample_rate), 0, 1)
            gate = _amplitude(sound.first_touch_db(released_s)) * left * left * (3 - 2 * left)
            return jnp.where(offset < span["n_frames"].astype(jnp.int32), new, last), voice * gate

        in_use = span["serial"] > 0
        mixed, voices = self.for_rows(in_use, mix_voice, (state.mixed, jnp.zeros_like(state.mixed)))
        audio = np.ones(len(voices), np.float32) @ voices.reshape(len(voices), -1)
        return mixed, audio.reshape(2, -1)


def _leading(state: State) -> jax.Array:
    """[layer] whether it is its voice's newer one."""
    return (state.progress.layer[:, None] == np.arange(2, dtype=np.int32)).reshape(-1)


def _both_layers(by_layer: jax.Array) -> jax.Array:
    return by_layer[::2] + by_layer[1::2]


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
