"""The optimisation loop. It runs on all of JAX's devices, which are the GPUs when there are any."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from latentd.errors import UserError
from latentd.model.file import Weights
from latentd.model.networks import Decoder, Encoder
from latentd.parameters import MAX_AXES
from latentd_train import hosts, objective
from latentd_train.blends import Pins, Sources
from latentd_train.checkpoint import Checkpoint
from latentd_train.slots import Examples

STEPS_PER_CALL = 100
_BATCH = 32
_BLENDS, _BLEND_WEIGHT = 8, 0.1
# Most keys of a pitched model, and most settings of an axis with names, are learnt from blends alone.
_PINNED_BLENDS, _PINNED_BLEND_WEIGHT = 16, 0.4
_LEARNING_RATE = 6e-3
_ENCODER_RATE = 0.01  # Of the decoder's: the layout may settle, but must not run away from the decoder.
_LAYOUT_STEPS = 1000
_MAX_BLEND_SOURCES = 512


class Start(NamedTuple):
    layout: np.ndarray  # [clip, dims] where the first clips should lie
    pins: Pins | None = None  # If they are to stay there
    frequencies: np.ndarray | None = None  # [MAX_AXES, N_FOURIER] for the decoder, in place of its own
    pitched: bool = False


def fit(
    examples: Examples,
    start: Start,
    beta: float,
    n_steps: int,
    seed: int,
    report: Callable[[int, objective.Terms], None],
    checkpoint: Checkpoint | None,
) -> Weights:
    """`report` hears of the steps done."""
    dims = start.layout.shape[1]
    encoder_key, decoder_key, key = jax.random.split(jax.random.key(seed), 3)
    weights = {
        "encoder": _learn_layout(examples.features[: len(start.layout)], start.layout, encoder_key),
        "decoder": jax.jit(Decoder().init)(decoder_key, jnp.zeros(MAX_AXES))["params"],
    }
    if start.frequencies is not None:
        weights["decoder"]["fourier"] = start.frequencies
    schedule = optax.warmup_cosine_decay_schedule(
        0, _LEARNING_RATE, n_steps // 30, n_steps, _LEARNING_RATE / 200
    )
    optimiser = optax.partition(
        {
            "encoder": optax.adam(lambda step: _ENCODER_RATE * schedule(step), b2=0.99),
            "decoder": optax.adam(schedule, b2=0.99),
        },
        {name: name for name in weights},
    )

    @jax.jit
    def run(carry: Any, data: Examples, pins: Pins | None, key: jax.Array) -> tuple[Any, objective.Terms]:
        source_key, key = jax.random.split(jax.random.wrap_key_data(key))
        n_clips = len(data.features)
        if pins:
            draw, blend_weight = partial(pins.draw, data, _PINNED_BLENDS), _PINNED_BLEND_WEIGHT
        else:
            some = data.take(jax.random.permutation(source_key, n_clips)[:_MAX_BLEND_SOURCES])
            sources = Sources.of(some, objective.encode(carry[0], dims, some.features)[0])
            draw, blend_weight = partial(sources.draw, _BLENDS), _BLEND_WEIGHT

        def loss(weights: Weights, key: jax.Array) -> tuple[jax.Array, objective.Terms]:
            batch_key, elbo_key, blend_key = jax.random.split(key, 3)
            picks = hosts.shared_out(jax.random.randint(batch_key, (_BATCH,), 0, n_clips))
            pinned = jnp.asarray(pins.latents)[picks] if pins else None
            terms = objective.elbo_terms(weights, dims, data.take(picks), elbo_key, pinned, start.pitched)
            blend = objective.blend_loss(weights, hosts.shared_out(draw(blend_key)), start.pitched)
            return terms.reconstruction + beta * terms.kl + blend_weight * blend, terms

        def step(carry: Any, key: jax.Array) -> tuple[Any, objective.Terms]:
            gradients, terms = jax.grad(loss, has_aux=True)(carry[0], key)
            updates, state = optimiser.update(gradients, carry[1])
            return (optax.apply_updates(carry[0], updates), state), terms

        carry, terms = jax.lax.scan(step, carry, jax.random.split(key, STEPS_PER_CALL))
        return hosts.on_every_device((carry, jax.tree.map(jnp.mean, terms)))

    carry = weights, jax.jit(optimiser.init)(weights)
    carry, resumed = hosts.from_first(checkpoint.restore(carry) if checkpoint else (carry, 0))
    data, pins = hosts.from_first((examples, start.pins))
    for done in range(int(resumed) + STEPS_PER_CALL, n_steps + STEPS_PER_CALL, STEPS_PER_CALL):
        carry, terms = run(carry, data, pins, np.asarray(jax.random.key_data(jax.random.fold_in(key, done))))
        terms = jax.device_get(terms)
        if not np.isfinite(terms).all():
            raise UserError(f"training diverged by step {done}; try another --seed or a smaller --beta")
        if checkpoint and done < n_steps:
            checkpoint.save_now_and_then(carry, done)
        report(done, terms)
    return jax.device_get(carry[0])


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
