"""From a folder of sounds to a paper model."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np

from latentd.model.features import RATE, encoder_features, level_db
from latentd.model.file import Card, Model, Weights
from latentd.model.pad import Pad
from latentd.model.paper import codec
from latentd.model.paper.shape import FULL_WIDTH, MAX_STAND_INS
from latentd.progress import busy, track
from latentd_train import corpus, layout, stages
from latentd_train.objective import Terms
from latentd_train.paper.fit import EPOCHS, Run, Setup, elbo_terms, fit
from latentd_train.paper.sounds import Sound, read_sounds
from latentd_train.plan import Plan
from latentd_train.regions import name_clips


def train_paper_model(folder: Path, plan: Plan, say: Callable[[str], None]) -> Model:
    source, paths = corpus.read_source(folder), corpus.find_recordings(folder)
    held_out = set() if plan.slices else corpus.hold_out(paths, plan.held_out, plan.seed)
    sounds = read_sounds([path for path in paths if path not in held_out], plan.cutting, say)
    sounds = stages.shuffled(sounds, folder, plan)
    setup = Setup(plan.dims, plan.width or FULL_WIDTH)
    run = Run(setup, plan.beta, plan.steps or EPOCHS * len(sounds) // setup.batch, plan.seed)
    say(stages.announcement(len(sounds), len(held_out), run.steps, n_devices=1))
    weights = _fit([sound.samples for sound in sounds], run, plan, say)

    pad = _lay_out(sounds[: stages.MAX_ON_PAD], weights["encoder"], plan.seed)
    facts = stages.facts_of(
        plan, len(sounds), run.steps, _mean_terms(run, weights, sounds[: stages.MAX_SCORED])
    )
    if held_out and (spare := read_sounds(stages.to_score(held_out), plan.cutting, lambda _: None)):
        facts |= stages.in_nats(_mean_terms(run, weights, spare), "held_out_")
    stand_ins = _decode_centres(pad, weights["decoder"])
    # What the decoder makes of the loudest clip may be far from that clip, most of all early in training.
    loudest = codec.decode(weights["decoder"], pad.latents[pad.levels_db.argmax()])
    card = Card(
        arch="paper",
        width=setup.width,
        dims=plan.dims,
        sample_rate=statistics.mode(sound.sample_rate for sound in sounds),
        output_gain=1 / max(np.abs(loudest).max(), np.abs(stand_ins["sounds"]).max(), 1e-5),
        regions=pad.regions,
        training=facts,
        credit=source.credit,
        licence=source.licence,
    )
    model = Model("", card, weights["encoder"], weights["decoder"], np.empty(0), pad, stand_ins)
    return stages.with_scores(model, held_out, say)


def _fit(sounds: Sequence[np.ndarray], run: Run, plan: Plan, say: Callable[[str], None]) -> Weights:
    """A run takes hours, and often has no terminal for the bar, so each epoch gets a line."""
    recent: list[Terms] = []
    with stages.training_bar(run.steps) as show:

        def report(done: int, terms: Terms) -> None:
            recent.append(jax.device_get(terms))
            show(done, mean := Terms(*np.mean(recent, axis=0)))
            epochs, clips_over = divmod(done * run.setup.batch, len(sounds))
            if clips_over < run.setup.batch:
                say(f"Epoch {epochs}: {mean}")
                recent.clear()

        return fit(sounds, run, report, stages.checkpoint_of(plan, (sounds, run)))


def _mean_terms(run: Run, weights: Weights, sounds: Sequence[Sound]) -> Terms:
    keys = jax.random.split(jax.random.key(run.seed), len(sounds))
    terms = [
        jax.device_get(elbo_terms(run.setup, weights, sound.samples[None], key))
        for sound, key in track(zip(sounds, keys, strict=True), len(sounds), "Measuring the loss")
    ]
    return Terms(*np.mean(terms, axis=0))


def _lay_out(sounds: Sequence[Sound], encoder: Weights, seed: int) -> Pad:
    latents = np.stack(
        [codec.encode(encoder, each.samples) for each in track(sounds, len(sounds), "Encoding")]
    )
    with busy("Making the pad"):
        names = name_clips(latents, [each.path for each in sounds], seed)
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
    sounds = [codec.decode(decoder, z) for z in track(latents, len(latents), "Decoding")]
    return {"latents": latents, "sounds": np.stack(sounds)}
