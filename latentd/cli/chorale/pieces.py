"""`latentd chorale encode`, `decode`, `compose` and `harmonize`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from latentd.chorale import DEFAULT_TEMPERATURE, DEFAULT_TEMPO
from latentd.chorale.music.moods import MOODS, in_mode
from latentd.chorale.notation import suffixes
from latentd.cli import common
from latentd.cli.chorale import options
from latentd.cli.chorale.targets import check_target, convert_each, plan_targets
from latentd.progress import busy, say

if TYPE_CHECKING:
    from latentd.chorale.music.keys import Key


@click.command()
@options.files
@options.tune
@options.voices("--mask", "masks", "Hide a voice, for `harmonize` to write.")
@click.option("--grid", type=click.Choice([16, 32]), default=16, help="The note value of a frame.")
def encode(
    files: tuple[Path, ...], output: Path, force: bool, masks: list[int], grid: int, **choice: Any
) -> None:
    """Turn MusicXML or MIDI into BachBot's token text."""
    from latentd.chorale.notation.reading import read_tune
    from latentd.chorale.notation.writing import write_tokens

    def convert(path: Path, target: Path) -> list[str]:
        with busy(path.name):
            tune = read_tune(path, whole=True, **choice)
            return tune.remarks + write_tokens(target, tune.piece, grid, masks)

    convert_each(plan_targets(files, output, suffixes.TEXT, "txt", force), convert)


@click.command()
@options.files
@options.ending
@options.model
def decode(files: tuple[Path, ...], output: Path, force: bool, ending: str | None, model: str) -> None:
    """Turn token text into MIDI, MusicXML or audio, in the piece's own key."""
    from latentd.chorale.notation.reading import read_text
    from latentd.cli.chorale.writer import ENDINGS, Writer

    targets = plan_targets(files, output, ENDINGS, ending or "musicxml", force)
    writer = Writer(model, targets.values())
    convert_each(targets, lambda path, target: writer.write(target, read_text(path)))


@click.command()
@click.option("-o", "--output", type=common.NEW_FILE, required=True, help="MIDI, MusicXML, audio or .txt.")
@click.option("--bars", type=click.IntRange(2, 512), default=16)
@click.option("--key", callback=options.parse_key, default="C", help="As in G, Bb or F#m.")
@click.option("--metre", "--meter", type=click.Choice(["4/4", "3/4"]), default="4/4")
@options.number("--tempo", 20, 300, DEFAULT_TEMPO)
@options.number("--temperature", 0.1, 2, DEFAULT_TEMPERATURE, "Higher is bolder.")
@click.option("--seed", type=common.SEED, help="A new one if left out.")
@options.weights
@options.model
@common.force_option
def compose(
    output: Path,
    bars: int,
    key: "Key",
    metre: str,
    tempo: float,
    temperature: float,
    seed: int | None,
    weights: Path | None,
    model: str,
    force: bool,
) -> None:
    """Write a new chorale."""
    from latentd.chorale.choir import composing
    from latentd.chorale.music.piece import notate
    from latentd.chorale.network.chords import Network
    from latentd.chorale.network.weights import read_weights
    from latentd.cli.chorale.writer import ENDINGS, Writer

    check_target(output, ENDINGS, force)
    network, writer = Network(read_weights(weights)), Writer(model, [output])
    if seed is None:
        say(f"Composing with --seed {(seed := random.randrange(100_000))}")
    composed = composing.compose(network, bars, key, int(metre[0]), temperature, seed)
    writer.write(output, notate(composed, tempo, f"Chorale in {key}"))


@click.command()
@options.files
@options.ending
@options.tune
@click.option(
    "--mood", type=click.Choice(list(MOODS)), help="Recolour the tune first: its mode and its tempo."
)
@options.number(
    "--temperature", 0, 2, 0.0, "0 is the best setting found. Above it, each --seed draws another."
)
@click.option("--seed", type=common.SEED, default=0)
@options.weights
@options.model
def harmonize(
    files: tuple[Path, ...],
    output: Path,
    force: bool,
    ending: str | None,
    mood: str | None,
    temperature: float,
    seed: int,
    weights: Path | None,
    model: str,
    **choice: Any,
) -> None:
    """Keep a tune, or any given voices, and write the rest."""
    from latentd.chorale.choir.arranging import arrange
    from latentd.chorale.network.chords import Network
    from latentd.chorale.network.weights import read_weights
    from latentd.chorale.notation.reading import read_tune
    from latentd.cli.chorale.writer import ENDINGS, Writer

    targets = plan_targets(files, output, ENDINGS, ending, force)
    network, writer = Network(read_weights(weights)), Writer(model, targets.values())

    def convert(path: Path, target: Path) -> list[str]:
        with busy(path.name):
            tune = read_tune(path, **choice)
        piece = in_mode(tune.piece, MOODS[mood].minor) if mood else tune.piece
        piece, remarks = arrange(network, piece, temperature, seed, tune.source.spans, tune.source.key_from)
        return tune.remarks + remarks + writer.write(target, piece, tune, MOODS[mood].pace if mood else 1.0)

    convert_each(targets, convert)
