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
from latentd.model.file import Card, Model, Weights
from latentd.parameters import MAX_AXES
from latentd.progress import progress_bars
from latentd_train import corpus, layout, objective, pins
from latentd_train.analysis import with_less_stretch
from latentd_train.axes import with_ordered_axes
from latentd_train.checkpoint import Checkpoint
from latentd_train.clips import Clip, Cutting, analyse_files
from latentd_train.evaluation import score_each, summarise
from latentd_train.fit import Start, fit
from latentd_train.release_axis import ReleaseAxis
from latentd_train.slots import Examples, choose_slots, make_examples
from latentd_train.timbres import pin_by_timbre

MAX_KNOWN_SOUNDS = 1024  # Clips that are laid out and put on the pad. The rest are still learnt.
MAX_SCORED = 64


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
    max_stretch_cents: float | None = None


def train_model(folder: Path, plan: Plan, say: Callable[[str], None]) -> Model:
    source, paths, pitched = corpus.read_source(folder), corpus.find_recordings(folder), plan.cutting.pitched
    dims = _count_axes(source, plan)
    # Every slice, every note and every named combination is one of a kind.
    has_twins = not (plan.cutting.slices or pitched or source.pad)
    held_out = corpus.hold_out(paths, plan.held_out, plan.seed) if has_twins else set()
    cutting = plan.cutting._replace(detailed=dims > 2 and not (pitched or source.pad))
    clips = analyse_files([path for path in paths if path not in held_out], cutting, say)
    if len(clips) < 2:
        raise UserError(f"training needs at least 2 sounds, and {folder} has {len(clips)}; try --slice")
    clips = [clips[index] for index in np.random.default_rng(plan.seed).permutation(len(clips))]
    analyses = [clip.analysis for clip in clips]
    if plan.max_stretch_cents is not None:
        analyses = [with_less_stretch(each, plan.max_stretch_cents) for each in analyses]
    slot_hz = choose_slots(analyses)
    examples = make_examples(analyses, slot_hz)
    known = examples.features[:MAX_KNOWN_SOUNDS]
    steps = plan.steps or min(2000 + (80 if pitched else 36) * len(clips), 16_000)
    devices = jax.default_backend().upper()
    devices = f"the {devices}" if jax.device_count() == 1 else f"{jax.device_count()} {devices}s"
    say(f"Training on {len(clips)} clips, with {len(held_out)} held out: {steps} steps on {devices}")

    old_places = _places_on(plan.layout_from, known) if plan.layout_from else None
    words = [corpus.words_of(clip.path) for clip in clips]
    notes = [round(analysis.note) for analysis in analyses] if pitched else None
    pinned = None
    if source.pad:
        pinned = pins.pin_by_name(source, [clip.path for clip in clips])
    elif pitched:
        pinned = pin_by_timbre(analyses, _timbres(clips, folder), words, dims, plan.seed, old_places)
    if pinned:
        start = pins.start_from(pinned, notes, plan.seed)
    else:
        start = _free_start(examples.take(slice(len(known))), dims, plan.seed, old_places)
    inputs = examples, old_places, start.pins, dims, plan.beta, steps, plan.seed
    checkpoint = Checkpoint(plan.checkpoint, plan.resume, inputs) if plan.checkpoint else None
    weights, terms = _fit_with_progress(examples, start, plan, steps, checkpoint)

    levels_db = examples.level_db[: len(known)]
    if pinned and source.pad:
        pad = pins.pad_by_name(source, pinned, examples.level_db)
    elif pinned:
        latents = pinned.latents[: len(known)]
        pad = layout.make_pad(latents, latents, pinned.names[: len(known)], levels_db, old_places)
    else:
        latents = np.asarray(objective.encode(weights, dims, known)[0])
        labels = [corpus.label_of(clip.path) for clip in clips[: len(known)]]
        names = layout.name_the_rest(latents, labels, words[: len(known)], plan.seed)
        pad = layout.make_pad(latents, layout.describe(known), names, levels_db, old_places)
    facts: dict[str, int | float | str] = {
        "clips": len(clips),
        "steps": steps,
        "beta": plan.beta,
        "seed": plan.seed,
    }
    facts |= {f"{name}_nats": round(float(value), 2) for name, value in terms._asdict().items()}
    peaks = [analysis.peak for analysis in analyses]
    card = Card(
        dims=dims,
        sample_rate=statistics.mode(clip.sample_rate for clip in clips),
        # The click of one top note should not make the whole keyboard quiet.
        output_gain=1 / (max(max(peaks) / 2, statistics.median(peaks)) if pitched else max(peaks)),
        regions=pad.regions,
        pitched=pitched,
        note_range=(min(notes), max(notes)) if notes else (0, 127),
        axes=tuple(source.axes),
        octaves=pad.octaves,
        credit=source.credit,
        licence=source.licence,
        training=facts,
    )
    model = Model("", card, weights["encoder"], weights["decoder"], slot_hz, pad)
    model = model if pinned else with_ordered_axes(model)
    return with_scores(model, sorted(held_out), say) if held_out and jax.process_index() == 0 else model


def _count_axes(source: corpus.Source, plan: Plan) -> int:
    dims = 2 + len(source.axes) if source.pad else plan.dims
    if plan.dims not in (2, dims) or (source.pad and plan.layout_from):
        raise UserError(f"{corpus.SOURCE_FILE} lays the model out; leave out --dims and --layout-from")
    if dims > (most := MAX_AXES - plan.cutting.pitched):
        raise UserError(f"this model can have at most {most} axes, not {dims}")
    return dims


def _free_start(known: Examples, dims: int, seed: int, old_places: np.ndarray | None) -> Start:
    if not (release := ReleaseAxis.for_clips(known, dims)):
        return Start(layout.first_layout(known, dims, seed, old_places))
    places = layout.first_layout(known, dims - 1, seed, old_places)
    return Start(np.c_[places, release.place_of(np.log(known.hold_s))], release=release)


def _timbres(clips: Sequence[Clip], folder: Path) -> list[str | None]:
    """Subfolders name the instruments, unless there are too few or too many of them for that."""
    names = [corpus.timbre_of(clip.path, folder) for clip in clips]
    return names if 2 <= len(set(names)) <= layout.MAX_UNNAMED_REGIONS else [None] * len(clips)


def _fit_with_progress(
    examples: Examples, start: Start, plan: Plan, steps: int, checkpoint: Checkpoint | None
) -> tuple[Weights, objective.Terms]:
    last: list[objective.Terms] = []
    with progress_bars() as bars:
        task = bars.add_task("Training", total=steps, note="")

        def report(done: int, terms: objective.Terms) -> None:
            last[:] = [terms]
            bars.update(
                task, completed=done, note=f"reconstruction {terms.reconstruction:.1f}, KL {terms.kl:.1f}"
            )

        return fit(examples, start, plan.beta, steps, plan.seed, report, checkpoint), last[0]


def _places_on(old: Model, features: np.ndarray) -> np.ndarray:
    latents = np.asarray(objective.encode({"encoder": old.encoder}, old.card.dims, features)[0])
    return np.array([old.pad.place(z)[0][:2] for z in latents])


def with_scores(model: Model, held_out: Sequence[Path], say: Callable[[str], None]) -> Model:
    try:
        instrument = Instrument(model)
        figures = summarise(
            instrument, score_each(instrument, held_out[:: len(held_out) // MAX_SCORED + 1], say)
        )
    except UserError:  # There is no readable clip to score on, which is no reason to lose the model.
        return model
    say(f"Held out: mel error {figures['mel_error_db']:.2f} dB on {figures['clips']} clips")
    training = model.card.training | {f"held_out_{name}": value for name, value in figures.items()}
    return dataclasses.replace(model, card=model.card.model_copy(update={"training": training}))
