"""Gathers the daemon's options: flags, over the config, over the defaults."""

from pathlib import Path
from typing import Any

import click

from latentd.cli import common
from latentd.daemon.options import Options
from latentd.errors import UserError, suggest
from latentd.files import default_config, default_preset_dir, typed_path
from latentd.inputs.config_file import Config, read_config
from latentd.mapping.controllers import find_controller
from latentd.mapping.learning import Learner
from latentd.parameters import SETTINGS, setting_values

_NAME_OR_FILE = ("model", "path")


def gather_options(context: click.Context, flags: dict[str, Any], typed: frozenset[str]) -> Options:
    file = flags["config"] or default_config()
    # Learn mode may be about to make the file.
    may_be_new = not flags["config"] or flags["learn"]
    config = Config({}, ()) if may_be_new and not file.exists() else read_config(file)
    known = {
        each.name: each for each in context.command.params if each.name in flags and each.name != "config"
    }
    given = dict(flags)
    for name, value in config.options.items():
        key = name.replace("_", "-")
        if name not in known:
            keys = [str(each).replace("_", "-") for each in (*known, "map")]
            raise UserError(f"{file}: there is no key {key[:40]!r}; {suggest(key, keys)}")
        try:
            converted = _convert(context, known[name], value, file.parent)
        except click.BadParameter as error:
            raise UserError(f"{file}: {key}: {error.message}") from error
        if name not in typed:
            given[name] = converted

    if given["daw"] and not given["mode"]:
        given["mode"], typed = "morph", typed | ({"mode"} if "daw" in typed else set())
    settings = {each.name: value for each in SETTINGS if (value := given.pop(each.name)) is not None}
    setting_values(settings)
    if (ends := given["osc_range"]) and (len(ends) != 2 or ends[0] == ends[1]):
        raise UserError("--osc-range takes two different numbers, as in 0,127")
    if given["record"]:
        _check_recording(given["record"])
    if given["learn"]:
        Learner().ask(given["learn"])
    given |= {
        "config": file,
        "controller": given["controller"] and find_controller(given["controller"]),
        "preset_dir": given["preset_dir"] or default_preset_dir(),
    }
    return Options(**given, bindings=config.bindings, settings=settings, typed=typed)


def _convert(context: click.Context, option: click.Parameter, value: Any, folder: Path) -> Any:
    """As if it had been typed, but with files relative to the config."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict | list) for each in items):
        raise click.BadParameter("write it as key = value, above the first [[map]]")
    texts = [str(each) for each in items]
    if not option.multiple:
        if isinstance(value, list) and not option.callback:
            raise click.BadParameter("it takes one value, not a list")
        text = ",".join(texts)
        file = folder / typed_path(text)
        if isinstance(option.type, click.Path) or (option.name in _NAME_OR_FILE and file.is_file()):
            text = str(file)
    converted = option.type_cast_value(context, texts if option.multiple else text)
    return option.callback(context, option, converted) if option.callback else converted


def _check_recording(path: Path) -> None:
    if path.suffix.lower() != ".wav":
        raise UserError(f"--record writes WAV; name it {path.with_suffix('.wav')}")
    common.check_output(path, force=True)
