"""Chorales to learn from, split by piece."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from scipy.sparse.csgraph import connected_components

from latentd.chorale import VOICES
from latentd.chorale.music.frames import QUARTER, REST, SOPRANO, Chorale
from latentd.chorale.music.piece import Piece, quantise
from latentd.chorale.network import features
from latentd.chorale.notation import suffixes, tokens
from latentd.chorale.notation.reading import read_piece
from latentd.errors import UserError
from latentd.files import read_text, write_text
from latentd.progress import busy, say, track

BACH = "music21's Bach chorales"
_BACH_CREDIT = (
    "Trained on J. S. Bach's chorales, which are in the public domain, in Margaret Greentree's edition, "
    "which music21 distributes with her permission. The weights are under the MIT licence."
)
_CACHE_VERSION = 1
_MAX_JSON_BYTES = 32 << 20
SPLITS = ("train", "valid", "test")
_HELD_OUT = 0.1  # For each of the last two
_TUNE_STEPS = 6  # Two melodies are compared by their runs of this many intervals,
_SAME_TUNE = 0.3  # and are one tune if this share of either's runs is in the other.


class Corpus(NamedTuple):
    name: str
    splits: dict[str, list[Chorale]]
    credit: str = ""


def load_corpus(data: Path | None) -> Corpus:
    """music21's chorales, a folder of four-part pieces, or a JSON file in the form of the JSB data set."""
    if data is None:
        chorales = _bach()
        return Corpus(BACH, split_by_tune(chorales, _hymn_titles()), _BACH_CREDIT)
    if data.is_dir():
        paths = sorted(path for path in data.rglob("[!.]*") if path.suffix.lower() in suffixes.ALL)
        chorales = {str(path.relative_to(data)): each for path, each in _quantised(paths).items()}
        if n_left_out := len(paths) - len(chorales):
            say(f"Left out {n_left_out} of {len(paths)} files, which are not in four whole parts")
        return Corpus(data.resolve().name, split_by_tune(chorales, {}))
    return Corpus(data.name, _read_json(data))


def bach_paths() -> list[Path]:
    """Margaret Greentree's edition. The corpus's three Humdrum chorales are under other terms."""
    from music21 import corpus

    return sorted(path for path in corpus.getComposer("bach") if path.suffix in (".mxl", ".xml"))


def read_pieces(paths: list[Path]) -> dict[Path, Piece]:
    """Passes over those that are not in four whole parts."""
    pieces = {path: read_piece(path) for path in track(paths, len(paths), "Reading chorales")}
    return {path: piece for path, piece in pieces.items() if piece}


def split_by_tune(chorales: dict[str, Chorale], titles: dict[str, str]) -> dict[str, list[Chorale]]:
    """Bach set many tunes more than once. All settings of a tune, or of a title, stay on one side."""
    names = sorted(chorales)
    runs, hymns = [_runs(chorales[name]) for name in names], np.array([titles.get(n, n) for n in names])
    alike = [[len(a & b) >= _SAME_TUNE * max(min(len(a), len(b)), 1) for b in runs] for a in runs]
    n_tunes, tunes = connected_components(np.array(alike) | (hymns[:, None] == hymns)) if names else (0, ())
    if n_tunes < len(SPLITS):
        raise UserError(f"training needs four-part pieces on at least 3 different tunes, and found {n_tunes}")
    groups = [
        [name for name, its in zip(names, tunes, strict=True) if its == tune] for tune in range(n_tunes)
    ]
    groups.sort(key=lambda group: (len(group) > len(names) / 2, zlib.crc32(group[0].encode())), reverse=True)
    splits: dict[str, list[Chorale]] = {split: [] for split in SPLITS}
    for split, spared in (("test", 2), ("valid", 1)):
        while len(splits[split]) < _HELD_OUT * len(names) and len(groups) > spared:
            splits[split] += [chorales[name] for name in groups.pop()]
    splits["train"] = [chorales[name] for group in groups for name in group]
    return splits


def _runs(chorale: Chorale) -> set[tuple[int, ...]]:
    """Of the melody on the beats, so that ornaments, repeated notes and the key make no difference."""
    melody = chorale.pitches[chorale.bar_grid()[0] % QUARTER == 0, SOPRANO]
    steps = [step for step in np.diff(melody[melody >= 0]).tolist() if step]
    return {tuple(steps[at : at + _TUNE_STEPS]) for at in range(max(len(steps) - _TUNE_STEPS, 0) + 1)}


def _hymn_titles() -> dict[str, str]:
    from music21.corpus import chorales

    return {f"bwv{number}": entry["title"] for number, entry in chorales.ChoraleListRKBWV().byBWV.items()}


def _bach() -> dict[str, Chorale]:
    """Kept as token text, since parsing the scores takes half a minute."""
    import music21

    folder = platformdirs.user_cache_path("latentd") / f"chorales-{_CACHE_VERSION}-{music21.VERSION_STR}"
    if not (folder / "complete").exists():
        for path, chorale in _quantised(bach_paths()).items():
            write_text(folder / f"{path.stem}.txt", tokens.format_text(tokens.Text(chorale)))
        write_text(folder / "complete", "")
    with busy("Reading chorales"):
        return {path.stem: tokens.read_tokens(path).chorale for path in folder.glob("[!.]*.txt")}


def _quantised(paths: list[Path]) -> dict[Path, Chorale]:
    return {path: _checked(quantise(piece), path) for path, piece in read_pieces(paths).items()}


def _read_json(path: Path) -> dict[str, list[Chorale]]:
    splits: dict[str, list[Chorale]] = {split: [] for split in SPLITS}
    try:
        listed = json.loads(read_text(path, _MAX_JSON_BYTES))
        for split, chorales in splits.items():
            for frames in listed[split]:
                pitches = np.maximum(np.array(frames, int).reshape(len(frames), len(VOICES)), REST)
                struck = (np.diff(pitches, axis=0, prepend=REST) != 0) & (pitches >= 0)
                chorales.append(_checked(Chorale(pitches, struck, np.zeros(len(pitches), bool)), path))
        if not all(splits.values()):
            raise ValueError
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise UserError(
            f"{path} is not JSON with train, valid and test, each a list of pieces of [S, A, T, B] frames"
        ) from error
    return splits


def _checked(chorale: Chorale, path: Path) -> Chorale:
    notes = chorale.pitches[chorale.pitches >= 0]
    if not len(notes) or notes.min() < features.LOWEST or notes.max() > features.HIGHEST:
        raise UserError(f"{path} must keep to the MIDI notes {features.LOWEST} to {features.HIGHEST}")
    return chorale
