"""Figures for a set of chorales: their part-writing, and how much of them is found in another set."""

from collections.abc import Sequence

import numpy as np

from latentd.chorale import VOICES
from latentd.chorale.choir.rules import find_parallels
from latentd.chorale.music.frames import BASS, QUARTER, RANGES, Chorale
from latentd.chorale.music.keys import Key

COPIED_CHORDS = 8  # About a bar and a half


def part_writing(chorales: list[Chorale], voices: Sequence[int] = range(len(VOICES))) -> dict[str, float]:
    """Ranges and notes are counted in `voices` alone. A bar is 16 frames."""
    chosen, n_bars = list(voices), sum(map(len, chorales)) / (4 * QUARTER)
    pitches = np.concatenate([each.pitches for each in chorales])[:, chosen]
    struck = np.concatenate([each.struck for each in chorales])[:, chosen]
    outside = (pitches < RANGES[chosen, 0]) | (pitches > RANGES[chosen, 1])
    cadences = [final_cadence(each) for each in chorales]
    return {
        "parallels_a_bar": sum(len(find_parallels(each.pitches)) for each in chorales) / n_bars,
        "notes_out_of_range": int((outside & struck).sum()),
        "notes_a_bar_a_voice": float(struck.sum() / n_bars / len(chosen)),
        **{
            f"{kind}_cadences": cadences.count(kind) / len(chorales)
            for kind in ("authentic", "plagal", "half")
        },
    }


def final_cadence(chorale: Chorale) -> str | None:
    """By the last chord, a triad in root position, and the chord before its bass arrived."""
    sung = chorale.pitches[(chorale.pitches >= 0).all(axis=1)]
    degrees = (sung - (chorale.key or Key()).tonic) % 12
    earlier = degrees[degrees[:, BASS] != degrees[-1, BASS]] if len(sung) else degrees
    if not len(earlier):
        return None
    last, before = set(degrees[-1].tolist()), set(earlier[-1].tolist())
    if degrees[-1, BASS] == 7 and last - {2} == {7, 11}:
        return "half"
    if degrees[-1, BASS] != 0 or last - {7} not in ({0, 3}, {0, 4}):
        return None
    if earlier[-1, BASS] == 7 and 11 in before:
        return "authentic"
    return "plagal" if earlier[-1, BASS] == 5 and before - {0} in ({5, 8}, {5, 9}) else None


class Passages:
    """Every run of chords in a set of pieces, whatever its key and its rhythm."""

    def __init__(self, chorales: list[Chorale]) -> None:
        self._text = "\0".join(map(_letters, chorales))

    def copying(self, chorales: list[Chorale]) -> dict[str, float]:
        longest, n_copied, n_chords = [], 0, 0
        for letters in map(_letters, chorales):
            copied, lengths, end = np.zeros((len(letters) + 1) // 2, bool), [], 1
            for start in range(0, len(letters), 2):
                end = max(end, start + 1)
                while end <= len(letters) and letters[start:end] in self._text:
                    end += 2
                lengths.append((end - 1 - start) // 2)
                copied[start // 2 : (end - 1) // 2] |= lengths[-1] >= COPIED_CHORDS
            longest.append(max(lengths))
            n_copied, n_chords = n_copied + int(copied.sum()), n_chords + len(copied)
        return {
            "share_copied": n_copied / n_chords,
            "median_longest_copy": float(np.median(longest)),
            "longest_copy": max(longest),
        }


def _letters(chorale: Chorale) -> str:
    """A text to search in: a letter for each chord's shape, and between them one for the bass's step."""
    chords = chorale.pitches[(np.diff(chorale.pitches, axis=0, prepend=-1) != 0).any(axis=1)]
    shapes = 0x10000 + ((chords[:, :BASS] - chords[:, BASS:]) % 100) @ (1, 100, 10_000)
    steps = 0x200 + np.diff(chords[:, BASS], append=0)
    return "".join(map(chr, np.column_stack([shapes, steps]).ravel()[:-1]))
