"""Prints docs/reference.md from the tables that the daemon itself uses."""

import itertools

import click

from latentd.cli.main import latentd
from latentd.mapping.addresses import PREFIX, addresses
from latentd.mapping.controllers import CONTROLLERS
from latentd.parameters import PARAMETERS


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def osc_rows():
    defaults = {each.name: each.shown(each.default) for each in PARAMETERS}
    for each in addresses(2):
        values = ", ".join(each.choices) or ("" if each.low is None else f"{each.low:g} to {each.high:g}")
        default = defaults.get(each.name, "")
        way = {(True, True): "both", (True, False): "out", (False, True): "in"}[each.reads, each.writes]
        shown = str(int(default) if isinstance(default, bool) else default)
        yield f"`{PREFIX}{each.name}`", each.types, values, shown, way, each.about


def controller_rows():
    for name, each in CONTROLLERS.items():
        yield f"`{name}`", each.title, "; ".join(f"{entry['from']} → {entry['to']}" for entry in each.entries)


def option_rows():
    context = click.Context(latentd, show_default=True)
    for flags, about in filter(None, (each.get_help_record(context) for each in latentd.params)):
        yield f"`{flags}`".replace("|", "\\|"), about.replace("  ", " ")


def reference():
    sections = {
        "Reference": "Made by `make patches`; do not edit it. [mapping.md](mapping.md) explains the rest.\n",
        "Serving options": table(["Option", "Meaning"], option_rows()),
        "OSC addresses": table(["Address", "Types", "Values", "Default", "Way", "Meaning"], osc_rows())
        + "\nThe types are those that latentd sends. It takes any kind of number for any other.\n"
        + "A model with more axes has more `axis/N`, and a longer `z`.\n",
        "Controller presets": table(["`--controller`", "For", "Mappings"], controller_rows()),
    }
    levels = itertools.chain(["#"], itertools.repeat("##"))
    return "\n".join(f"{next(levels)} {title}\n\n{text}" for title, text in sections.items())


if __name__ == "__main__":
    print(reference(), end="")
