"""The paper's loss and optimisation. It runs on JAX's default device, which is the GPU when there is one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import unflatten_dict

from latentd.model.file import Weights
from latentd.model.paper.networks import LEAKY_SLOPE, Decoder, Encoder
from latentd.model.paper.shape import FULL_WIDTH, weight_shapes
from latentd.model.paper.spectrogram import to_spectrogram
from latentd_train.checkpoint import Checkpoint
from latentd_train.objective import Terms, kl_from_prior

EPOCHS = 500
_BATCH = 5
_LEARNING_RATE = 3e-5
_RISING_STEPS = 100  # From the paper's rate to a narrow network's
_ADAM_EPSILON = 1e-7  # Keras's
_FIRST_LOG_VARIANCE = -8.0


class Setup(NamedTuple):
    """At the paper's width, so are the batch and the rates. A narrow one takes more and larger steps."""

    dims: int
    width: int

    @property
    def batch(self) -> int:
        return max(_BATCH * self.width // FULL_WIDTH, 1)

    @property
    def learning_rates(self) -> dict[str, float]:
        """The encoder has no LayerNorm, and would blow up at the decoder's rate."""
        narrower = FULL_WIDTH / self.width
        return {"encoder": _LEARNING_RATE * narrower, "decoder": _LEARNING_RATE * narrower**2}


class Run(NamedTuple):
    setup: Setup
    beta: float
    steps: int
    seed: int


def first_weights(dims: int, width: int, seed: int) -> Weights:
    """They keep the size of a signal, and give z little noise. JAX would take long to compile the draws.

    From Glorot's, the encoder's signal is lost in that noise, and a narrow decoder learns to ignore it.
    """
    random, weights = np.random.default_rng(seed), {}
    for name, size in weight_shapes(dims, width).items():
        if name.endswith("kernel"):
            weights[name] = random.normal(0, np.sqrt(2 / (1 + LEAKY_SLOPE**2) / np.prod(size[:-1])), size)
        else:
            weights[name] = np.full(size, name.endswith("scale"), float)
    weights["encoder/posterior/bias"][dims:] = _FIRST_LOG_VARIANCE
    weights["decoder/inlet/bias"] = random.normal(0, 0.5, weights["decoder/inlet/bias"].shape)
    # Most of a spectrogram is near its floor. A decoder that has to learn that first learns only that.
    weights["decoder/outlet/bias"][0] = -0.9
    weights["decoder/outlet/kernel"] /= 5
    return unflatten_dict({name: array.astype(np.float32) for name, array in weights.items()}, sep="/")


@partial(jax.jit, static_argnums=0)
def elbo_terms(setup: Setup, weights: Weights, sounds: jax.Array, key: jax.Array) -> Terms:
    """For [clip, N_SAMPLES]. The reconstruction term is half the summed squared error."""
    wanted = jax.vmap(to_spectrogram)(sounds)
    posterior: Any = Encoder(setup.dims, setup.width).apply({"params": weights["encoder"]}, wanted)
    mean, log_std = posterior[0], posterior[1] / 2
    z = mean + jnp.exp(log_std) * jax.random.normal(key, mean.shape)
    drawn: Any = Decoder(setup.width).apply({"params": weights["decoder"]}, z)
    return Terms(jnp.square(drawn - wanted).sum() / 2 / len(sounds), kl_from_prior(mean, log_std).mean())


def fit(
    sounds: Sequence[np.ndarray],
    run: Run,
    report: Callable[[int, Terms], None],
    checkpoint: Checkpoint | None,
) -> Weights:
    """`report` hears of the steps done. A spectrogram is four times its sound, so each step makes its own."""
    key, setup = jax.random.key(run.seed), run.setup
    weights = jax.device_put(first_weights(setup.dims, setup.width, run.seed))
    carry = weights, jax.jit(_optimiser(setup).init)(weights)
    carry, resumed = checkpoint.restore(carry) if checkpoint else (carry, 0)
    for done in range(resumed + 1, run.steps + 1):
        batch = np.stack([sounds[index] for index in _picks(run, len(sounds), done - 1)])
        carry, terms = _step(setup, carry, batch, run.beta, jax.random.fold_in(key, done))
        terms.check(done)
        if checkpoint and done < run.steps:
            checkpoint.save_now_and_then(carry, done)
        report(done, terms)
    return jax.device_get(carry[0])


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _step(setup: Setup, carry: Any, batch: jax.Array, beta: float, key: jax.Array) -> tuple[Any, Terms]:
    def loss(weights: Weights) -> tuple[jax.Array, Terms]:
        terms = elbo_terms(setup, weights, batch, key)
        return terms.reconstruction + beta * terms.kl, terms

    gradients, terms = jax.grad(loss, has_aux=True)(carry[0])
    updates, state = _optimiser(setup).update(gradients, carry[1])
    return (optax.apply_updates(carry[0], updates), state), terms


def _optimiser(setup: Setup) -> optax.GradientTransformation:
    adams = {
        name: optax.adam(optax.linear_schedule(_LEARNING_RATE, rate, _RISING_STEPS), eps=_ADAM_EPSILON)
        for name, rate in setup.learning_rates.items()
    }
    return optax.partition(adams, {name: name for name in adams})


def _picks(run: Run, n_clips: int, step: int) -> list[int]:
    """A step's clips. Each epoch has them all once, in an order of its own."""
    places = (divmod(at, n_clips) for at in range(step * run.setup.batch, (step + 1) * run.setup.batch))
    return [
        int(np.random.default_rng([run.seed, epoch]).permutation(n_clips)[place]) for epoch, place in places
    ]
