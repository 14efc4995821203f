"""`latentd devices` and `latentd info`."""

import json

import click

from latentd.cli import common
from latentd.errors import UserError
from latentd.shell import as_typed


@click.command()
def devices() -> None:
    """List audio outputs, MIDI ports and JAX backends."""
    for title, lister in (
        ("Audio outputs", _outputs),
        ("MIDI ports", _midi_ports),
        ("Backends", _backends),
    ):
        click.echo(title)
        for argument, about in lister():
            click.echo(f"  {argument:24} {about}".rstrip())


def _outputs() -> list[tuple[str, str]]:
    from latentd.outputs.device_names import argument_for
    from latentd.outputs.jack_client import connect_to_server
    from latentd.outputs.portaudio import list_outputs

    try:
        outputs = list_outputs()
        rows = [(f"--device {as_typed(argument_for(each, outputs))}", each.stable_name) for each in outputs]
    except UserError as error:
        rows = [("", str(error))]
    try:
        client = connect_to_server("latentd-probe")
        jack = f"one JACK client, {client.samplerate} Hz, {client.blocksize} frames"
        client.close()
    except UserError as error:
        jack = str(error)
    return [
        *rows,
        ("--device jack", jack),
        ("--device web", "the page, in a browser"),
        ("--device none", "no sound, for --record"),
    ]


def _midi_ports() -> list[tuple[str, str]]:
    from latentd.inputs.midi_system import MidiSystem, NoMidi, stable_name

    try:
        system = MidiSystem()
    except NoMidi as error:
        return [("--midi none", str(error))]
    rows = [(f'--midi "{stable_name(name)}"', "") for name in system.input_names()]
    rows += [(f'--midi-out "{stable_name(name)}"', "") for name in system.output_names()]
    system.close()
    return [*rows, ("--midi none", "no MIDI")]


def _backends() -> list[tuple[str, str]]:
    from latentd.engine import backend

    backend.prepare_jax("auto")
    gpu = backend.find_gpu()
    return [("--backend cpu", ""), ("--backend gpu", gpu.device_kind if gpu else backend.why_no_gpu())]


@click.command()
@click.argument("model", default="chords")
@common.json_option
def info(model: str, as_json: bool) -> None:
    """Show a model's axes, regions, training data and licence."""
    from latentd.model.file import FORMAT_VERSION
    from latentd.model.library import load_model

    loaded = load_model(model)
    card, pad = loaded.card, loaded.pad
    facts = {
        "name": loaded.name,
        "format_version": FORMAT_VERSION,
        "arch": card.arch,
        **({"width": card.width} if card.arch == "paper" else {}),
        "axes": card.dims,
        "axis_names": ["x", "y", *(card.axes or (f"z{axis + 1}" for axis in range(2, card.dims)))],
        "pitched": card.pitched,
        **({"note_range": list(card.note_range)} if card.pitched else {}),
        **({"octaves": list(card.octaves)} if card.octaves else {}),
        "sample_rate": card.sample_rate,
        "credit": card.credit,
        "licence": card.licence,
    }
    places = [(name, pad.centre_of(index), pad.share_of(index)) for index, name in enumerate(card.regions)]
    if as_json:
        regions = [{"name": name, "position": centre, "share": share} for name, centre, share in places]
        click.echo(json.dumps(facts | {"training": card.training, "regions": regions}, indent=2))
        return
    for name, value in (facts | card.training).items():
        click.echo(f"{name.replace('_', ' '):20} {_printable(value) or 'not stated'}")
    click.echo("regions")
    for name, (x, y), share in places:
        click.echo(f"  {name:18} at {x:.2f},{y:.2f}  {share:4.0%} of the pad")


def _printable(value: object) -> str:
    """Text from a model file must not steer the terminal."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(_printable(f"{each:g}" if isinstance(each, float) else each) for each in value)
    return "".join(each if each.isprintable() else " " for each in str(value))
