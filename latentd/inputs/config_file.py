"""The config: TOML with any option, and a `[[map]]` for each binding."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from latentd.errors import UserError
from latentd.files import read_text, write_text
from latentd.mapping.bindings import MAX_BINDINGS, Binding, Entry, parse_bindings

MAX_BYTES = 256 << 10


class Config(NamedTuple):
    options: dict[str, Any]  # By their names in Python: `block_size`
    bindings: tuple[Binding, ...]


def read_config(file: Path) -> Config:
    return _parse(read_text(file, MAX_BYTES), file)


def save_binding(file: Path, entry: Entry, port: str = "") -> None:
    """Takes the place of an entry for the same control. Comments and all else stay as they are."""
    import tomlkit

    text = read_text(file, MAX_BYTES) if file.exists() else ""
    _parse(text, file)
    document = tomlkit.parse(text)
    key = next((key for key in document if key.lower() == "map"), "map")
    entries = document.setdefault(key, tomlkit.aot())
    (new,) = parse_bindings(entry)
    for old in entries:
        bindings = parse_bindings(old.unwrap())
        if len(bindings) == 1 and _is_same_control(bindings[0], new) and bindings[0].is_for(port):
            # How the control sends still holds. What was set for its old target may not.
            kept = {
                "from",
                "channel",
                "port",
                "sends",
                "bits",
                "relative" if new.target.is_continuous else "",
            }
            own_keys = {key.lower(): key for key in old}
            for name in own_keys.keys() - kept - entry.keys():
                item = old.item(own_keys[name])
                del old[own_keys[name]]
                if item.trivia.comment:
                    old.add(tomlkit.comment(f"{name} = {item.unwrap()} {item.trivia.comment}"))
            old.update({own_keys.get(name, name): entry[name] for name in entry.keys() - kept})
            break
    else:
        entries.append(entry)
    new_text = tomlkit.dumps(document)
    if "\r\n" in text:
        new_text = new_text.replace("\r\n", "\n").replace("\n", "\r\n")
    _parse(new_text, file)
    write_text(file, new_text)


def _is_same_control(old: Binding, new: Binding) -> bool:
    return (old.source, old.argument) == (new.source, new.argument) and old.channel in (None, new.channel)


def _parse(text: str, file: Path) -> Config:
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "text goes in straight quotes, and true and false in lower case"
        if re.search(r'"[A-Za-z]:\\', text):
            hint = "a name with backslashes goes in single quotes"
        raise UserError(f"{file} is not valid TOML: {error}; {hint}") from error
    options = {key.lower().replace("-", "_").lstrip("_"): value for key, value in given.items()}
    if len(options) < len(given):
        raise UserError(f"{file} has one key twice, in two spellings; keep one")
    entries = options.pop("map", [])
    if not (isinstance(entries, list) and all(isinstance(each, dict) for each in entries)):
        raise UserError(f"{file}: start each mapping with a line [[map]], in two brackets")
    bindings: list[Binding] = []
    for number, entry in enumerate(entries, 1):
        try:
            bindings += parse_bindings(entry)
        except UserError as error:
            raise UserError(f"{file}, {_where(text, number)}: {error}") from error
        if len(bindings) > MAX_BINDINGS:
            raise UserError(f"{file} is over the limit of {MAX_BINDINGS} mappings")
    return Config(options, tuple(bindings))


def _where(text: str, number: int) -> str:
    lines = [
        n
        for n, line in enumerate(text.splitlines(), 1)
        if line.replace(" ", "").lower().startswith("[[map]]")
    ]
    return f"the [[map]] on line {lines[number - 1]}" if number <= len(lines) else f"map {number}"
