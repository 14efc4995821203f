"""`latentd` with no command: serve."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from latentd.cli import common
from latentd.errors import UserError
from latentd.parameters import PARAMETERS, setting_values

_PORT = click.IntRange(0, 65_535)


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@common.model_option
@click.option("--model-dir", type=common.FOLDER, help="More models, to be picked by name while playing.")
@click.option("--device", help="hw:1, a number, part of a name, jack or none. See `latentd devices`.")
@click.option("--block-size", type=click.IntRange(16, 8192), default=128, help="Frames. JACK sets its own.")
@click.option("--sample-rate", type=common.SAMPLE_RATE, help="The device's own if left out.")
@click.option("--wait-for-device", is_flag=True, help="Wait for a missing device at start-up.")
@common.voices_option
@common.setting_options
@common.backend_option
@click.option("--midi", multiple=True, metavar="NAME", help="Part of a port's name, or none. Repeatable.")
@click.option("--daw", is_flag=True, help="Only the virtual MIDI port, and morph mode.")
@click.option("--osc-port", type=_PORT, default=8000, help="0 takes any free port.")
@click.option(
    "--osc-range", metavar="LOW,HIGH", callback=common.parse_numbers, help="What a pad sends at its edges."
)
@click.option("--http-port", type=_PORT, default=8800, help="For /status.")
@click.option("--lan", is_flag=True, help="Listen to the network, and not only to this machine.")
@click.option(
    "--record", type=common.NEW_FILE, metavar="FILE.wav", help="A name that is taken gets a number."
)
@click.version_option(package_name="latentd")
@click.pass_context
def latentd(context: click.Context, /, **given: Any) -> None:
    """Play a VAE's space of piano chords from MIDI and OSC. With no command, it serves."""
    typed = [name for name in given if context.get_parameter_source(name) == ParameterSource.COMMANDLINE]
    if context.invoked_subcommand:
        if typed:
            raise UserError(f"put --{typed[0].replace('_', '-')} after `{context.invoked_subcommand}`")
        return
    if given["daw"] and "mode" not in typed:
        given["mode"] = "morph"
    if (ends := given["osc_range"]) and (len(ends) != 2 or ends[0] == ends[1]):
        raise UserError("--osc-range takes two different numbers, as in 0,127")
    if given["record"]:
        _check_recording(given["record"])
    settings = setting_values({each.name: given.pop(each.name) for each in PARAMETERS})

    from latentd.daemon.control import serve
    from latentd.daemon.options import Options

    serve(Options(**given, settings=tuple(settings.values())))


def _check_recording(path: Path) -> None:
    if path.suffix.lower() != ".wav":
        raise UserError(f"--record writes WAV; name it {path.with_suffix('.wav')}")
    common.check_output(path, force=True)
