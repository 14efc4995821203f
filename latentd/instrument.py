"""The instrument for notebooks and scripts. It drives the same engine as the daemon."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from latentd import events
from latentd.engine.engine import Engine
from latentd.errors import UserError
from latentd.events import Event, Kind
from latentd.inputs.audio_file import to_mono
from latentd.inputs.midi_file import MAX_SECONDS, read_midi_file
from latentd.model.features import excerpt
from latentd.model.file import Model
from latentd.model.library import load_model
from latentd.model.paper import codec
from latentd.model.pitch import find_pitch, key_in_name
from latentd.outputs import midi_writer
from latentd.outputs.wav import write_audio
from latentd.parameters import (
    DEFAULT_SAMPLE_RATE,
    DEFAULT_VELOCITY,
    DEFAULT_VOICES,
    DIRECTION,
    MAX_SAMPLE_RATE,
    MAX_VOICES,
    MIDDLE_C,
    MIN_SAMPLE_RATE,
    MODE,
    TEMPO,
    TRANSPORT,
    setting_values,
)
from latentd.paths.path import PadPath
from latentd.paths.shapes import load_path
from latentd.progress import Item, track
from latentd.synthesis.cpu import cpu_devices
from latentd.synthesis.listener import find_latent, usual_hold_s

HOLD_S, LENGTH_S = 3.0, 4.0
MAX_RING_OUT_S = 10.0
CHUNK_FRAMES = 16_384
_WORTH_TWO_CORES_S = 30.0  # Each core's program takes a moment to load.
_UNDER_THE_LIMITER = 0.25  # A gain setting at which the limiter never acts.


class Encoding(NamedTuple):
    position: np.ndarray  # Each axis from 0 to 1
    region: str
    z: np.ndarray


class Score(NamedTuple):
    """Events in order, each with its time in seconds."""

    events: list[tuple[float, Event]]
    seconds: float
    rings_out: bool = False  # The sound may go on after `seconds`, until it has died away.
    path: PadPath | None = None
    tempo: float = 120


class Instrument:
    def __init__(
        self, model: Model, sample_rate: int = DEFAULT_SAMPLE_RATE, voices: int = DEFAULT_VOICES
    ) -> None:
        _check_range("sample_rate", sample_rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        _check_range("voices", voices, 1, MAX_VOICES)
        self.model, self.sample_rate = model, sample_rate
        self._voices = voices
        self._idle_engines: defaultdict[int, list[Engine]] = defaultdict(list)  # By their number of cores

    @classmethod
    def load(
        cls,
        model: str | Path = "chords",
        sample_rate: int = DEFAULT_SAMPLE_RATE,
        voices: int = DEFAULT_VOICES,
    ) -> "Instrument":
        """`model` is a bundled name or the path of a model file."""
        return cls(load_model(model), sample_rate, voices)

    @property
    def regions(self) -> tuple[str, ...]:
        return self.model.card.regions

    def render(
        self,
        at: Sequence[float] | None = None,
        *,
        chord: str | None = None,
        z: Sequence[float] | None = None,
        midi: str | Path | None = None,
        path: str | Path | None = None,
        laps: int = 1,
        mpe: bool = False,
        note: int = MIDDLE_C,
        velocity: float = DEFAULT_VELOCITY,
        hold_s: float = HOLD_S,
        seconds: float = LENGTH_S,
        **settings: float | str,
    ) -> np.ndarray:
        """[frame, 2] float32. One key at a position, a region or a raw z; or a MIDI file, a path or both.

        `settings` are the daemon's: mode, snap, glide, gain, transpose, tempo, direction, harmonize and key.
        """
        opening = self.opening(at, chord, z, **settings)
        score = self.midi_score(Path(midi), opening, mpe) if midi else None
        if path:
            score = self.path_score(load_path(path, self.model.pad), opening, settings, laps, score)
        score = score or key_score(opening, note, velocity, hold_s, seconds)
        is_long = score.seconds > _WORTH_TWO_CORES_S
        return np.concatenate(
            list(self._tracked(self.stream(score), score) if is_long else self.stream(score))
        )

    def note_of(self, samples: np.ndarray, sample_rate: int, name: str = "") -> float:
        """The key, with its fraction, of a recording's pitch. A note in its `name` settles a doubt."""
        if not self.model.card.pitched:
            return MIDDLE_C
        pitch = find_pitch(_as_mono(samples, sample_rate), sample_rate, key_in_name(name))
        return pitch.note if pitch else MIDDLE_C

    def encode(self, samples: np.ndarray, sample_rate: int, note: float | None = None) -> Encoding:
        """Where a recording lies. It is [frame] or [frame, channel], with 1 as full scale."""
        note = self.note_of(samples, sample_rate) if note is None else note
        mono = _as_mono(samples, sample_rate)
        if self.model.card.arch == "paper":
            z = codec.encode(self.model.encoder, excerpt(mono, sample_rate))
        else:
            z = find_latent(self.model, mono, sample_rate, note)
        position, region = self.model.pad.place(z)
        return Encoding(position, self.regions[region], z)

    def reconstruct(
        self, z: np.ndarray, seconds: float, sample_rate: int, note: float = MIDDLE_C
    ) -> np.ndarray:
        """[frame, 2] from z alone, at the level and for the hold that the model has learnt for it."""
        is_modal = self.model.card.arch == "modal"  # A paper model's buffer has the release in it.
        hold_s = min(usual_hold_s(self.model, z, note), seconds) if is_modal else seconds
        opening = self.opening(z=z.tolist(), gain=_UNDER_THE_LIMITER, transpose=note - round(note))
        audio = np.concatenate(list(self.stream(key_score(opening, round(note), 1.0, hold_s, seconds))))
        audio /= _UNDER_THE_LIMITER**2 * self.model.voice_gain
        return soxr.resample(audio, self.sample_rate, sample_rate)

    def opening(
        self,
        at: Sequence[float] | None = None,
        chord: str | None = None,
        z: Sequence[float] | None = None,
        **settings: float | str,
    ) -> list[Event]:
        """The events that go to a place and set the instrument up there, without a sound."""
        if sum(place is not None for place in (at, chord, z)) > 1:
            raise UserError("give only one place to play: a position, a chord or a z")
        dims = self.model.card.dims
        if chord is not None:
            at = self.model.pad.position_of(chord)
        elif at is not None and not (2 <= len(at) <= dims and all(0 <= value <= 1 for value in at)):
            counts = "2" if dims == 2 else f"2 to {dims}"
            raise UserError(f"a position on this model is {counts} numbers, each from 0 to 1")
        elif z is not None and (len(z) != dims or not all(map(math.isfinite, z))):
            raise UserError(f"a z of this model is {dims} finite numbers")
        values = setting_values(settings, self.model.usual_mode)
        return events.arrive(values, () if at is None else at, () if z is None else list(z))

    def midi_score(self, file: Path, opening: list[Event], mpe: bool = False) -> Score:
        timed = read_midi_file(file, self.model.pad, mpe)
        return _until([*((0.0, event) for event in opening), *timed], timed[-1][0])

    def path_score(
        self,
        path: PadPath,
        opening: list[Event],
        settings: Mapping[str, float | str | None],
        laps: int = 1,
        under: Score | None = None,
    ) -> Score:
        """The path is played `laps` times, or for as long as the score that it goes `under`."""
        _check_range("laps", laps, 1, math.inf)
        given = setting_values({"tempo": path.tempo} | {k: v for k, v in settings.items() if v is not None})
        if not under and MODE.shown(given[MODE]) == "morph":
            raise UserError("in morph mode a path strikes nothing; add a MIDI file, or choose another mode")
        there_and_back = DIRECTION.shown(given[DIRECTION]) == "to-and-fro"
        seconds = under.seconds if under else laps * (1 + there_and_back) * path.beats * 60 / given[TEMPO]
        if seconds > MAX_SECONDS:
            raise UserError(f"that lasts {seconds / 3600:.1f} hours, over the limit of {MAX_SECONDS // 3600}")
        start = [*opening, events.setting(TEMPO, given[TEMPO]), events.setting(TRANSPORT, 1)]
        if not under:  # A path by itself strikes, even on a pitched model.
            start.insert(-1, events.setting(MODE, given[MODE]))
        timed = [*((0.0, event) for event in start), *(under.events[len(opening) :] if under else ())]
        # A hair early, so that rounding cannot let the next lap begin.
        return _until(timed, seconds - 0.01 / self.sample_rate * (not under))._replace(
            path=path, tempo=given[TEMPO]
        )

    def write(self, score: Score, file: Path) -> None:
        """As audio, or as the notes of its chords, by the file's ending."""
        if file.suffix.lower() in midi_writer.SUFFIXES:
            chunks = self._tracked(self._notes(score), score)
            midi_writer.write_midi(file, [note for chunk in chunks for note in chunk], score.tempo)
        else:
            most_frames = round((score.seconds + MAX_RING_OUT_S) * self.sample_rate)
            write_audio(file, self._tracked(self.stream(score), score), self.sample_rate, most_frames)

    def stream(self, score: Score) -> Iterator[np.ndarray]:
        """In pieces of [frame, 2], so that a score's length costs no memory."""
        with self._engine(n_cores=2 if score.seconds > _WORTH_TWO_CORES_S else 1) as engine:
            yield from _play(engine, score)

    def _notes(self, score: Score) -> Iterator[list[tuple[float, bytes]]]:
        """MIDI out, in pieces. No sound is made, so a held note lasts even where it would have died away."""
        with self._engine(n_cores=0) as engine:
            for _ in _play(engine, score):
                yield _take_notes(engine)
            engine.notes_out.end_all(engine.frame)
            yield _take_notes(engine)

    def _tracked(self, chunks: Iterable[Item], score: Score) -> Iterator[Item]:
        return track(chunks, round(score.seconds * self.sample_rate / CHUNK_FRAMES), "Rendering")

    @contextlib.contextmanager
    def _engine(self, n_cores: int) -> Iterator[Engine]:
        """Engines are used again, since making one takes as long as rendering a short note."""
        idle = self._idle_engines[n_cores]
        engine = (
            idle.pop()
            if idle
            else Engine(self.model, self.sample_rate, self._voices, devices=cpu_devices(n_cores))
        )
        engine.reset()
        yield engine
        idle.append(engine)


def key_score(
    opening: Iterable[Event],
    note: int,
    velocity: float = DEFAULT_VELOCITY,
    hold_s: float = HOLD_S,
    seconds: float = LENGTH_S,
) -> Score:
    _check_range("note", note, 0, 127)
    _check_range("velocity", velocity, 0, 1)
    _check_range("seconds", seconds, 0.001, 3600)
    _check_range("hold_s", hold_s, 0, math.inf)
    start = [(0.0, event) for event in (*opening, Event(Kind.STRIKE, (0.0,)), events.note(note, velocity))]
    return Score([*start, (min(hold_s, seconds), events.note(note, 0.0))], seconds)


def _as_mono(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    samples = np.asarray(samples)
    if samples.dtype.kind == "i":
        samples = samples / -float(np.iinfo(samples.dtype).min)
    return to_mono(samples, sample_rate, "the recording")


def _until(timed: list[tuple[float, Event]], end_s: float) -> Score:
    ending = events.setting(TRANSPORT, 0), Event(Kind.STRIKE, (0.0,))
    return Score([*timed, *((end_s, event) for event in ending)], end_s, rings_out=True)


def _play(engine: Engine, score: Score) -> Iterator[np.ndarray]:
    if score.path:
        engine.sequencer.set_path(0, score.path)
    rate = engine.sample_rate
    end, done = round(score.seconds * rate), 0
    limit = end + round(MAX_RING_OUT_S * rate) * score.rings_out
    while engine.frame < max(end, 1) or (engine.frame < limit and not engine.silent):
        n_frames = min(CHUNK_FRAMES, end - engine.frame) if engine.frame < end else CHUNK_FRAMES // 4
        while (
            done < len(score.events)
            and (frame := round(score.events[done][0] * rate)) <= engine.frame + n_frames
        ):
            engine.schedule(frame, score.events[done][1])
            done += 1
        yield engine.render(n_frames)


def _take_notes(engine: Engine) -> list[tuple[float, bytes]]:
    return [(frame / engine.sample_rate, data) for frame, data in engine.notes_out.take(0)]


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UserError(f"{name} must be from {low:g} to {high:g}, not {value:g}")
