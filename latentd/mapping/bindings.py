"""A binding: which control drives what, and how. Configs, learn mode and controller presets all make them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from latentd.errors import UserError, suggest
from latentd.mapping.targets import Target, parse_target

MAX_BINDINGS = 1024
# The step that each value means, by the encoding's name. Makers number these differently.
RELATIVE = {
    "twos-complement": lambda value: value if value < 64 else value - 128,
    "offset-64": lambda value: value - 64,
    "sign-magnitude": lambda value: value if value < 64 else 64 - value,
    "offset-16": lambda value: value - 16,
}
_LAST_NUMBER = {"cc": 119, "nrpn": 16_383, "note": 127, "program": 127, "bend": None, "pressure": None}
_SOURCE = re.compile(r"([a-z]+)\s*(?:([0-9]{1,5})(?:\s*-\s*([0-9]{1,5}))?)?")


class Source(NamedTuple):
    kind: str  # A key of _LAST_NUMBER, or an OSC address
    number: int | None = None

    @property
    def is_osc(self) -> bool:
        return self.kind.startswith("/")

    def __str__(self) -> str:
        return self.kind if self.number is None else f"{self.kind} {self.number}"


class Binding(NamedTuple):
    source: Source
    target: Target
    channel: int | None = None  # From 1
    port: str = ""  # Part of a MIDI port's name
    range: tuple[float, float] | None = None  # In the target's units
    curve: float | None = None
    invert: tuple[bool, bool] = (False, False)
    swap: bool = False
    argument: int = 1  # Which of an OSC message's numbers
    sends: tuple[float, float] | None = None  # What an OSC control sends at its ends
    bits: int = 7
    relative: str = ""
    takeover: bool = False
    toggle: bool = False

    def is_for(self, port_name: str) -> bool:
        return self.port.casefold() in port_name.casefold()


KEYS = ("from", "to", *Binding._fields[2:])
Entry = dict[str, Any]  # One `[[map]]` of a config
Table = dict[Source, list[list[Binding]]]  # In layers. The first with a binding for the channel wins.


def make_table(*layers: Iterable[Binding]) -> Table:
    table: Table = {}
    for layer in layers:
        by_source: dict[Source, list[Binding]] = {}
        for binding in layer:
            by_source.setdefault(binding.source, []).append(binding)
            if binding.bits == 14 and binding.source.kind == "cc":
                by_source.setdefault(Source("cc", (binding.source.number or 0) + 32), []).append(binding)
        for source, bindings in by_source.items():
            table.setdefault(source, []).append(bindings)
    return table


def parse_bindings(entry: Mapping[str, Any]) -> list[Binding]:
    """One `[[map]]`. A run of controls, such as `cc 16-23`, drives a run of numbered targets."""
    given = {key.lower(): value for key, value in entry.items()}
    for key in given:
        if key not in KEYS:
            raise UserError(
                f"there is no key {key[:40]!r}; {suggest(key, KEYS)} (Options go above the first [[map]].)"
            )
    for key, example in (("from", "cc 21"), ("to", "x")):
        if not isinstance(given.get(key), str):
            raise UserError(f'it needs a line such as {key} = "{example}"')
    sources, target = parse_sources(given.pop("from")), parse_target(given.pop("to"))
    binding = Binding(sources[0], target, **{key: _check(key, value) for key, value in given.items()})
    _check_together(binding, sources[-1])
    return [binding._replace(source=each, target=target.after(n)) for n, each in enumerate(sources)]


def parse_sources(text: str) -> list[Source]:
    if text.strip().startswith("/"):
        return [Source(text.strip())]
    match = _SOURCE.fullmatch(text.strip().lower())
    kind = match[1] if match else text
    if not match or kind not in _LAST_NUMBER:
        raise UserError(
            f"from = {text[:40]!r} is no OSC address or MIDI control; {suggest(kind, _LAST_NUMBER)}"
        )
    highest = _LAST_NUMBER[kind]
    if not match[2] and (highest is None or kind == "program"):
        return [Source(kind)]
    first, last = int(match[2] or -1), int(match[3] or match[2] or -1)
    if highest is None or not 0 <= first <= last <= min(highest, first + 127):
        raise UserError(f"{kind} takes " + (f"a number from 0 to {highest}" if highest else "no number"))
    return [Source(kind, number) for number in range(first, last + 1)]


def _check(key: str, value: Any) -> Any:
    def is_number(each: Any) -> bool:
        return type(each) in (int, float) and -math.inf < each < math.inf and abs(each) < 1e30

    is_pair = isinstance(value, list) and len(value) == 2
    match key:
        case "channel" | "argument":
            good, wanted = type(value) is int and 1 <= value <= 16, "a whole number from 1 to 16"
        case "range" | "sends":
            good, wanted = is_pair and all(map(is_number, value)) and value[0] != value[1], "as in [0.2, 0.8]"
        case "curve":
            good, wanted = is_number(value) and 0.1 <= value <= 10, "a number from 0.1 to 10"
        case "invert":
            value = value if is_pair else [value, value]
            good, wanted = all(type(each) is bool for each in value), "true, false, or as in [false, true]"
        case "bits":
            good, wanted = value in (7, 14), "7 or 14"
        case "port":
            good, wanted = isinstance(value, str), "part of a port's name, in quotes"
        case "relative":
            value = re.sub(r"[ _]", "-", str(value).lower()).replace("'", "")
            good, wanted = value in RELATIVE, f"an encoding; {suggest(value, RELATIVE)}"
        case _:
            good, wanted = type(value) is bool, "true or false"
    if not good:
        raise UserError(f"{key} must be {wanted}")
    return tuple(value) if isinstance(value, list) else value


def _check_together(binding: Binding, last: Source) -> None:
    source, target = binding.source, binding.target
    low, high = target.bounds
    for is_wrong, reason in (
        (target.name == "xy" and not source.is_osc, 'one MIDI control drives one axis; use to = "x" or "y"'),
        (binding.swap and target.name != "xy", 'swap needs to = "xy"'),
        (binding.relative and source.kind != "cc", "only a cc can be relative"),
        (
            (binding.relative or binding.takeover) and not target.is_continuous,
            "relative and takeover need an axis or a setting to drive",
        ),
        (
            binding.bits == 14 and (binding.relative or (source.kind == "cc" and (last.number or 0) > 31)),
            "bits = 14 pairs an absolute cc from 0 to 31 with the one 32 above it",
        ),
        (binding.toggle and not target.is_continuous, "toggle needs an axis or a setting to drive"),
        (source.is_osc and (binding.channel or binding.port), "channel and port are for MIDI"),
        (target.needs_name and source != Source("program"), f'name one, as in to = "{target.name} intro"'),
        (
            binding.range and not all(low <= end <= high for end in binding.range),
            f"range must lie within {low:g} to {high:g}",
        ),
    ):
        if is_wrong:
            raise UserError(reason)
