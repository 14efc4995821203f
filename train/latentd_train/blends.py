"""Points between the known sounds, and what they should sound like: a mix of their neighbours.

The ELBO says nothing about those points, and left alone they decode to silence or to junk.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from latentd.model.networks import pad_latent
from latentd.model.pitch import SEMITONES_PER_UNIT
from latentd.model.shape import FLOOR_DB, N_BANDS, N_SLOTS
from latentd.parameters import MAX_AXES
from latentd_train.slots import Examples

_MAX_MEMBERS = 256
_N_REGIONS, _N_MEMBERS = 4, 2  # In one pinned blend, and from each of its regions
_LEAST_SHARE = 0.01  # So that a chord has none of its neighbour's notes until the border is near
_SEMITONE = 0.1  # Counts as this much of z, in choosing the nearest note
_METRIC = np.r_[np.ones(MAX_AXES - 1), _SEMITONE * SEMITONES_PER_UNIT].astype(np.float32)


class Blend(NamedTuple):
    """The first axis is the point."""

    z: jax.Array  # [point, MAX_AXES]
    peaks_db: jax.Array
    level_db: jax.Array
    log_hold: jax.Array
    neighbours: Examples  # One near each point, which lends its envelopes


class Sources(NamedTuple):
    """Known sounds, wherever the encoder has them now."""

    examples: Examples
    latents: jax.Array
    power: jax.Array  # [clip, N_SLOTS + N_BANDS] above the floor

    @classmethod
    def of(cls, examples: Examples, latents: jax.Array) -> "Sources":
        return cls(examples, latents, _power(examples))

    def draw(self, count: int, key: jax.Array) -> Blend:
        examples, latents, power = self
        keys = jax.random.split(key, 5)
        ends = jax.random.choice(keys[0], latents, (2, count))
        z = ends[0] + (ends[1] - ends[0]) * jax.random.uniform(keys[1], (count, 1))
        # A few land far out, where only raw coordinates can lead.
        z += jax.random.normal(keys[2], z.shape) * (0.1 + 3 * jax.random.uniform(keys[3], (count, 1)) ** 8)
        closeness = -2 * jnp.log(jnp.square(z[:, None] - latents).sum(axis=-1) + 1e-6)
        shares = jax.nn.softmax(closeness)
        return Blend(
            pad_latent(z),
            _peaks_db(shares @ power),
            shares @ examples.level_db,
            shares @ jnp.log(examples.hold_s),
            examples.take(jax.random.categorical(keys[4], closeness)),
        )


class Pins(NamedTuple):
    """Known sounds at fixed places. The plane alone chooses regions, and the rest of z their clips.

    So a region keeps its chord over the further axes, and its timbre on keys that nobody recorded.
    """

    latents: jax.Array | np.ndarray  # [clip, MAX_AXES], with the pitch if there is one
    members: jax.Array | np.ndarray  # [region, member] clips; a small region repeats its own

    @classmethod
    def of(cls, latents: np.ndarray, names: list[str]) -> "Pins":
        _, labels, counts = np.unique(names, return_inverse=True, return_counts=True)
        width = min(counts.max(), _MAX_MEMBERS)
        return cls(
            latents, np.stack([np.resize(np.flatnonzero(labels == n), width) for n in range(len(counts))])
        )

    def draw(self, examples: Examples, count: int, key: jax.Array) -> Blend:
        latents, members = jnp.asarray(self.latents), jnp.asarray(self.members)
        keys = jax.random.split(key, 3)
        z = self._points(count, keys[0])
        centres = latents[members, :2].mean(axis=1)
        closeness = -2 * jnp.log(jnp.square(z[:, None, :2] - centres).sum(axis=-1) + 1e-6)
        closeness, regions = jax.lax.top_k(closeness, min(_N_REGIONS, len(members)))
        shares = jax.nn.relu(jax.nn.softmax(closeness) - _LEAST_SHARE)

        squares = jnp.square((z[:, None, None] - latents[members[regions]]) * _METRIC)
        on_plane = squares[..., :2].sum(axis=-1)
        squares = squares[..., 2:].sum(axis=-1) + on_plane - on_plane.min(axis=-1, keepdims=True)
        places = jax.random.categorical(
            keys[1], -3 * jnp.log(squares + 1e-4), shape=(_N_MEMBERS, *regions.shape)
        )
        clips = members[regions, places].transpose(1, 2, 0).reshape(count, -1)
        shares = jnp.repeat(shares / shares.sum(axis=1, keepdims=True) / _N_MEMBERS, _N_MEMBERS, axis=1)

        power = shares[..., None] * _over_floor(examples.peaks_db[clips])
        points = np.arange(count)
        mixed = (
            jnp.zeros((count, N_SLOTS + N_BANDS))
            .at[points[:, None, None], examples.columns[clips]]
            .add(power)
        )
        return Blend(
            z,
            _peaks_db(mixed),
            (shares * examples.level_db[clips]).sum(axis=1),
            (shares * jnp.log(examples.hold_s[clips])).sum(axis=1),
            examples.take(clips[points, jax.random.categorical(keys[2], jnp.log(shares))]),
        )

    def _points(self, count: int, key: jax.Array) -> jax.Array:
        """On the plane, most lie near a known sound, as `snap` keeps them. The rest of z is anywhere."""
        keys = jax.random.split(key, 5)
        ends = jax.random.choice(keys[0], self.latents[:, :2], (2, count))
        plane = ends[0] + (ends[1] - ends[0]) * jax.random.uniform(keys[1], (count, 1)) ** 3
        plane += jax.random.normal(keys[2], plane.shape) * (
            0.02 + jax.random.uniform(keys[3], (count, 1)) ** 8
        )
        low, high = self.latents[:, 2:].min(axis=0), self.latents[:, 2:].max(axis=0)
        # The ends of each axis get more than their share, since a knob often rests there.
        rest = low + (high - low) * jnp.clip(
            jax.random.uniform(keys[4], (count, len(low)), None, -0.05, 1.05), 0, 1
        )
        pitch = jnp.round(rest[:, -1:] * SEMITONES_PER_UNIT) / SEMITONES_PER_UNIT
        return jnp.concatenate([plane, rest[:, :-1], pitch], axis=1)


def dense_peaks(batch: Examples) -> jax.Array:
    """[clip, N_SLOTS + N_BANDS], at the floor where a clip has nothing."""
    clips = np.arange(len(batch.columns))[:, None]
    dense = jnp.full((len(clips), N_SLOTS + N_BANDS), FLOOR_DB, jnp.float32)
    return dense.at[clips, batch.columns].max(batch.peaks_db)


def _power(examples: Examples) -> jax.Array:
    return _over_floor(dense_peaks(examples))


def _over_floor(peaks_db: jax.Array | np.ndarray) -> jax.Array:
    return jax.nn.relu(10 ** (peaks_db / 10) - 10 ** (FLOOR_DB / 10))


def _peaks_db(power: jax.Array) -> jax.Array:
    return 10 * jnp.log10(power + 10 ** (FLOOR_DB / 10))
