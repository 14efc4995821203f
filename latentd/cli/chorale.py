"""`latentd chorale`: BachBot's commands."""

import contextlib
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from latentd.chorale import VOICES
from latentd.chorale.music.moods import MOODS
from latentd.chorale.notation import suffixes
from latentd.cli import common, offline
from latentd.engine import backend as backends
from latentd.errors import UserError

if TYPE_CHECKING:
    from latentd.chorale.music.keys import Key
    from latentd.chorale.music.piece import Piece
    from latentd.chorale.notation.reading import Tune


def _parse_key(_context: click.Context, _option: click.Parameter, text: str | None) -> "Key | None":
    from latentd.chorale.music.keys import Key

    return None if text is None else Key.parse(text)


def _parse_voices(_context: click.Context, _option: click.Parameter, names: Sequence[str]) -> list[int]:
    return [VOICES.index(name) for name in names]


def _number(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if value != value:
        raise click.BadParameter("it must be a number")
    return value


def _options(*options: Callable[[Any], Any]) -> Callable[[common.Command], common.Command]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _voices_option(flag: str, name: str, about: str) -> Callable[[Any], Any]:
    kind = click.Choice(VOICES, case_sensitive=False)
    return click.option(
        flag, name, type=kind, multiple=True, callback=_parse_voices, help=f"{about} Repeatable."
    )


_files_options = _options(
    click.argument("files", nargs=-1, required=True, type=common.FILE),
    click.option(
        "-o", "--output", type=click.Path(path_type=Path), required=True, help="A file, or a folder."
    ),
    common.force_option,
)
_tune_options = _options(
    click.option("--key", callback=_parse_key, help="The tune's, as in G or F#m. Found by ear if left out."),
    click.option(
        "--track", "tracks", type=click.IntRange(1), multiple=True, help="A part to keep, from 1. Repeatable."
    ),
    _voices_option("--voice", "voices", "Which voice that part is, or a voice to keep."),
)
_format_option = click.option(
    "--format", "ending", metavar="ENDING", help="Of files in a folder: mid, musicxml, wav..."
)
_sound_option = click.option("--model", default="keys", metavar="MODEL", help="What plays an audio file.")
_weights_option = click.option(
    "--weights", type=common.FILE, help="From `chorale train`; or the bundled ones."
)
_data_option = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A folder of four-part pieces, or JSB's JSON file. music21's Bach chorales if left out.",
)


@click.group()
def chorale() -> None:
    """Compose and harmonise four-part chorales."""


@chorale.command()
@_files_options
@_tune_options
@_voices_option("--mask", "masks", "Hide a voice, for `harmonize` to write.")
@click.option("--grid", type=click.Choice([16, 32]), default=16, help="The note value of a frame.")
def encode(
    files: tuple[Path, ...], output: Path, force: bool, masks: list[int], grid: int, **choice: Any
) -> None:
    """Turn MusicXML or MIDI into BachBot's token text."""
    from latentd.chorale.notation.reading import read_tune
    from latentd.chorale.notation.tokens import format_text
    from latentd.chorale.notation.writing import text_of
    from latentd.files import write_text

    def convert(path: Path, target: Path) -> list[str]:
        with _busy(path):
            tune = read_tune(path, whole=True, **choice)
        text = text_of(tune.piece, grid)
        write_text(target, format_text(text._replace(chorale=text.chorale.masked(masks))))
        lost = (
            sum(note.pitch >= 0 for line in tune.piece.lines for note in line or ())
            - text.chorale.struck.sum()
        )
        return tune.remarks + [f"dropped {lost} notes shorter than a frame; see --grid"] * bool(lost)

    _convert_each(_targets(files, output, suffixes.TEXT, "txt", force), convert)


@chorale.command()
@_files_options
@_format_option
@_sound_option
def decode(files: tuple[Path, ...], output: Path, force: bool, ending: str | None, model: str) -> None:
    """Turn token text into MIDI, MusicXML or audio, in the piece's own key."""
    from latentd.chorale.notation.reading import read_text

    targets = _targets(files, output, _any_ending(), ending or "musicxml", force)
    write = _writer(model, list(targets.values()))

    def convert(path: Path, target: Path) -> list[str]:
        write(target, read_text(path))
        return []

    _convert_each(targets, convert)


@chorale.command()
@click.option("-o", "--output", type=common.NEW_FILE, required=True, help="MIDI, MusicXML, audio or .txt.")
@click.option("--bars", type=click.IntRange(2, 512), default=16)
@click.option("--key", callback=_parse_key, default="C", help="As in G, Bb or F#m.")
@click.option("--metre", "--meter", type=click.Choice(["4/4", "3/4"]), default="4/4")
@click.option("--tempo", type=click.FloatRange(20, 300), default=72.0, callback=_number)
@click.option(
    "--temperature", type=click.FloatRange(0.1, 2), default=0.8, callback=_number, help="Higher is bolder."
)
@click.option("--seed", type=common.SEED, help="A new one if left out.")
@_options(_weights_option, _sound_option, common.force_option)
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
    _check_target(output, _any_ending(), force)
    import random

    from latentd.chorale.choir import composing
    from latentd.chorale.music.piece import notate
    from latentd.chorale.network.chords import Network
    from latentd.chorale.network.weights import read_weights

    network, write = Network(read_weights(weights)), _writer(model, [output])
    if seed is None:
        _say(f"Composing with --seed {(seed := random.randrange(100_000))}")
    composed = composing.compose(network, bars, key, int(metre[0]), temperature, seed)
    write(output, notate(composed, tempo, f"Chorale in {key}"))


@chorale.command()
@_files_options
@_format_option
@_tune_options
@click.option(
    "--mood", type=click.Choice(list(MOODS)), help="Recolour the tune first: its mode and its tempo."
)
@click.option(
    "--temperature",
    type=click.FloatRange(0, 2),
    default=0.0,
    callback=_number,
    help="0 is the best setting found. Above it, each --seed draws another.",
)
@click.option("--seed", type=common.SEED, default=0)
@_options(_weights_option, _sound_option)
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
    targets = _targets(files, output, _any_ending(), ending, force)
    from latentd.chorale.choir.arranging import arrange
    from latentd.chorale.music.moods import in_mode
    from latentd.chorale.network.chords import Network
    from latentd.chorale.network.weights import read_weights
    from latentd.chorale.notation.reading import read_tune

    network, write = Network(read_weights(weights)), _writer(model, list(targets.values()))

    def convert(path: Path, target: Path) -> list[str]:
        with _busy(path):
            tune = read_tune(path, **choice)
        piece = in_mode(tune.piece, MOODS[mood].minor) if mood else tune.piece
        piece, remarks = arrange(network, piece, temperature, seed, tune.source.spans, tune.source.key_from)
        write(target, piece, tune, MOODS[mood].pace if mood else 1.0)
        return tune.remarks + remarks

    _convert_each(targets, convert)


@chorale.command()
@click.option("-o", "--output", type=common.NEW_FILE, required=True, metavar="WEIGHTS")
@_data_option
@click.option(
    "--arch", type=click.Choice(["chords", "bachbot"]), default="chords", help="bachbot is the original."
)
@click.option("--steps", type=click.IntRange(1, 10**6), help="By the network and the data if left out.")
@click.option("--seed", type=common.SEED, default=0)
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped.")
@_options(common.backend_option, common.force_option)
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
    from latentd.chorale.network.weights import write_weights
    from latentd_train.chorale import training
    from latentd_train.chorale.corpus import load_corpus

    if backend == "gpu":
        backends.require_gpu()
    corpus = load_corpus(data)
    plan = training.Plan(arch, training.recipe_for(arch, corpus, steps), seed, checkpoint, resume)
    write_weights(training.train(corpus, plan, _say), output)
    checkpoint.unlink(missing_ok=True)


@chorale.command("eval")
@_options(_weights_option, _data_option)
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
    from latentd.chorale.network.weights import read_weights
    from latentd_train.chorale.corpus import load_corpus
    from latentd_train.chorale.evaluation import evaluate

    loaded, corpus = read_weights(weights), load_corpus(data)
    if loaded.card.data != corpus.name:
        _say(
            f"These weights learnt from {loaded.card.data}, which may hold the pieces that they are scored on"
        )
    figures = evaluate(loaded, corpus, split, [mask.upper() for mask in masks])
    lines = (f"{name.replace('_', ' '):36} {value:.4g}" for name, value in figures.items())
    click.echo(json.dumps(figures, indent=2) if as_json else "\n".join(lines))


@chorale.command()
@click.argument("files", nargs=-1, type=common.FILE)
@click.option("-o", "--output", type=common.NEW_FILE, required=True, help="A .png or .svg file.")
@common.force_option
def histograms(files: tuple[Path, ...], output: Path, force: bool) -> None:
    """Draw what transposing and quantising do to four-part pieces, or to music21's chorales."""
    _check_target(output, (".png", ".svg"), force)
    from latentd_train.chorale.corpus import bach_paths, read_pieces
    from latentd_train.chorale.histograms import draw_histograms

    draw_histograms(list(read_pieces(list(files) or bach_paths()).values()), output)


def _any_ending() -> tuple[str, ...]:
    from latentd.outputs import wav

    return (*suffixes.ALL, *wav.FORMATS)


def _check_target(path: Path, endings: Sequence[str], force: bool) -> None:
    if path.suffix.lower() not in endings:
        raise UserError(f"{path} needs one of these endings: {', '.join(endings)}")
    common.check_output(path, force)


def _targets(
    files: Sequence[Path], output: Path, endings: Sequence[str], ending: str | None, force: bool
) -> dict[Path, Path]:
    """In a folder, each file keeps its name, with `ending` or else its own."""
    if output.is_dir() or not output.suffix or (len(files) > 1 and output.suffix.lower() not in endings):
        names = [f"{path.stem}.{ending.lstrip('.')}" if ending else path.name for path in files]
        targets = {path: output / name for path, name in zip(files, names, strict=True)}
    elif len(files) > 1:
        raise UserError(f"several files go to a folder; give -o DIR in place of {output}")
    else:
        targets = {files[0]: output}
    if twice := [target for target, count in Counter(targets.values()).items() if count > 1]:
        raise UserError(f"two files would both become {twice[0]}; rename one")
    for target in targets.values():
        _check_target(target, endings, force)
    return targets


def _convert_each(targets: dict[Path, Path], convert: Callable[[Path, Path], list[str]]) -> None:
    """One bad file does not stop the others."""
    failed = []
    for path, target in targets.items():
        try:
            remarks = convert(path, target)
        except UserError as error:
            if len(targets) == 1:
                raise
            _say(str(error))
            failed.append(path)
            continue
        for remark in remarks:
            _say(f"{path}: {remark}")
        if len(targets) > 1:
            click.echo(target)
    if failed:
        raise UserError(f"{len(failed)} of {len(targets)} files failed, the first being {failed[0]}")


@contextlib.contextmanager
def _busy(path: Path) -> Iterator[None]:
    """For music21, which says nothing of how far it has come."""
    from rich.markup import escape

    from latentd.progress import progress_bars

    bars = progress_bars()
    bars.live.transient = True
    with bars:
        bars.add_task(escape(_printable(path.name)), total=None, note="")
        yield


def _writer(model: str, targets: list[Path]) -> Callable[..., None]:
    from latentd.chorale.notation.writing import write_piece

    instrument = (
        offline.load_instrument(model)
        if any(each.suffix.lower() not in suffixes.ALL for each in targets)
        else None
    )

    def write(path: Path, piece: "Piece", tune: "Tune | None" = None, pace: float = 1.0) -> None:
        if not instrument or path.suffix.lower() in suffixes.ALL:
            with _busy(path):
                return write_piece(path, piece, tune, pace)
        with tempfile.TemporaryDirectory() as folder:
            write_piece(notes := Path(folder, "notes.mid"), piece, tune, pace)
            return instrument.write(instrument.midi_score(notes, instrument.opening()), path)

    return write


def _say(line: str) -> None:
    click.echo(_printable(line), err=True)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
