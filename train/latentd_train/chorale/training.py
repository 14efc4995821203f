"""The optimisation loop of all the chorale networks."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from latentd.chorale.music.frames import Chorale
from latentd.chorale.network import sketcher
from latentd.chorale.network.weights import Card, Weights
from latentd.errors import UserError
from latentd.progress import busy, progress_bars, say
from latentd_train.checkpoint import Checkpoint
from latentd_train.chorale.corpus import Corpus
from latentd_train.chorale.likelihood import EXAMPLES, Scorer, first_weights, joined
from latentd_train.chorale.networks import NETWORKS, fresh_state

_STEPS_PER_CALL = 50
_CALLS_PER_SCORE = 4
_FULL_FRAMES = 50_000


class Recipe(NamedTuple):
    n_rows: int
    window: int  # How many steps of the network a gradient flows back through
    learning_rate: float
    weight_decay: float
    n_steps: int


# Three hundred chorales are soon learnt by heart. Heavy weight decay is what prevents it.
RECIPES = {
    "chords": Recipe(32, 48, 5e-3, 1.0, 5000),
    "sketch": Recipe(12, 96, 6e-3, 1.0, 1200),
    "bachbot": Recipe(50, 128, 2e-3, 0.0, 800),
}


class Plan(NamedTuple):
    arch: str
    recipe: Recipe
    seed: int = 0
    checkpoint: Path | None = None
    resume: bool = False


def recipe_for(arch: str, corpus: Corpus, n_steps: int | None) -> Recipe:
    """Less data gets fewer steps, unless their number is given."""
    share = sum(map(len, corpus.splits["train"])) / _FULL_FRAMES
    n_steps = n_steps or math.ceil(RECIPES[arch].n_steps * min(share, 1))
    per_call = min(_STEPS_PER_CALL, n_steps)
    return RECIPES[arch]._replace(n_steps=per_call * math.ceil(n_steps / per_call))


def train(corpus: Corpus, plan: Plan) -> Weights:
    """Sees the validation split only to report on it, and ends with the last step's weights."""
    n_pieces = len(corpus.splits["train"])
    say(f"Training on {n_pieces} pieces, with {len(corpus.splits['valid'])} to validate on")
    arrays = fit(corpus, plan)
    if plan.arch == "chords" and corpus.splits["train"][0].key:
        say("Training the harmoniser's sketcher")
        n_steps = math.ceil(RECIPES["sketch"].n_steps * plan.recipe.n_steps / RECIPES["chords"].n_steps)
        sketching = fit(corpus, Plan("sketch", RECIPES["sketch"]._replace(n_steps=n_steps), plan.seed))
        arrays |= {sketcher.PREFIX + name: array for name, array in sketching.items()}
    facts = {"steps": plan.recipe.n_steps, "seed": plan.seed, "pieces": n_pieces}
    card = {"arch": plan.arch, "data": corpus.name, "credit": corpus.credit, "training": facts}
    return Weights(plan.arch, Card.model_validate(card), arrays)


def fit(corpus: Corpus, plan: Plan) -> dict[str, np.ndarray]:
    recipe, chorales = plan.recipe, corpus.splits["train"]
    with busy("Preparing"):
        examples = [EXAMPLES[plan.arch](chorale) for chorale in chorales]
        scorer = Scorer(plan.arch, corpus.splits["valid"])
        init_key, key = jax.random.split(jax.random.key(plan.seed))
        carry, resumed, checkpoint = _start(plan.arch, recipe, examples[0].as_written(), init_key), 0, None
    if plan.checkpoint:
        checkpoint = Checkpoint(plan.checkpoint, plan.resume, _inputs(chorales, plan))
        carry, resumed = checkpoint.restore(carry)
    n_steps = min(_STEPS_PER_CALL, recipe.n_steps)
    with progress_bars() as bars:
        task = bars.add_task("Training", total=recipe.n_steps, completed=resumed, note="")
        for done in range(resumed + n_steps, recipe.n_steps + n_steps, n_steps):
            batches = _batches(examples, recipe, n_steps, np.random.default_rng([plan.seed, done]))
            carry, loss = _run(plan.arch, recipe, carry, batches, jax.random.fold_in(key, done))
            if not np.isfinite(loss):
                raise UserError(f"training diverged by step {done}; try another --seed")
            if checkpoint and done < recipe.n_steps:
                checkpoint.save_now_and_then(carry, done)
            if done % (n_steps * _CALLS_PER_SCORE) == 0 or done >= recipe.n_steps:
                say(
                    f"Step {done}: {scorer.nats_per_token(carry[0]):.4f} nats a token on the validation split"
                )
            bars.update(task, completed=done)
    return jax.device_get(carry[0])


def _optimiser(recipe: Recipe) -> optax.GradientTransformation:
    rate, n_steps = recipe.learning_rate, recipe.n_steps
    schedule = optax.warmup_cosine_decay_schedule(0, rate, min(50, n_steps // 10), n_steps, rate / 50)
    adam = optax.adamw(schedule, b2=0.99, weight_decay=recipe.weight_decay)
    return optax.chain(optax.clip_by_global_norm(1.0), adam)


@partial(jax.jit, static_argnums=(0, 1))
def _start(arch: str, recipe: Recipe, steps: Any, key: jax.Array) -> Any:
    weights = first_weights(arch, steps, key)
    return weights, _optimiser(recipe).init(weights)


@partial(jax.jit, static_argnums=(0, 1))
def _run(arch: str, recipe: Recipe, carry: Any, batches: Any, key: jax.Array) -> tuple[Any, jax.Array]:
    """Each row goes on from one batch to the next, with its state."""
    network, optimiser = NETWORKS[arch](training=True), _optimiser(recipe)
    keys = jax.random.split(key, len(batches.first))

    def loss(weights: Any, steps: Any, state: Any, key: jax.Array) -> tuple[jax.Array, Any]:
        nats, state = network.apply({"params": weights}, steps, state, rngs={"dropout": key})
        return nats.mean(), state

    def step(carry: Any, batch: Any) -> tuple[Any, jax.Array]:
        (weights, moments), state = carry
        (nats, state), gradients = jax.value_and_grad(loss, has_aux=True)(weights, batch[0], state, batch[1])
        updates, moments = optimiser.update(gradients, moments, weights)
        return ((optax.apply_updates(weights, updates), moments), state), nats

    (carry, _), nats = jax.lax.scan(step, (carry, fresh_state(network, recipe.n_rows)), (batches, keys))
    return carry, nats.mean()


def _batches(examples: Sequence[Any], recipe: Recipe, n_batches: int, random: np.random.Generator) -> Any:
    """[batch, time, row, ...], cut from one stream of pieces drawn at random."""
    shape = recipe.n_rows, n_batches, recipe.window
    drawn, length, wanted = [], 0, np.prod(shape)
    while length < wanted:
        drawn.append(examples[int(random.integers(len(examples)))].varied(random))
        length += len(drawn[-1].first)
    return jax.tree.map(
        lambda array: np.moveaxis(array[:wanted].reshape(*shape, *array.shape[1:]), 0, 2), joined(drawn)
    )


def _inputs(chorales: list[Chorale], plan: Plan) -> Any:
    return [(each.pitches, each.struck, each.fermatas) for each in chorales], plan.recipe, plan.seed
