"""From a folder of sounds to a paper model."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np

from latentd.errors import UserError
from latentd.model.features import RATE, encoder_features, level_db
from latentd.model.file import Card, Model, Weights
from latentd.model.pad import Pad
from latentd.model.paper import codec
from latentd.model.paper.shape import MAX_STAND_INS
from latentd.progress import progress_bars, track
from latentd_train import corpus, layout
from latentd_train.checkpoint import Checkpoint
from latentd_train.objective import Terms
from latentd_train.paper.fit import EPOCHS, Run, Setup, elbo_terms, fit
from latentd_train.paper.sounds import Sound, read_sounds
from latentd_train.training import MAX_KNOWN_SOUNDS, MAX_SCORED, Plan, with_scores


def train_paper_model(folder: Path, plan: Plan, width: int, say: Callable[[str], None]) -> Model:
    source, paths = corpus.read_source(folder), corpus.find_recordings(folder)
    held_out = set() if plan.cutting.slices else corpus.hold_out(paths, plan.held_out, plan.seed)
    sounds = read_sounds([path for path in paths if path not in held_out], plan.cutting, say)
    if len(sounds) < 2:
        raise UserError(f"training needs at least 2 sounds, and {folder} has {len(sounds)}; try --slice")
    sounds = [sounds[index] for index in np.random.default_rng(plan.seed).permutation(len(sounds))]
    setup = Setup(plan.dims, width)
    run = Run(setup, plan.beta, plan.steps or EPOCHS * len(sounds) // setup.batch, plan.seed)
    backend = jax.default_backend().upper()
    say(f"Training on {len(sounds)} clips, with {len(held_out)} held out: {run.steps} steps on the {backend}")
    weights = _fit([sound.samples for sound in sounds], run, plan, say)

    known = sounds[:MAX_KNOWN_SOUNDS]
    pad = _lay_out(known, weights["encoder"], plan.seed)
    facts: dict[str, int | float | str] = {"clips": len(sounds), "steps": run.steps, "beta": plan.beta}
    facts |= {"seed": plan.seed} | _mean_terms(run, weights, known[:MAX_SCORED], "")
    spare = read_sounds(sorted(held_out)[:: len(held_out) // MAX_SCORED + 1], plan.cutting, lambda _: None)
    facts |= _mean_terms(run, weights, spare, "held_out_")
    stand_ins = _decode_centres(pad, weights["decoder"])
    # What the decoder makes of the loudest clip may be far from that clip, most of all early in training.
    loudest = codec.decode(weights["decoder"], pad.latents[pad.levels_db.argmax()])
    card = Card(
        arch="paper",
        width=width,
        dims=plan.dims,
        sample_rate=statistics.mode(sound.sample_rate for sound in sounds),
        output_gain=1 / max(np.abs(loudest).max(), np.abs(stand_ins["sounds"]).max(), 1e-5),
        regions=pad.regions,
        training=facts,
        credit=source.credit,
        licence=source.licence,
    )
    model = Model("", card, weights["encoder"], weights["decoder"], np.empty(0), pad, stand_ins)
    return with_scores(model, sorted(held_out), say)


def _fit(sounds: Sequence[np.ndarray], run: Run, plan: Plan, say: Callable[[str], None]) -> Weights:
    """A run takes hours, and often has no terminal for the bar, so each epoch gets a line."""
    checkpoint = Checkpoint(plan.checkpoint, plan.resume, (sounds, run)) if plan.checkpoint else None
    recent: list[Terms] = []
    with progress_bars() as bars:
        task = bars.add_task("Training", total=run.steps, note="")

        def report(done: int, terms: Terms) -> None:
            recent.append(jax.device_get(terms))
            reconstruction, kl = np.mean(recent, axis=0)
            note = f"reconstruction {reconstruction:.0f}, KL {kl:.1f}"
            bars.update(task, completed=done, note=note)
            epochs, clips_over = divmod(done * run.setup.batch, len(sounds))
            if clips_over < run.setup.batch:
                say(f"Epoch {epochs}: {note}")
                recent.clear()

        return fit(sounds, run, report, checkpoint)


def _mean_terms(run: Run, weights: Weights, sounds: Sequence[Sound], prefix: str) -> dict[str, float]:
    keys = jax.random.split(jax.random.key(run.seed), len(sounds))
    terms = [
        elbo_terms(run.setup, weights, sound.samples[None], key)
        for sound, key in zip(sounds, keys, strict=True)
    ]
    means = np.mean(terms, axis=0).tolist() if terms else []
    return {f"{prefix}{name}_nats": round(mean, 2) for name, mean in zip(Terms._fields, means, strict=False)}


def _lay_out(sounds: Sequence[Sound], encoder: Weights, seed: int) -> Pad:
    latents = np.stack(
        [codec.encode(encoder, each.samples) for each in track(sounds, len(sounds), "Encoding")]
    )
    paths = [each.path for each in sounds]
    names = layout.name_the_rest(
        latents, [*map(corpus.label_of, paths)], [*map(corpus.words_of, paths)], seed
    )
    described = layout.describe(np.stack([encoder_features(each.samples) for each in sounds]))
    levels_db = np.array([level_db(each.samples, RATE) for each in sounds], np.float32)
    return layout.make_pad(latents, described, names, levels_db, None)


def _decode_centres(pad: Pad, decoder: Weights) -> Weights:
    """They go into the file, so that the model plays as soon as it is picked, while its decoder starts."""
    regions = (
        np.linspace(0, len(pad.regions), min(len(pad.regions), MAX_STAND_INS), False).round().astype(int)
    )
    middles = [0.5] * (pad.dims - 2)
    latents = np.array(
        [pad.locate([*pad.centre_of(each), *middles], snap=1)[0] for each in regions], np.float32
    )
    return {"latents": latents, "sounds": np.stack([codec.decode(decoder, z) for z in latents])}
