"""From a folder of sounds to a model."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from latentd.errors import UserError
from latentd.instrument import Instrument
from latentd.model.file import Card, Model
from latentd.progress import progress_bars
from latentd_train import corpus, objective
from latentd_train.checkpoint import Checkpoint
from latentd_train.clips import Cutting, analyse_files
from latentd_train.evaluation import score_each, summarise
from latentd_train.fit import fit
from latentd_train.layout import first_layout, make_pad
from latentd_train.slots import choose_slots, make_examples

_MAX_KNOWN_SOUNDS = 1024  # Clips that are laid out and put on the pad. The rest are still learnt.
_MAX_SCORED = 64


class Plan(NamedTuple):
    dims: int = 2
    beta: float = 1.0
    steps: int | None = None
    held_out: float = 0.1
    seed: int = 0
    cutting: Cutting = Cutting()
    layout_from: Model | None = None
    checkpoint: Path | None = None
    resume: bool = False


def train_model(folder: Path, plan: Plan, say: Callable[[str], None]) -> Model:
    source, paths = corpus.read_source(folder), corpus.find_recordings(folder)
    held_out = set() if plan.cutting.slices else corpus.hold_out(paths, plan.held_out, plan.seed)
    clips = analyse_files([path for path in paths if path not in held_out], plan.cutting, say)
    if len(clips) < 2:
        raise UserError(f"training needs at least 2 sounds, and {folder} has {len(clips)}; try --slice")
    clips = [clips[index] for index in np.random.default_rng(plan.seed).permutation(len(clips))]
    analyses = [clip.analysis for clip in clips]
    slot_hz = choose_slots(analyses)
    examples = make_examples(analyses, slot_hz)
    known = examples.features[:_MAX_KNOWN_SOUNDS]
    steps = plan.steps or min(2000 + 36 * len(clips), 16_000)
    backend = jax.default_backend().upper()
    say(f"Training on {len(clips)} clips, with {len(held_out)} held out: {steps} steps on the {backend}")

    old_places = _places_on(plan.layout_from, known) if plan.layout_from else None
    layout = first_layout(known, plan.dims, plan.seed, old_places)
    inputs = examples, old_places, plan.dims, plan.beta, steps, plan.seed
    checkpoint = Checkpoint(plan.checkpoint, plan.resume, inputs) if plan.checkpoint else None

    last: list[objective.Terms] = []
    with progress_bars() as bars:
        task = bars.add_task("Training", total=steps, note="")

        def report(done: int, terms: objective.Terms) -> None:
            last[:] = [terms]
            bars.update(
                task, completed=done, note=f"reconstruction {terms.reconstruction:.1f}, KL {terms.kl:.1f}"
            )

        weights = fit(examples, layout, plan.beta, steps, plan.seed, report, checkpoint)

    latents = np.asarray(objective.encode(weights, plan.dims, known)[0])
    names = [corpus.label_of(clip.path) for clip in clips[: len(known)]]
    levels_db = np.array([analysis.level_db for analysis in analyses[: len(known)]], np.float32)
    pad = make_pad(latents, known, names, levels_db, plan.seed, old_places)
    facts: dict[str, int | float | str] = {
        "clips": len(clips),
        "steps": steps,
        "beta": plan.beta,
        "seed": plan.seed,
    }
    facts |= {f"{name}_nats": round(float(value), 2) for name, value in last[0]._asdict().items()}
    card = Card(
        dims=plan.dims,
        sample_rate=statistics.mode(clip.sample_rate for clip in clips),
        output_gain=1 / max(analysis.peak for analysis in analyses),
        regions=pad.regions,
        training=facts,
        **source.model_dump(),
    )
    model = Model("", card, weights["encoder"], weights["decoder"], slot_hz, pad)
    return _with_scores(model, sorted(held_out), say)


def _places_on(old: Model, features: np.ndarray) -> np.ndarray:
    latents = np.asarray(objective.encode({"encoder": old.encoder}, old.card.dims, features)[0])
    return np.array([old.pad.place(z)[0][:2] for z in latents])


def _with_scores(model: Model, held_out: Sequence[Path], say: Callable[[str], None]) -> Model:
    try:
        instrument = Instrument(model)
        figures = summarise(
            instrument, score_each(instrument, held_out[:: len(held_out) // _MAX_SCORED + 1], say)
        )
    except UserError:  # There is no readable clip to score on, which is no reason to lose the model.
        return model
    say(f"Held out: mel error {figures['mel_error_db']:.2f} dB on {figures['clips']} clips")
    training = model.card.training | {f"held_out_{name}": value for name, value in figures.items()}
    return dataclasses.replace(model, card=model.card.model_copy(update={"training": training}))
