"""`latentd dataset`, `train`, `eval` and `map`: the only commands that reach into latentd_train."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from latentd.cli import common
from latentd.cli.offline import load_instrument
from latentd.engine import backend as backends
from latentd.errors import UserError
from latentd.model.paper.shape import FULL_WIDTH, MIN_WIDTH
from latentd.parameters import MAX_AXES
from latentd.progress import busy, say
from latentd.shell import as_typed

if TYPE_CHECKING:
    from latentd.model.file import Model
    from latentd_train.plan import Plan


@click.command()
@click.argument("name", type=click.Choice(["chords", "harmony", "keys"]))
@click.option("-o", "--output", type=common.NEW_FOLDER, required=True)
@click.option("--soundfont", type=common.FILE, help="MuseScore General HQ if left out.")
@click.option("--takes", type=click.IntRange(1, 1000), help="Of each sound: 10 for chords, otherwise 1.")
@click.option("--seed", type=common.SEED, default=0)
@common.force_option
def dataset(
    name: str, output: Path, soundfont: Path | None, takes: int | None, seed: int, force: bool
) -> None:
    """Render a training set with FluidSynth."""
    with busy("Starting"):
        from latentd_train.corpus import SOURCE_FILE
        from latentd_train.recipes import RECIPES
        from latentd_train.sampler import render_dataset

    recipe = RECIPES[name](takes, seed)
    for file_name in (*(clip.file_name for clip in recipe.clips), SOURCE_FILE):
        common.check_output(output / file_name, force)
    render_dataset(recipe, soundfont, output)
    click.echo(f"Wrote {len(recipe.clips)} clips. Train on them with:")
    options = ["--pitched"] if recipe.pitched else []
    click.echo(as_typed("latentd", "train", output, *options, "-o", f"my-{name}.safetensors"))


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=common.NEW_FILE, required=True, metavar="MODEL")
@click.option("--dims", type=click.IntRange(2, MAX_AXES), default=2, help="Axes of the latent space.")
@click.option("--arch", type=click.Choice(["modal", "paper"]), default="modal", help="See docs/paper.md.")
@click.option(
    "--width",
    type=click.IntRange(MIN_WIDTH, FULL_WIDTH),
    help=f"Of --arch paper: {FULL_WIDTH} is the paper's, and 8 learns on a CPU.",
)
@click.option("--pitched", is_flag=True, help="The sounds are single notes, to be played from a keyboard.")
@click.option(
    "--max-stretch",
    "max_stretch_cents",
    type=click.FloatRange(0, 1200),
    metavar="CENTS",
    help="With --pitched: how sharp a stiff string's harmonics may make a note.",
)
@click.option("--beta", type=click.FloatRange(0, 1e6), default=1.0, help="Weight of the ELBO's KL term.")
@click.option("--steps", type=click.IntRange(100, 10**7), help="By the number of clips if left out.")
@click.option(
    "--held-out",
    type=click.FloatRange(0, 0.5),
    help="Share of clips kept back to score on: 0.1 of takes with twins if left out.",
)
@click.option("--seed", type=common.SEED, default=0)
@click.option("--slice", "slices", is_flag=True, help="Cut each recording at its onsets.")
@click.option(
    "--max-seconds", type=click.FloatRange(0.1, 30), default=30.0, help="Of each sound, from its onset."
)
@click.option("--layout-from", metavar="OLD", help="Keep sounds where this model has them on the pad.")
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped.")
@click.option("--coordinator", metavar="HOST:PORT", help="Train on several hosts, which meet at the first.")
@click.option("--hosts", "n_hosts", type=click.IntRange(1), default=1, help="How many there are.")
@click.option("--host-index", type=click.IntRange(0), default=0, help="Which one this is, from 0.")
@common.backend_option
@common.force_option
def train(
    folder: Path,
    output: Path,
    layout_from: str | None,
    coordinator: str | None,
    n_hosts: int,
    host_index: int,
    backend: str,
    force: bool,
    **options: Any,
) -> None:
    """Train a model on a folder of sounds, or with --slice on one recording."""
    from latentd.model.file import write_model
    from latentd.model.library import load_model
    from latentd_train.plan import Plan

    if bool(coordinator) != (n_hosts > 1) or host_index >= n_hosts:
        raise UserError("give every host --coordinator and --hosts, and its own --host-index from 0")
    if coordinator and options["arch"] == "paper":
        raise UserError("--coordinator needs --arch modal")
    checkpoint = None
    if host_index == 0:  # Only the first keeps a checkpoint and writes the model.
        common.check_output(output, force)
        checkpoint = common.checkpoint_for(output, may_exist=options["resume"] or force)
    plan = Plan(
        layout_from=load_model(layout_from) if layout_from else None, checkpoint=checkpoint, **options
    )
    if checkpoint and plan.resume and not checkpoint.exists():
        say(f"There is no {checkpoint}, so training starts from the beginning")
    try:
        _start_jax(backend, coordinator, n_hosts, host_index)
        model = _trained(folder, plan)
        if checkpoint:
            write_model(model, output)
    except KeyboardInterrupt:
        say("Stopped. To go on, add --resume to the same command.")
        raise
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
        click.echo("Play it with:")
        click.echo(as_typed("latentd", "--model", output if output.suffix else output.absolute()))


def _start_jax(backend: str, coordinator: str | None, n_hosts: int, host_index: int) -> None:
    backends.prepare_jax(backend)
    if coordinator:
        from latentd_train import hosts

        say(f"Waiting for {n_hosts} hosts to meet at {coordinator}")
        hosts.join(coordinator, n_hosts, host_index)
    if backend == "gpu":
        backends.require_gpu()
    elif backend == "auto" and backends.has_nvidia_card() and not backends.find_gpu():
        say(backends.why_no_gpu())


def _trained(folder: Path, plan: "Plan") -> "Model":
    with busy("Starting"):
        from latentd_train.paper.training import train_paper_model
        from latentd_train.training import train_model
    return (train_paper_model if plan.arch == "paper" else train_model)(folder, plan, say)


@click.command("eval")
@common.model_option
@click.argument("folder", type=common.FOLDER)
@common.json_option
@click.option(
    "--report", type=common.NEW_FOLDER, help="Gets a page with spectrograms and audio side by side."
)
@common.force_option
def evaluate(model: str, folder: Path, as_json: bool, report: Path | None, force: bool) -> None:
    """Measure fidelity and map quality on a folder."""
    if report:
        common.check_output(report / "index.html", force)
        if not force and report.exists() and any(report.iterdir()):
            raise UserError(f"{report} is not empty; choose a new folder, or pass --force")
    with busy("Starting"):
        from latentd_train.corpus import find_recordings

        paths, instrument = find_recordings(folder), load_instrument(model)
        from latentd_train.evaluation import map_quality, score_each, summarise

    scored = score_each(instrument, paths, say)
    figures = summarise(instrument, scored) | map_quality(instrument.model)
    if report:
        from latentd_train.report import write_report

        write_report(instrument, scored, figures, report)
    if as_json:
        click.echo(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        click.echo(f"{name.replace('_', ' '):24} {value:g}")


@click.command("map")
@common.model_option
@click.option("--raw", is_flag=True, help="Draw the latent space itself, and not the pad.")
@click.option("-o", "--output", type=common.NEW_FILE, required=True, help="A .png or .svg file.")
@common.force_option
def draw(model: str, raw: bool, output: Path, force: bool) -> None:
    """Draw a model's pad, with its regions and training clips."""
    if output.suffix.lower() not in (".png", ".svg"):
        raise UserError(f"{output} needs the ending .png or .svg")
    common.check_output(output, force)
    with busy("Drawing"):
        from latentd.model.library import load_model
        from latentd_train.drawing import draw_map

        draw_map(load_model(model), raw, output)
