"""The optimisation loop. It runs on all of JAX's devices, which are the GPUs when there are any."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from latentd.model.file import Weights
from latentd.model.networks import Decoder, Encoder
from latentd.parameters import MAX_AXES
from latentd_train import hosts, objective
from latentd_train.blends import Pins, Sources
from latentd_train.checkpoint import Checkpoint
from latentd_train.release_axis import ReleaseAxis
from latentd_train.slots import Examples

STEPS_PER_CALL = 100
_BATCH = 32
_BLENDS, _BLEND_WEIGHT = 8, 0.1
# Most keys of a pitched model, and most settings of an axis with names, are learnt from blends alone.
_PINNED_BLENDS, _PINNED_BLEND_WEIGHT = 16, 0.4
_LEARNING_RATE = 6e-3
_ENCODER_RATE = 0.01  # Of the decoder's: the layout may settle, but must not run away from the decoder.
_PLANE_DETAIL = 0.3  # With further axes, they and not the pad are to tell the takes of a sound apart.
_LAYOUT_STEPS = 1000
_MAX_BLEND_SOURCES = 512


class Start(NamedTuple):
    layout: np.ndarray  # [clip, dims] where the first clips should lie
    pins: Pins | None = None  # If they are to stay there
    frequencies: np.ndarray | None = None  # [MAX_AXES, N_FOURIER] for the decoder, in place of its own
    pitched: bool = False
    release: ReleaseAxis | None = None


def fit(
    examples: Examples,
    start: Start,
    beta: float,
    n_steps: int,
    seed: int,
    report: Callable[[int, objective.Terms], None],
    checkpoint: Checkpoint | None,
) -> tuple[Weights, objective.Terms]:
    """The weights, and the terms of the last steps. `report` hears of the steps done."""
    dims = start.layout.shape[1]
    encoder_key, decoder_key, key = jax.random.split(jax.random.key(seed), 3)
    weights = {
        "encoder": _learn_layout(examples.features[: len(start.layout)], start.layout, encoder_key),
        "decoder": jax.jit(Decoder().init)(decoder_key, jnp.zeros(MAX_AXES))["params"],
    }
    if start.frequencies is not None:
        weights["decoder"]["fourier"] = start.frequencies
    elif dims > 2:
        weights["decoder"]["fourier"] = weights["decoder"]["fourier"].at[:2].multiply(_PLANE_DETAIL)
    aims = objective.Aims(dims, start.pitched, start.release)

    @hosts.jit_on_every_device
    def run(
        carry: Any, key: jax.Array, data: Examples, pins: Pins | None, beta: float, n_steps: int
    ) -> tuple[Any, objective.Terms]:
        source_key, key = jax.random.split(jax.random.wrap_key_data(key))
        n_clips = len(data.features)
        if pins:
            draw, blend_weight = (
                partial(pins.draw, data, hosts.divisible(_PINNED_BLENDS)),
                _PINNED_BLEND_WEIGHT,
            )
        else:
            some = data.take(jax.random.permutation(source_key, n_clips)[:_MAX_BLEND_SOURCES])
            latents = objective.encode(carry[0], dims, some.features)[0]
            sources = Sources.of(some, latents[:, :-1] if aims.release else latents)
            draw, blend_weight = partial(sources.draw, hosts.divisible(_BLENDS)), _BLEND_WEIGHT

        def loss(weights: Weights, key: jax.Array) -> tuple[jax.Array, objective.Terms]:
            batch_key, elbo_key, blend_key = jax.random.split(key, 3)
            picks = jax.random.randint(batch_key, (hosts.divisible(_BATCH),), 0, n_clips)
            picks, noise = hosts.own_part((picks, objective.Noise.draw(len(picks), dims, elbo_key)))
            pinned = jnp.asarray(pins.latents)[picks] if pins else None
            terms = objective.elbo_terms(weights, aims, data.take(picks), noise, pinned)
            blend = draw(blend_key)
            if aims.release:
                anywhere = jax.random.normal(jax.random.fold_in(blend_key, 1 << 16), blend.log_hold.shape)
                blend = blend._replace(z=aims.release.moved(blend.z, anywhere))
            between = objective.blend_loss(weights, aims, hosts.own_part(blend))
            return terms.reconstruction + beta * terms.kl + blend_weight * between, terms

        def step(carry: Any, key: jax.Array) -> tuple[Any, objective.Terms]:
            gradients, terms = hosts.mean_of_all(jax.grad(loss, has_aux=True)(carry[0], key))
            updates, state = _optimiser(n_steps).update(gradients, carry[1])
            return (optax.apply_updates(carry[0], updates), state), terms

        carry, terms = jax.lax.scan(step, carry, jax.random.split(key, STEPS_PER_CALL))
        return carry, jax.tree.map(jnp.mean, terms)

    carry = weights, jax.jit(_optimiser(n_steps).init)(weights)
    carry, resumed = hosts.from_first(checkpoint.restore(carry) if checkpoint else (carry, 0))
    # As arguments, so that another length or β finds the compiled loop in the cache.
    given = hosts.from_first((examples, start.pins, np.float32(beta), np.int32(n_steps)))
    for done in range(int(resumed) + STEPS_PER_CALL, n_steps + STEPS_PER_CALL, STEPS_PER_CALL):
        carry, terms = run(carry, np.asarray(jax.random.key_data(jax.random.fold_in(key, done))), *given)
        terms = jax.device_get(terms)
        terms.check(done)
        if checkpoint and done < n_steps:
            checkpoint.save_now_and_then(carry, done)
        report(done, terms)
    return jax.device_get(carry[0]), terms


def _optimiser(n_steps: int) -> optax.GradientTransformation:
    schedule = optax.warmup_cosine_decay_schedule(0, _LEARNING_RATE, 1, 30, _LEARNING_RATE / 200)

    def adam(share: float) -> optax.GradientTransformation:
        return optax.adam(lambda step: share * schedule(30 * step / n_steps), b2=0.99)

    names = {name: name for name in ("encoder", "decoder")}
    return optax.partition({"encoder": adam(_ENCODER_RATE), "decoder": adam(1)}, names)


@jax.jit
def _learn_layout(features: jax.Array, layout: jax.Array, key: jax.Array) -> Weights:
    encoder = Encoder(layout.shape[1])
    optimiser = optax.adam(optax.cosine_decay_schedule(3e-3, _LAYOUT_STEPS))

    def loss(weights: Weights, key: jax.Array) -> jax.Array:
        picks = jax.random.randint(key, (64,), 0, len(features))
        mean, _ = objective.encode({"encoder": weights}, encoder.dims, features[picks])
        return jnp.square(mean - layout[picks]).mean()

    def step(carry: Any, key: jax.Array) -> tuple[Any, None]:
        updates, state = optimiser.update(jax.grad(loss)(carry[0], key), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    weights = encoder.init(key, features[0])["params"]
    return jax.lax.scan(step, (weights, optimiser.init(weights)), jax.random.split(key, _LAYOUT_STEPS))[0][0]
