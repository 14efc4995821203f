"""From a folder of sounds to a modal model."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from latentd.errors import UserError
from latentd.model.file import Card, Model, Weights
from latentd.model.pad import Pad
from latentd.parameters import MAX_AXES
from latentd.progress import busy
from latentd_train import corpus, layout, objective, pins, stages
from latentd_train.analysis import with_less_stretch
from latentd_train.axes import with_ordered_axes
from latentd_train.clips import Clip, analyse_files
from latentd_train.fit import Start, fit
from latentd_train.plan import Plan
from latentd_train.regions import MAX_UNNAMED_REGIONS, name_clips
from latentd_train.release_axis import ReleaseAxis
from latentd_train.slots import Examples, choose_slots, make_examples
from latentd_train.stages import MAX_ON_PAD
from latentd_train.timbres import pin_by_timbre


# A GPU's default, TF32, would blur the decoder's Fourier features, which are played at full precision.
@jax.default_matmul_precision("highest")
@threadpool_limits.wrap(1)  # The threads of BLAS and t-SNE would spin, on cores that analysis and JAX need.
def train_model(folder: Path, plan: Plan, say: Callable[[str], None]) -> Model:
    source, paths = corpus.read_source(folder), corpus.find_recordings(folder)
    dims = _count_axes(source, plan)
    # Every slice, every note and every named combination is one of a kind.
    has_twins = not (plan.slices or plan.pitched or source.pad)
    held_out = corpus.hold_out(paths, plan.held_out, plan.seed) if has_twins else set()
    cutting = plan.cutting._replace(detailed=dims > 2 and not (plan.pitched or source.pad))
    clips = analyse_files([path for path in paths if path not in held_out], cutting, say)
    clips = stages.shuffled(clips, folder, plan)
    if (cents := plan.max_stretch_cents) is not None:
        clips = [clip._replace(analysis=with_less_stretch(clip.analysis, cents)) for clip in clips]
    steps = plan.steps or min(2000 + (80 if plan.pitched else 36) * len(clips), 16_000)
    say(stages.announcement(len(clips), len(held_out), steps, jax.device_count()))

    with busy("Laying the sounds out"):
        analyses = [clip.analysis for clip in clips]
        slot_hz = choose_slots(analyses)
        examples = make_examples(analyses, slot_hz)
        known = examples.take(slice(MAX_ON_PAD))
        old_places = _places_on(plan.layout_from, known.features) if plan.layout_from else None
        notes = [round(analysis.note) for analysis in analyses] if plan.pitched else None
        pinned = _pin(clips, folder, source, plan, old_places)
        start = pins.start_from(pinned, notes, plan.seed) if pinned else _free_start(known, plan, old_places)
    checkpoint = stages.checkpoint_of(
        plan, (examples, old_places, start.pins, dims, plan.beta, steps, plan.seed)
    )
    with stages.training_bar(steps) as report:
        weights, terms = fit(examples, start, plan.beta, steps, plan.seed, report, checkpoint)

    with busy("Making the pad"):
        if pinned and source.pad:
            pad = pins.pad_by_name(source, pinned, examples.level_db)
        elif pinned:
            latents = pinned.latents[:MAX_ON_PAD]
            pad = layout.make_pad(latents, latents, pinned.names[:MAX_ON_PAD], known.level_db, old_places)
        else:
            pad = _learnt_pad(weights, known, clips[:MAX_ON_PAD], plan, old_places)
        card = Card(
            dims=dims,
            sample_rate=statistics.mode(clip.sample_rate for clip in clips),
            output_gain=_output_gain([analysis.peak for analysis in analyses], plan.pitched),
            regions=pad.regions,
            pitched=plan.pitched,
            note_range=(min(notes), max(notes)) if notes else (0, 127),
            axes=tuple(source.axes),
            octaves=pad.octaves,
            credit=source.credit,
            licence=source.licence,
            training=stages.facts_of(plan, len(clips), steps, terms),
        )
        model = Model("", card, weights["encoder"], weights["decoder"], slot_hz, pad)
        model = model if pinned else with_ordered_axes(model)
    return stages.with_scores(model, held_out, say) if jax.process_index() == 0 else model


def _count_axes(source: corpus.Source, plan: Plan) -> int:
    dims = 2 + len(source.axes) if source.pad else plan.dims
    if plan.dims not in (2, dims) or (source.pad and plan.layout_from):
        raise UserError(f"{corpus.SOURCE_FILE} lays the model out; leave out --dims and --layout-from")
    if dims > (most := MAX_AXES - plan.pitched):
        raise UserError(f"this model can have at most {most} axes, not {dims}")
    return dims


def _places_on(old: Model, features: np.ndarray) -> np.ndarray:
    latents = np.asarray(objective.encode({"encoder": old.encoder}, old.card.dims, features)[0])
    return np.array([old.pad.place(z)[0][:2] for z in latents])


def _pin(
    clips: Sequence[Clip], folder: Path, source: corpus.Source, plan: Plan, old_places: np.ndarray | None
) -> pins.Pinned | None:
    """None if the encoder is to find the layout."""
    paths = [clip.path for clip in clips]
    if source.pad:
        return pins.pin_by_name(source, paths)
    if not plan.pitched:
        return None
    timbres = [corpus.timbre_of(path, folder) for path in paths]
    if not 2 <= len(set(timbres)) <= MAX_UNNAMED_REGIONS:  # Then subfolders are no instruments.
        timbres = [None] * len(clips)
    analyses, words = [clip.analysis for clip in clips], [*map(corpus.words_of, paths)]
    return pin_by_timbre(analyses, timbres, words, plan.dims, plan.seed, old_places)


def _free_start(known: Examples, plan: Plan, old_places: np.ndarray | None) -> Start:
    if not (release := ReleaseAxis.for_clips(known, plan.dims)):
        return Start(layout.first_layout(known, plan.dims, plan.seed, old_places))
    places = layout.first_layout(known, plan.dims - 1, plan.seed, old_places)
    return Start(np.c_[places, release.place_of(np.log(known.hold_s))], release=release)


def _learnt_pad(
    weights: Weights, known: Examples, clips: Sequence[Clip], plan: Plan, old_places: np.ndarray | None
) -> Pad:
    latents = np.asarray(objective.encode(weights, plan.dims, known.features)[0])
    names = name_clips(latents, [clip.path for clip in clips], plan.seed)
    return layout.make_pad(latents, layout.describe(known.features), names, known.level_db, old_places)


def _output_gain(peaks: Sequence[float], pitched: bool) -> float:
    """The click of one top note should not make a whole keyboard quiet."""
    return 1 / (max(max(peaks) / 2, statistics.median(peaks)) if pitched else max(peaks))
