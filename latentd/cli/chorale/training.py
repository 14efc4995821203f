"""`latentd chorale train`, `eval` and `histograms`."""

import json
from pathlib import Path

import click

from latentd.cli import common
from latentd.cli.chorale import options
from latentd.cli.chorale.targets import check_target
from latentd.engine import backend as backends
from latentd.errors import UserError
from latentd.progress import busy, say


@click.command()
@click.option("-o", "--output", type=common.NEW_FILE, required=True, metavar="WEIGHTS")
@options.data
@click.option(
    "--arch", type=click.Choice(["chords", "bachbot"]), default="chords", help="bachbot is the original."
)
@click.option("--steps", type=click.IntRange(1, 10**6), help="By the data if left out. Past 50, in fifties.")
@click.option("--seed", type=common.SEED, default=0)
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped.")
@common.backend_option
@common.force_option
def train(
    output: Path,
    data: Path | None,
    arch: str,
    steps: int | None,
    seed: int,
    resume: bool,
    backend: str,
    force: bool,
) -> None:
    """Train a network on four-part pieces."""
    common.check_output(output, force)
    checkpoint = common.checkpoint_for(output, may_exist=resume or force)
    backends.prepare_jax(backend)
    with busy("Starting JAX"):
        from latentd.chorale.network.weights import write_weights
        from latentd_train.chorale import training
        from latentd_train.chorale.corpus import load_corpus
    if backend == "gpu":
        backends.require_gpu()
    corpus = load_corpus(data)
    plan = training.Plan(arch, training.recipe_for(arch, corpus, steps), seed, checkpoint, resume)
    write_weights(training.train(corpus, plan), output)
    checkpoint.unlink(missing_ok=True)


@click.command("eval")
@options.weights
@options.data
@click.option("--split", type=click.Choice(["valid", "test"]), default="valid")
@click.option(
    "--mask",
    "masks",
    multiple=True,
    default=["ATB"],
    help="Voices to rewrite, by their initials. Repeatable.",
)
@common.json_option
def evaluate(
    weights: Path | None, data: Path | None, split: str, masks: tuple[str, ...], as_json: bool
) -> None:
    """Score a network on pieces that it has not seen."""
    if odd := [mask for mask in masks if not set() < set(mask.upper()) < set("SATB")]:
        raise UserError(f"--mask {odd[0][:20]} is not one to three of the letters S, A, T and B")
    backends.prepare_jax("cpu")
    with busy("Starting JAX"):
        from latentd.chorale.network.weights import read_weights
        from latentd_train.chorale.corpus import load_corpus
        from latentd_train.chorale.evaluation import evaluate
    loaded, corpus = read_weights(weights), load_corpus(data)
    if loaded.card.data != corpus.name:
        say(
            f"These weights learnt from {loaded.card.data}, which may hold the pieces that they are scored on"
        )
    figures = evaluate(loaded, corpus, split, [mask.upper() for mask in masks])
    lines = (f"{name.replace('_', ' '):36} {value:.4g}" for name, value in figures.items())
    click.echo(json.dumps(figures, indent=2) if as_json else "\n".join(lines))


@click.command()
@click.argument("files", nargs=-1, type=common.FILE)
@click.option("-o", "--output", type=common.NEW_FILE, required=True, help="A .png or .svg file.")
@common.force_option
def histograms(files: tuple[Path, ...], output: Path, force: bool) -> None:
    """Draw what transposing and quantising do to four-part pieces, or to music21's chorales."""
    check_target(output, (".png", ".svg"), force)
    with busy("Starting"):
        from latentd_train.chorale.corpus import bach_paths, read_pieces
        from latentd_train.chorale.histograms import draw_histograms
    pieces = read_pieces(list(files) or bach_paths())
    with busy("Drawing"):
        draw_histograms(list(pieces.values()), output)
