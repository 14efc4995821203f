"""From a folder of sounds to a model."""

import dataclasses
import os
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from latentd.errors import UserError
from latentd.inputs.audio_file import read_recording
from latentd.instrument import Instrument
from latentd.model.file import Card, Model
from latentd.progress import progress_bars, track
from latentd_train import corpus, objective
from latentd_train.analysis import Analysis, analyse
from latentd_train.evaluation import score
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


class _Clip(NamedTuple):
    path: Path
    sample_rate: int
    analysis: Analysis


def train_model(folder: Path, plan: Plan, say: Callable[[str], None]) -> Model:
    source, paths = corpus.read_source(folder), corpus.find_recordings(folder)
    held_out = corpus.hold_out(paths, plan.held_out, plan.seed)
    clips = _analyse_all([path for path in paths if path not in held_out], say)
    if len(clips) < 2:
        raise UserError(f"training needs at least 2 readable recordings, and {folder} has {len(clips)}")
    clips = [clips[index] for index in np.random.default_rng(plan.seed).permutation(len(clips))]
    analyses = [clip.analysis for clip in clips]
    slot_hz = choose_slots(analyses)
    examples = make_examples(analyses, slot_hz)
    known = examples.features[:_MAX_KNOWN_SOUNDS]
    steps = plan.steps or min(2000 + 36 * len(clips), 16_000)
    backend = jax.default_backend().upper()
    say(f"Training on {len(clips)} clips, with {len(held_out)} held out: {steps} steps on the {backend}")

    last: list[objective.Terms] = []
    with progress_bars() as bars:
        task = bars.add_task("Training", total=steps, note="")

        def report(done: int, terms: objective.Terms) -> None:
            last[:] = [terms]
            bars.update(
                task, completed=done, note=f"reconstruction {terms.reconstruction:.1f}, KL {terms.kl:.1f}"
            )

        weights = fit(
            examples, first_layout(known, plan.dims, plan.seed), plan.beta, steps, plan.seed, report
        )

    latents = np.asarray(objective.encode(weights, plan.dims, known)[0])
    names = [corpus.label_of(clip.path) for clip in clips[: len(known)]]
    levels_db = np.array([analysis.level_db for analysis in analyses[: len(known)]], np.float32)
    pad = make_pad(latents, known, names, levels_db, plan.seed)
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


def _analyse_all(paths: Sequence[Path], say: Callable[[str], None]) -> list[_Clip]:
    def analyse_one(path: Path) -> _Clip:
        samples, sample_rate = read_recording(path)
        return _Clip(path, sample_rate, analyse(samples, sample_rate))

    pool = ThreadPoolExecutor(os.cpu_count())  # The FFTs and sparse products release the GIL.
    try:
        results = pool.map(partial(corpus.attempt, analyse_one), paths)
        return list(corpus.without_failures(track(results, len(paths), "Analysing"), say))
    finally:
        pool.shutdown(cancel_futures=True)


def _with_scores(model: Model, held_out: Sequence[Path], say: Callable[[str], None]) -> Model:
    try:
        figures = score(Instrument(model), held_out[:: len(held_out) // _MAX_SCORED + 1], say)
    except UserError:  # There is no readable clip to score on, which is no reason to lose the model.
        return model
    say(f"Held out: mel error {figures['mel_error_db']:.2f} dB on {figures['clips']} clips")
    training = model.card.training | {f"held_out_{name}": value for name, value in figures.items()}
    return dataclasses.replace(model, card=model.card.model_copy(update={"training": training}))
