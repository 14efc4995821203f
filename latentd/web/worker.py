"""The worker process, which has the lowest priority, so that it never costs a block."""

import contextlib
import io
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentd.engine.backend import prepare_jax
from latentd.errors import UserError
from latentd.paths.path import PadPath
from latentd.processes import end_with_parent

if TYPE_CHECKING:
    from latentd.instrument import Instrument

MAX_EXPORT_S = 300


def run(pipe: Any) -> None:
    end_with_parent()
    if hasattr(os, "nice"):
        os.nice(19)
    prepare_jax("cpu")
    from latentd.instrument import Instrument

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            model, job, *arguments = pipe.recv()
            try:
                pipe.send(job(Instrument(model), *arguments))
            except UserError as error:
                pipe.send(error)


def encode(instrument: "Instrument", data: bytes) -> dict[str, Any]:
    from latentd.inputs.audio_file import decode_recording

    position, region, z = instrument.encode(*decode_recording(io.BytesIO(data), "the file"))
    return {"position": position.tolist(), "region": region, "z": z.tolist()}


def export(
    instrument: "Instrument", path: PadPath, kind: str, position: list[float], settings: dict[str, Any]
) -> bytes:
    settings |= {"transport": False, "autopilot": False}
    settings |= {"mode": "drone" if settings["mode"] == "drone" else "strike"}
    score = instrument.path_score(path, instrument.opening(position, **settings), settings)
    if score.seconds > MAX_EXPORT_S:
        raise UserError(f"the path lasts over {MAX_EXPORT_S} s; save it, and use `latentd render --path`")
    with tempfile.TemporaryDirectory() as folder:
        instrument.write(score, file := Path(folder, f"path.{kind}"))
        return file.read_bytes()
