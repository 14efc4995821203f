"""`latentd` with no command: serve."""

from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from latentd.cli import common
from latentd.errors import UserError

_PORT = click.IntRange(0, 65_535)


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option("--config", type=common.NEW_FILE, help="TOML with any of these options and the mappings.")
@common.model_option
@click.option("--model-dir", type=common.FOLDER, help="More models, to be picked by name while playing.")
@click.option("--device", help="hw:1, a number, part of a name, jack, web or none. See `latentd devices`.")
@click.option("--block-size", type=click.IntRange(16, 8192), default=128, help="Frames. JACK sets its own.")
@click.option(
    "--sample-rate", type=common.SAMPLE_RATE, help="If left out, the device's own; on ALSA, 48000 if it can."
)
@click.option("--wait-for-device", is_flag=True, help="Wait for a missing device at start-up.")
@common.voices_option
@common.setting_options
@common.backend_option
@click.option("--midi", multiple=True, metavar="NAME", help="Part of a port's name, or none. Repeatable.")
@click.option("--controller", metavar="NAME", help="A mapping preset. By the port's name if left out.")
@click.option("--midi-out", metavar="NAME", help="Gets the chords' notes: part of a port's name, or none.")
@common.mpe_option
@click.option("--daw", is_flag=True, help="Only the virtual MIDI port, and morph mode.")
@click.option("--learn", metavar="TARGETS", help="Bind the next controls that move, as in x,y,snap.")
@click.option("--monitor", is_flag=True, help="Show what arrives and what it does.")
@click.option("--path", metavar="FILE", help="Start the sequencer on a path file or a built-in shape.")
@click.option("--transport/--no-transport", default=None, help="Whether the sequencer starts at once.")
@click.option("--harmonize/--no-harmonize", default=None, help="Add alto, tenor and bass to the keys.")
@click.option("--autopilot/--no-autopilot", default=None, help="Let a chorale without end play the pad.")
@click.option(
    "--clock",
    type=click.Choice(["midi", "own", "link"], False),
    default="midi",
    help="What the sequencer follows. midi keeps its own tempo until a clock comes.",
)
@click.option("--preset", metavar="NAME", help="Start from a stored preset.")
@click.option("--preset-dir", type=common.NEW_FOLDER, help="Holds presets, and paths to be picked by name.")
@click.option("--remember", is_flag=True, help="Keep the state on disk, and start from it next time.")
@click.option("--osc-port", type=_PORT, default=8000, help="0 takes any free port.")
@click.option(
    "--osc-range", metavar="LOW,HIGH", callback=common.parse_numbers, help="What a pad sends at its edges."
)
@click.option("--feedback", multiple=True, metavar="HOST:PORT", help="Gets each change of state. Repeatable.")
@click.option("--http-port", type=_PORT, default=8800, help="For the page, /status and OSCQuery.")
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
    from latentd.cli.config import gather_options

    gather = partial(gather_options, context, given, frozenset(typed))
    options = gather()
    from latentd.daemon.control import serve

    serve(options, gather)
