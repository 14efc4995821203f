"""Network to controls: one point of the latent space becomes partials and noise bands over time."""

from collections.abc import Callable
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model import shape
from latentd.model.file import Weights
from latentd.model.networks import Decoder, Outline
from latentd.model.shape import N_BANDS, N_PARTIALS, N_SLOTS

_SILENT_DB = -200.0
_LOUDEST_DB = 6.0  # No trained model comes near it; it bounds what a broken one can do.
_CEILINGS_DB = np.full((shape.N_ROWS, 1), np.inf, np.float32)
_CEILINGS_DB[shape.HELD_ROWS, 0] = np.interp(
    shape.KNOT_TIMES_S, (0.02, 0.15), (20, 7)
)  # Over a column's peak
_FIRST_TOUCH_DB = 0.5
_LEAST_LAST_FALL = 0.15  # Of the whole sound's
_FORCED_FADE_AFTER_S, _FORCED_FADE_DB_PER_S = 8.0, 30.0  # So that every released note ends.


class Sound(NamedTuple):
    slots: jax.Array  # [N_PARTIALS]; N_SLOTS where unused
    hz: jax.Array  # [N_PARTIALS]
    peaks_db: jax.Array  # [N_PARTIALS + N_BANDS]
    table: jax.Array  # [N_ROWS, N_PARTIALS + N_BANDS]
    hold_s: jax.Array


def decode(decoder: Weights, slot_hz: jax.Array, z: jax.Array) -> Sound:
    outline = cast(Outline, Decoder().apply({"params": decoder}, z))
    slots = loudest_slots(outline.peaks_db[:N_SLOTS])
    columns = jnp.concatenate([slots, np.arange(N_SLOTS, N_SLOTS + N_BANDS, dtype=np.int32)])
    table = cast(jax.Array, Decoder().apply({"params": decoder}, outline.style, columns, method="table"))
    used = jnp.concatenate([slots < N_SLOTS, np.ones(N_BANDS, bool)])
    peaks_db = jnp.take(outline.peaks_db, columns, mode="clip") + outline.level_db
    hz = jnp.take(slot_hz, slots, mode="clip") * jnp.exp2(table[shape.CENTS_ROW, :N_PARTIALS] / 1200)
    # Between known sounds, a weak slot may get an envelope that was never trained, far above its peak.
    table = jnp.minimum(table, _CEILINGS_DB)
    table = _with_lasting_fall(table, used * 10 ** (jnp.minimum(peaks_db, _LOUDEST_DB) / 20))
    return Sound(slots, hz, jnp.where(used, peaks_db, _SILENT_DB), table, outline.hold_s)


def _with_lasting_fall(table: jax.Array, sizes: jax.Array) -> jax.Array:
    """A release's last fall goes on for ever. A partial whose own has levelled out would hang on alone."""
    last = shape.RELEASE_ROWS.stop - 1
    whole_db = table[last] @ sizes / (sizes @ np.ones(len(sizes), np.float32) + 1e-20)
    return table.at[last].min(jnp.minimum(table[last - 1], 0) + _LEAST_LAST_FALL * whole_db)


def loudest_slots(peaks_db: jax.Array) -> jax.Array:
    """Up to N_PARTIALS slots above the floor, in order. On the CPU `top_k` takes several times as long."""
    threshold, step = jnp.float32(shape.FLOOR_DB), -shape.FLOOR_DB
    ones = np.ones(N_SLOTS, np.float32)
    for _ in range(2):
        step /= 16
        candidates = threshold + step * np.arange(17, dtype=np.float32)
        crowded = (peaks_db > candidates[:, None]).astype(jnp.float32) @ ones > N_PARTIALS
        threshold += step * jnp.maximum(crowded.sum(dtype=jnp.float32) - 1, 0)
    chosen = peaks_db > threshold + step
    # A running count, as two small matrix products.
    grid = chosen.astype(jnp.float32).reshape(32, -1)
    within = grid @ np.triu(np.ones((grid.shape[1],) * 2, np.float32))
    before = np.tril(np.ones((32, 32), np.float32), -1) @ within[:, -1]
    rank = (within + before[:, None]).reshape(-1).astype(jnp.int32) - 1
    slots = jnp.full(N_PARTIALS, N_SLOTS, jnp.int32)
    return slots.at[jnp.where(chosen, rank, N_PARTIALS)].set(np.arange(N_SLOTS, dtype=np.int32), mode="drop")


class Moment(NamedTuple):
    """Where an instant lies among the knots of a table."""

    knot: jax.Array
    past: jax.Array  # Of the way to the next knot
    tail_s: jax.Array
    release_knot: jax.Array  # 0 is the moment the key comes up: it is 0 dB and has no row.
    release_past: jax.Array  # Above 1 after the last knot
    first_touch_db: jax.Array
    forced_db: jax.Array


def moment(age_s: jax.Array, released_s: jax.Array) -> Moment:
    knot, past = _knot(age_s, shape.KNOT_SPAN_S, shape.N_KNOTS - 1)
    return Moment(
        knot,
        jnp.minimum(past, 1),
        jnp.maximum(age_s - shape.KNOT_SPAN_S, 0),
        *_knot(released_s, shape.RELEASE_SPAN_S, shape.N_RELEASE_KNOTS),
        first_touch_db(released_s),
        -_FORCED_FADE_DB_PER_S * jnp.maximum(released_s - _FORCED_FADE_AFTER_S, 0),
    )


def levels_db(peaks_db: jax.Array, row: Callable[[jax.Array | int], jax.Array], at: Moment) -> jax.Array:
    """Each column's level at one instant, less `first_touch_db`. `row` reads a row of the sound's table."""
    held = row(at.knot) + (row(at.knot + 1) - row(at.knot)) * at.past
    tail = jnp.minimum(row(shape.TAIL_ROW), 0) * at.tail_s
    before = row(shape.RELEASE_ROWS.start + at.release_knot - 1) * (at.release_knot > 0)
    change = row(shape.RELEASE_ROWS.start + at.release_knot) - before
    # The last fall goes on for ever, and a last rise does not.
    release = before + jnp.minimum(change * at.release_past, change * jnp.minimum(at.release_past, 1))
    release = jnp.minimum(release - at.first_touch_db, 0)
    return jnp.minimum(peaks_db + held + tail + release + at.forced_db, _LOUDEST_DB)


def first_touch_db(released_s: jax.Array) -> jax.Array:
    """The start of every release. It is applied by the sample, so a release begins on its own frame."""
    return -_FIRST_TOUCH_DB * jnp.minimum(released_s / float(shape.RELEASE_TIMES_S[0]), 1)


def _knot(time_s: jax.Array, span_s: float, last: int) -> tuple[jax.Array, jax.Array]:
    """The knot before a time, and how far the time is towards the next one."""
    square = time_s * (last**2 / span_s)
    knot = jnp.minimum(jnp.floor(jnp.sqrt(square)), last - 1)
    return knot.astype(jnp.int32), (square - knot**2) / (2 * knot + 1)
