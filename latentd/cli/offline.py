"""`latentd render`, `encode` and `reconstruct`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from latentd.cli import common
from latentd.errors import UserError
from latentd.files import default_preset_dir
from latentd.parameters import DEFAULT_SAMPLE_RATE, DEFAULT_VOICES, MIDDLE_C
from latentd.progress import say, track

if TYPE_CHECKING:
    from latentd.instrument import Encoding, Instrument


def load_instrument(
    model: str, sample_rate: int = DEFAULT_SAMPLE_RATE, voices: int = DEFAULT_VOICES
) -> "Instrument":
    from latentd.engine.backend import prepare_jax
    from latentd.model.library import load_model

    loaded = load_model(model)
    prepare_jax("cpu")
    from latentd.instrument import Instrument

    return Instrument(loaded, sample_rate, voices)


@click.command()
@common.model_option
@click.option(
    "--at", metavar="X,Y[,...]", callback=common.parse_numbers, help="A position; each axis is 0 to 1."
)
@click.option("--chord", metavar="NAME", help="A region of the model, such as Am2, G7@3 or flute.")
@click.option("--midi", type=common.FILE, help="A MIDI file. --at or --chord says where it starts.")
@click.option("--path", metavar="FILE", help="A path file or a built-in shape. It may go with --midi.")
@click.option("--laps", type=click.IntRange(1), default=1, help="How often the path is played.")
@click.option(
    "--harmonize", is_flag=True, help="Add alto, tenor and bass to the notes, as when playing live."
)
@common.mpe_option
@click.option("--note", type=click.IntRange(0, 127), default=MIDDLE_C, help="The key, held for 3 s of 4.")
@click.option("--sample-rate", type=common.SAMPLE_RATE, default=DEFAULT_SAMPLE_RATE)
@common.voices_option
@common.setting_options
@click.option(
    "-o", "--output", type=common.NEW_FILE, required=True, help="A .wav, .flac, .aiff or .mid file."
)
@common.force_option
def render(
    model: str,
    at: tuple[float, ...] | None,
    chord: str | None,
    midi: Path | None,
    path: str | None,
    laps: int,
    mpe: bool,
    note: int,
    sample_rate: int,
    voices: int,
    output: Path,
    force: bool,
    **settings: Any,
) -> None:
    """Render offline, with the live engine."""
    from latentd.outputs import midi_writer, wav

    if at is None and chord is None and midi is None and path is None:
        raise UserError("say what to render: --at X,Y, --chord NAME, --path FILE or --midi FILE")
    if output.suffix.lower() not in (endings := (*wav.FORMATS, *midi_writer.SUFFIXES)):
        raise UserError(f"{output} needs one of these endings: {', '.join(endings)}")
    common.check_output(output, force)
    instrument = load_instrument(model, sample_rate, voices)
    from latentd.instrument import key_score
    from latentd.paths.shapes import load_path

    opening = instrument.opening(at, chord, **settings)
    score = instrument.midi_score(midi, opening, mpe) if midi else None
    if path:
        steps = load_path(path, instrument.model.pad, default_preset_dir())
        score = instrument.path_score(steps, opening, settings, laps, score)
    instrument.write(score or key_score(opening, note), output)


@click.command()
@common.model_option
@click.argument("files", nargs=-1, required=True, type=common.FILE)
@common.json_option
def encode(model: str, files: tuple[Path, ...], as_json: bool) -> None:
    """Show where recordings lie on the pad."""
    instrument, rows = load_instrument(model), []

    try:
        for path, _, _, note, (position, region, z) in _encoded(instrument, files, "Encoding"):
            row = {"file": str(path), "position": position.tolist(), "region": region, "z": z.tolist()}
            rows.append(row | ({"note": round(note, 3)} if instrument.model.card.pitched else {}))
    finally:
        if rows:
            click.echo(json.dumps(rows, indent=2) if as_json else "\n".join(map(_as_line, rows)))


def _as_line(row: dict[str, Any]) -> str:
    key = f"note {row['note']:6.2f}  " if "note" in row else ""
    return f"{','.join(f'{value:.3f}' for value in row['position'])}  {row['region']:8} {key}{row['file']}"


@click.command()
@common.model_option
@click.argument("files", nargs=-1, required=True, type=common.FILE)
@click.option("-o", "--output", type=common.NEW_FOLDER, required=True, help="Gets STEM.wav for each file.")
@common.force_option
def reconstruct(model: str, files: tuple[Path, ...], output: Path, force: bool) -> None:
    """Encode and decode recordings."""
    from latentd.outputs.wav import write_audio

    stem, count = Counter(path.stem.casefold() for path in files).most_common(1)[0]
    if count > 1:
        raise UserError(
            f"{count} files are called {stem} and would overwrite one another; give them one at a time"
        )
    targets = {path: output / f"{path.stem}.wav" for path in files}
    for path, target in targets.items():
        if target.exists() and target.samefile(path):
            raise UserError(f"{path} would be replaced by its own reconstruction; choose another folder")
        common.check_output(target, force)
    instrument = load_instrument(model)
    for path, seconds, sample_rate, note, found in _encoded(instrument, files, "Reconstructing"):
        audio = instrument.reconstruct(found.z, seconds, sample_rate, note)
        write_audio(targets[path], [audio / max(1.0, abs(audio).max())], sample_rate, len(audio))


def _encoded(
    instrument: "Instrument", files: Sequence[Path], title: str
) -> Iterator[tuple[Path, float, int, float, "Encoding"]]:
    """Each with its seconds, rate and note. A bad file is refused last, so that it costs no other."""
    from threadpoolctl import threadpool_limits

    from latentd.inputs.audio_file import read_recording

    refused = []
    with threadpool_limits(1, "blas"):  # Its threads would spin, on cores that JAX needs.
        for path in track(files, len(files), title):
            try:
                samples, sample_rate = read_recording(path)
            except UserError as error:
                if len(files) == 1:
                    raise
                say(str(error))
                refused.append(path)
                continue
            note = instrument.note_of(samples, sample_rate, path.stem)
            yield (
                path,
                len(samples) / sample_rate,
                sample_rate,
                note,
                instrument.encode(samples, sample_rate, note),
            )
    if refused:
        raise UserError(f"{len(refused)} of {len(files)} files were left out")
