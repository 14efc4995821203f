"""Keys: their signatures, and how their notes are spelt."""

from typing import NamedTuple, SupportsInt

from latentd.key_names import LETTERS_BY_FIFTHS, read_key


class Key(NamedTuple):
    sharps: int = 0  # In its signature; flats count below zero.
    minor: bool = False

    @classmethod
    def of(cls, tonic: int, minor: bool) -> "Key":
        """From a pitch class (C is 0), with the fewest accidentals."""
        return cls((7 * tonic - 3 * minor + 6) % 12 - 6, minor)

    @classmethod
    def at(cls, number: SupportsInt) -> "Key":
        return cls.of(int(number) % 12, int(number) >= 12)

    @classmethod
    def parse(cls, text: str) -> "Key":
        fifths, minor = read_key(text)
        return cls(fifths - 3 * minor, minor).writable()

    @property
    def tonic(self) -> int:
        return 7 * (self.sharps + 3 * self.minor) % 12

    @property
    def number(self) -> int:
        """From 0 to 23: the major keys by their tonics, and then the minor."""
        return self.tonic + 12 * self.minor

    @property
    def to_natural(self) -> int:
        """Semitones to C major or A minor, by the shortest way."""
        return (5 - 7 * self.sharps) % 12 - 5

    def writable(self) -> "Key":
        """G sharp major has no signature, and becomes A flat major."""
        return self if abs(self.sharps) <= 7 else Key.of(self.tonic, self.minor)

    def moved(self, semitones: int) -> "Key":
        return Key.of(self.tonic + semitones, self.minor) if semitones % 12 else self

    def parallel(self, minor: bool) -> "Key":
        return Key(self.sharps + 3 * (self.minor - minor), minor)

    def spell(self, pitch: int, letter: str = "") -> tuple[str, int, int]:
        """A MIDI note's letter, unless that is given, its semitones of accidental, and its octave."""
        flattest = self.sharps - (2 if self.minor else 3)
        letter = letter or _name(flattest + (7 * pitch - flattest) % 12)[0]
        alter = (pitch - 7 * (LETTERS_BY_FIFTHS.index(letter) - 1) + 6) % 12 - 6
        return letter, alter, (pitch - alter) // 12 - 1

    def __str__(self) -> str:
        letter, alter = _name(self.sharps + 3 * self.minor)
        return f"{letter}{'#' * alter}{'b' * -alter} {'minor' if self.minor else 'major'}"


def _name(fifths_above_c: int) -> tuple[str, int]:
    alter, letter = divmod(fifths_above_c + 1, 7)
    return LETTERS_BY_FIFTHS[letter], alter
