"""Plays a recipe on a SoundFont, with the `fluidsynth` program."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import mido
import numpy as np
import scipy.ndimage
import scipy.signal
import soundfile

from latentd.errors import UserError
from latentd.files import write_text
from latentd.model.pitch import hz_of
from latentd.outputs.wav import write_audio
from latentd.progress import busy, track
from latentd_train.corpus import SOURCE_FILE
from latentd_train.recipes import Clip, Note, Recipe

SAMPLE_RATE = 48_000
STEINWAY = Path("/usr/share/sounds/sf2/MuseScore_General_Full.sf2")
_SPARE_S = 1  # Keeps one clip's tail out of the next.
_CLIPS_A_RUN = 45
_MOST_RUNS_AT_ONCE = 8  # Each takes some 200 MB.
_TICKS_PER_S = 10_000
_EXPRESSION = 11
_LOUDNESS_DB, _LOUDNESS_WINDOW_S = -26.0, 0.4  # The window of EBU R 128's momentary loudness


def render_dataset(recipe: Recipe, soundfont: Path | None, folder: Path) -> None:
    if not shutil.which("fluidsynth"):
        raise UserError("FluidSynth is not installed (on Debian: apt install fluidsynth)")
    if not soundfont and not STEINWAY.exists():
        raise UserError("pass --soundfont, or install Debian's musescore-general-soundfont-lossless")
    clips, source, font = recipe.clips, recipe.source, soundfont or STEINWAY
    with busy("Tuning"):
        tuning = {} if recipe.pitched else _measure_tuning(clips, font)
    runs = [clips[start : start + _CLIPS_A_RUN] for start in range(0, len(clips), _CLIPS_A_RUN)]

    def write(run: Sequence[Clip]) -> None:
        for clip, audio in zip(run, _render(run, font, tuning), strict=True):
            audio = _levelled(audio) if recipe.pitched else audio
            write_audio(folder / clip.file_name, [audio], SAMPLE_RATE, len(audio))

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_RUNS_AT_ONCE)) as pool:
        list(track(pool.map(write, runs), len(runs), "Rendering"))
    if soundfont:
        credit = f"Rendered with FluidSynth from {soundfont.name}"
        source = source.model_copy(update={"credit": credit, "licence": ""})
    write_text(folder / SOURCE_FILE, source.model_dump_json(indent=2, exclude_defaults=True) + "\n")


def _levelled(audio: np.ndarray) -> np.ndarray:
    """By its first second, which is as long as most notes last."""
    power = scipy.ndimage.uniform_filter1d(
        np.square(audio[:SAMPLE_RATE].mean(axis=1), dtype=float),
        round(_LOUDNESS_WINDOW_S * SAMPLE_RATE),
        mode="constant",
    )
    gain = 10 ** (_LOUDNESS_DB / 20) / np.sqrt(power.max() + 1e-12)
    return audio * min(gain, 1 / (np.abs(audio).max() + 1e-6))


def _measure_tuning(clips: Sequence[Clip], soundfont: Path) -> dict[int, float]:
    """How many cents each key is sharp. The Steinway's are up to 7 out, which would beat against a synth."""
    keys = sorted({note.key for clip in clips for note in clip.notes})
    alone = [Clip("", [Note(key, 80, 0, 4)]) for key in keys]
    tuning = {}
    for key, audio in zip(keys, _render(alone, soundfont, {}), strict=True):
        body = audio[SAMPLE_RATE // 5 : 3 * SAMPLE_RATE // 2].mean(axis=1)
        ratios = np.linspace(0.98, 1.02, 401)
        band_hz = hz_of(key) * ratios[[0, -1]]
        spectrum = scipy.signal.zoom_fft(
            body * np.hanning(len(body)), band_hz, 401, fs=SAMPLE_RATE, endpoint=True
        )
        tuning[key] = 1200 * np.log2(ratios[np.abs(spectrum).argmax()])
    return tuning


def _render(clips: Sequence[Clip], soundfont: Path, tuning: dict[int, float]) -> list[np.ndarray]:
    with soundfont.open("rb") as file:
        if file.read(12)[8:] != b"sfbk":  # FluidSynth would play the system's default font in its place.
            raise UserError(f"{soundfont} is not a SoundFont; pass an .sf2 or .sf3 file")
    with tempfile.TemporaryDirectory() as scratch:
        song, sound = Path(scratch, "clips.mid"), Path(scratch, "clips.wav")
        _as_midi(clips, tuning).save(song)
        # Dry, since a room's echo would be learnt as noise. Only the samples that are played get loaded.
        options = (
            "-niq -R0 -C0 -g1 -O float -T wav -o synth.dynamic-sample-loading=1 -o synth.default-soundfont="
        )
        command = [
            "fluidsynth",
            *options.split(),
            f"-r{SAMPLE_RATE}",
            *("-f", os.devnull),  # In place of the user's ~/.fluidsynth, which may set a gain or a reverb
            *("-F", sound),
            soundfont.absolute(),
            song,
        ]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
        audio = (
            soundfile.read(sound, dtype="float32")[0] if result.returncode == 0 and sound.exists() else None
        )
    if audio is None or np.abs(audio).max() < 1e-4:
        raise UserError(f"FluidSynth made no sound from {soundfont}: {result.stderr[-200:]}")
    if np.abs(audio).max() > 1:
        raise UserError(f"{soundfont} is so loud that it clips; use another SoundFont")
    return [
        audio[round(start_s * SAMPLE_RATE) :][: round(clip.seconds * SAMPLE_RATE)]
        for start_s, clip in zip(_starts_s(clips), clips, strict=True)
    ]


def _starts_s(clips: Sequence[Clip]) -> list[float]:
    return np.cumsum([0, *(clip.seconds + _SPARE_S for clip in clips[:-1])]).tolist()


def _as_midi(clips: Sequence[Clip], tuning: dict[int, float]) -> mido.MidiFile:
    timed = []
    for start_s, clip in zip(np.add(_starts_s(clips), 0.05).tolist(), clips, strict=True):
        for channel, (key, velocity, down_s, up_s) in enumerate(clip.notes):
            message = partial(mido.Message, channel=channel)
            timed += [
                (start_s - 0.02, message("program_change", program=clip.program)),
                (start_s - 0.01, message("pitchwheel", pitch=round(-tuning.get(key, 0) / 200 * 8192))),
                (start_s + down_s, message("note_on", note=key, velocity=velocity)),
                (start_s + up_s, message("note_off", note=key)),
                (start_s + clip.seconds + _SPARE_S / 2, message("control_change", control=120)),
            ]
            for value in range(1, 128, 2) if clip.swell_s else [127]:
                at_s = start_s - 0.005 + clip.swell_s * value / 127
                timed.append((at_s, message("control_change", control=_EXPRESSION, value=value)))
    messages, tick = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=1_000_000)]), 0
    for time_s, each in sorted(timed, key=lambda pair: pair[0]):
        messages.append(each.copy(time=round(time_s * _TICKS_PER_S) - tick))
        tick = round(time_s * _TICKS_PER_S)
    return mido.MidiFile(type=0, ticks_per_beat=_TICKS_PER_S, tracks=[messages])
