"""All that a page shows, in sections. A page is sent those that have changed since it last got them."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from latentd.model.file import Model
from latentd.model.pad_picture import label_places, loudness, region_colours
from latentd.parameters import PARAMETERS
from latentd.paths.path import PadPath
from latentd.paths.text import step_words
from latentd.web.host import Host

PER_S = 30
MAX_LISTED_STEPS = 128
_MAX_DRAWN_POINTS = 600
_LISTS_EVERY_S = 1.0
_N_FFT, _N_BANDS = 4096, 96
_LOWEST_HZ, _HIGHEST_HZ = 50, 12_000
_WINDOW = np.hanning(_N_FFT) * 4 / _N_FFT
_PARAMETERS = [
    {
        name: getattr(each, name)
        for name in ("name", "about", "default", "low", "high", "curve", "choices", "whole")
    }
    for each in PARAMETERS
]


class View:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sections: dict[str, Any] = {}
        self._made_s = self._listed_s = -1e9

    def sections(self) -> dict[str, Any]:
        """Made once for all the pages that are open."""
        host, now_s = self._host, time.monotonic()
        if now_s - self._made_s < 0.8 / PER_S:
            return self._sections
        self._made_s = now_s
        monitor, log = host.watch()
        self._sections = self._sections | {
            "parameters": _PARAMETERS,
            "model": _picture(host.model),
            "path": _steps(host.path, host.model),
            "status": host.status(),
            "sound": _measure(host),
            "monitor": monitor,
            "log": log,
        }
        if now_s - self._listed_s > _LISTS_EVERY_S:
            self._listed_s = now_s
            self._sections["names"] = {kind: host.names(kind) for kind in ("model", "path", "preset")}
            self._sections["bindings"] = [(str(each.source), str(each.target)) for each in host.bindings]
        return self._sections


@lru_cache(maxsize=1)
def _picture(model: Model) -> dict[str, Any]:
    pad = model.pad
    regions = zip(pad.regions, region_colours(pad), label_places(pad), strict=True)
    return {
        "name": model.name,
        "dims": pad.dims,
        "axes": pad.axis_names,
        "credit": model.card.credit,
        "regions": [{"name": name, "colour": colour, "at": at} for name, colour, at in regions],
        "clips": np.c_[pad.points, pad.labels, loudness(pad)].astype(float).round(4).tolist(),
    }


@lru_cache(maxsize=1)
def _steps(path: PadPath, model: Model) -> dict[str, Any]:
    """A path that is too long to edit is only drawn."""
    is_listed = len(path) <= MAX_LISTED_STEPS
    places = path.places[:: len(path) // _MAX_DRAWN_POINTS + 1, :2]
    return {
        "name": path.name,
        "beats": path.beats,
        "length": len(path),
        "steps": [step_words(path[index], model.pad) for index in range(len(path))] if is_listed else None,
        "points": [None if x != x else (x, y) for x, y in places.round(4).tolist()],
    }


def _measure(host: Host) -> dict[str, Any]:
    end = host.n_frames_played
    audio = host.audio(end - _N_FFT, end)
    peaks = np.abs(audio[-2 * host.sample_rate // PER_S :]).max(axis=0)
    edges = np.geomspace(_LOWEST_HZ, _HIGHEST_HZ, _N_BANDS) * _N_FFT / host.sample_rate
    sizes = np.abs(np.fft.rfft(audio.mean(axis=1) * _WINDOW))
    bands = np.maximum.reduceat(sizes, edges.round().astype(int).clip(max=_N_FFT // 2))
    return {"peaks_db": _whole_db(peaks), "spectrum_db": _whole_db(bands)}


def _whole_db(amplitudes: np.ndarray) -> list[int]:
    return (20 * np.log10(np.maximum(amplitudes, 1e-5))).round().astype(int).tolist()
