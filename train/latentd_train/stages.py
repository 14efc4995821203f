"""What the training of a modal model and of a paper model have in common."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from latentd.errors import UserError
from latentd.instrument import Instrument
from latentd.model.file import Model
from latentd.progress import progress_bars
from latentd_train.checkpoint import Checkpoint
from latentd_train.evaluation import score_each, summarise
from latentd_train.objective import Terms
from latentd_train.plan import Plan

MAX_ON_PAD = 1024  # Clips that are laid out and put on the pad. The rest are still learnt.
MAX_SCORED = 64

Clip = TypeVar("Clip")
Facts = dict[str, int | float | str]


def shuffled(clips: Sequence[Clip], folder: Path, plan: Plan) -> list[Clip]:
    """So that the first are a fair sample of all."""
    if len(clips) < 2:
        way_out = "add more" if plan.slices or not clips else "add more, or cut a long one up with --slice"
        raise UserError(f"training needs at least 2 sounds, and {folder} has {len(clips)}; {way_out}")
    return [clips[index] for index in np.random.default_rng(plan.seed).permutation(len(clips)).tolist()]


def announcement(n_clips: int, n_held_out: int, n_steps: int, n_devices: int) -> str:
    kind = jax.default_backend().upper()
    devices = f"the {kind}" if n_devices == 1 else f"{n_devices} {kind}s"
    return f"Training on {n_clips} clips, with {n_held_out} held out: {n_steps} steps on {devices}"


def checkpoint_of(plan: Plan, inputs: Any) -> Checkpoint | None:
    return Checkpoint(plan.checkpoint, plan.resume, inputs) if plan.checkpoint else None


@contextlib.contextmanager
def training_bar(n_steps: int) -> Iterator[Callable[[int, Terms], None]]:
    """Yields what is to hear of the steps done."""
    with progress_bars() as bars:
        task = bars.add_task("Training", total=None, note="compiling")
        yield lambda done, terms: bars.update(task, total=n_steps, completed=done, note=str(terms))


def facts_of(plan: Plan, n_clips: int, n_steps: int, terms: Terms) -> Facts:
    return {"clips": n_clips, "steps": n_steps, "beta": plan.beta, "seed": plan.seed} | in_nats(terms)


def in_nats(terms: Terms, prefix: str = "") -> Facts:
    return {f"{prefix}{name}_nats": round(float(value), 2) for name, value in terms._asdict().items()}


def to_score(held_out: set[Path]) -> list[Path]:
    return sorted(held_out)[:: len(held_out) // MAX_SCORED + 1]


def with_scores(model: Model, held_out: set[Path], say: Callable[[str], None]) -> Model:
    if not held_out:
        return model
    instrument = Instrument(model)
    try:
        figures = summarise(instrument, score_each(instrument, to_score(held_out), say))
    except UserError:  # There is no readable clip to score on, which is no reason to lose the model.
        return model
    say(f"Held out: mel error {figures['mel_error_db']:.2f} dB on {figures['clips']} clips")
    training = model.card.training | {f"held_out_{name}": value for name, value in figures.items()}
    return dataclasses.replace(model, card=model.card.model_copy(update={"training": training}))
