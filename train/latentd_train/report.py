"""`eval --report`: a page on which to see and hear recordings beside the model's versions of them."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from latentd.files import write_text
from latentd.instrument import LENGTH_S, Instrument
from latentd.model.features import from_onset
from latentd.outputs.wav import write_audio
from latentd.progress import track
from latentd_train.drawing import draw_map, draw_side_by_side
from latentd_train.evaluation import Scored, round_trip

MAX_CLIPS = 12
_STYLE = "body{max-width:1000px;margin:auto;font:16px system-ui} img{max-width:100%} audio{width:49%}"


def write_report(
    instrument: Instrument, scored: Sequence[Scored], figures: dict[str, float], folder: Path
) -> None:
    """Shows clips from the worst to the best, at even steps."""
    ranked = sorted(scored, key=lambda each: -each.errors.mel_db)
    shown = [ranked[at] for at in np.unique(np.linspace(0, len(ranked) - 1, MAX_CLIPS).round().astype(int))]
    draw_map(instrument.model, False, folder / "map.png")
    rows = "".join(f"<tr><td>{name.replace('_', ' ')}<td>{value:g}" for name, value in figures.items())
    title = escape(instrument.model.name)
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>',
        f'<h1>{title}</h1><table>{rows}</table><img src="map.png" alt="The pad">',
        f"<p>{len(shown)} of {len(ranked)} clips, from the worst to the best.",
    ]
    for number, (path, errors, region) in enumerate(track(shown, len(shown), "Reporting"), 1):
        samples, decoded, sample_rate, _ = round_trip(instrument, path)
        draw_side_by_side(samples, decoded, sample_rate, folder / f"{number}.png")
        name = escape(path.name.encode(errors="replace").decode())
        parts.append(f"<h2>{name}</h2><p>It lands in {escape(region)}. Mel error {errors.mel_db:.2f} dB.")
        parts.append(f'<p><img src="{number}.png" alt="Both spectrograms"><p>')
        for kind, sound in (("recording", samples), ("model", decoded)):
            sound = from_onset(sound)[: round(LENGTH_S * sample_rate)] / max(1.0, np.abs(sound).max())
            write_audio(folder / f"{number}-{kind}.wav", [np.c_[sound, sound]], sample_rate, len(sound))
            parts.append(
                f'<audio controls preload="none" aria-label="{kind}" src="{number}-{kind}.wav"></audio>'
            )
    write_text(folder / "index.html", "\n".join(parts) + "\n")
