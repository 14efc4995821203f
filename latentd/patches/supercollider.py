"""A SuperCollider script: the panel's facts, poured into `latentd.scd`."""

import json
from importlib import resources
from string import Template
from typing import Any

from latentd.model.pad import Pad
from latentd.patches.panel import HOST, PORT, RESUBSCRIBE_MS, lay_out_window


def supercollider(pad: Pad) -> bytes:
    panel = lay_out_window(pad)
    rows = [*panel.rows, *((control, None, rect) for control, rect in panel.buttons)]
    controls = [
        [
            each.kind,
            each.name,
            each.caption,
            caption,
            rect,
            each.low,
            each.high,
            each.default,
            each.whole,
            each.choices,
        ]
        for each, caption, rect in rows
    ]
    template = Template(resources.files(__package__).joinpath("latentd.scd").read_text("utf-8"))
    facts = {"size": panel.size, "square": panel.pad, "readout": panel.readout, "host": HOST, "port": PORT}
    lists: dict[str, Any] = {"controls": controls, "names": panel.names, "areas": panel.areas}
    return template.substitute(
        {name: _literal(value) for name, value in facts.items()}
        | {
            name: "[\n" + "".join(f"\t{_literal(each)},\n" for each in items) + "]"
            for name, items in lists.items()
        },
        resubscribe_s=RESUBSCRIBE_MS / 1000,
    ).encode()


def _literal(value: Any) -> str:
    """JSON's lists, numbers, strings and booleans are SuperCollider's too."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return "nil" if value is None else json.dumps(value, ensure_ascii=False)
