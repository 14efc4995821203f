"""The map between the unit square that is played and the latent space that is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentd.errors import UserError, suggest
from latentd.model.chord_names import MIDDLE_OCTAVE, Chord, readings_of
from latentd.parameters import MIDDLE_C

CENTRE = 0.5
HYSTERESIS = 0.015  # A finger resting on a border trembles by about this much.
_LATENT_MARGIN = 0.5
_OFF_PLANE = 0.02  # The further axes lead away from a sound, but hardly out of its region.
_BLEND_RADIUS = 0.045  # At snap 0, blends reach about this far to each side of a border.
_NARROWING = 0.4  # The default snap then halves a blend's width, which leaves the middle of a region pure.


@dataclass(frozen=True, eq=False)
class Pad:
    """Known sounds, spread evenly over the square. Axes after the second lead away from them."""

    points: np.ndarray  # [sound, 2] where each lies on the pad
    latents: np.ndarray  # [sound, dims] and in the latent space
    labels: np.ndarray  # [sound] its region
    levels_db: np.ndarray  # [sound] how loud it was played
    axis_spans: np.ndarray  # [dims] the change in z over the whole travel of each axis after the second
    regions: tuple[str, ...]
    octaves: tuple[int, ...] = ()  # At even steps along the third axis, if that is the register
    axis_names: tuple[str, ...] = ()  # From the third on

    @property
    def dims(self) -> int:
        return self.latents.shape[1]

    def locate(
        self, position: Sequence[float], snap: float, stay_in: int = -1, smoothly: bool = False
    ) -> tuple[np.ndarray, int]:
        """The z and the region at a position. The region `stay_in` holds on a little past its border.

        Snap makes z jump at a border, as a chord should. `smoothly`, it only narrows the blend there.
        """
        x, y = position[0], position[1]
        closeness = self._closeness_terms.dot((x, y, 1.0, x * x + y * y))
        nearest = closeness.argmax()
        if stay_in >= 0 and self.labels[nearest] != stay_in:
            own = np.where(self.labels == stay_in, closeness, -np.inf).argmax()
            near, far = np.sqrt(np.abs(closeness[[nearest, own]]) * 2) * self._blend_radius
            # Each step past a border adds to one distance and takes from the other.
            if far < near + 2 * HYSTERESIS:
                nearest = own
        pull = snap
        if smoothly and snap < 1:
            closeness, pull = (closeness - closeness.max()) / (1 - snap) ** _NARROWING, 0
        weights = np.exp(closeness)
        weights *= (1 - pull) / weights.sum()
        weights[nearest] += pull
        z = weights.dot(self._wide_latents)
        if self.dims > 2:
            z[2:] += (np.asarray(position[2:]) - CENTRE) * self.axis_spans[2:]
        if self.octaves:  # Between two octaves both sound, and only one is a known sound.
            z[2] += snap * (self._register(self.octave_at(position)) - position[2]) * self.axis_spans[2]
        return z, int(self.labels[nearest])

    def place(self, z: np.ndarray) -> tuple[np.ndarray, int]:
        """The position and the region of a z: the inverse of `locate`, exact at the known sounds."""
        squares = np.square(self.latents - z) @ np.where(np.arange(self.dims) < 2, 1, _OFF_PLANE) + 1e-12
        region = self.labels[squares.argmin()]
        weights = np.where(self.labels == region, (squares.min() / squares) ** 2, 0)
        weights /= weights.sum()
        others = CENTRE + (z - weights @ self.latents)[2:] / self.axis_spans[2:]
        return np.concatenate([weights @ self.points, others]).clip(0, 1), int(region)

    def find_region(self, name: str) -> int:
        """Any spelling of a chord will do. Letter case counts only where it tells two regions apart."""
        if name in self.region_numbers:
            return self.region_numbers[name]
        alike = self._by_folded_name.get(name.strip().casefold(), [])
        if len(alike) == 1:
            return alike[0]
        for wanted in readings_of(name):
            octaves = self._by_chord.get((wanted.root, wanted.intervals), {})
            if wanted.octave is None and octaves:
                return octaves[min(octaves, key=lambda octave: (abs(octave - MIDDLE_OCTAVE), octave))]
            if octaves and self.octaves:
                if wanted.octave in self.octaves:
                    return next(iter(octaves.values()))
                known = ", ".join(f"@{each}" for each in self.octaves)
                raise UserError(f"this model has no chord {name[:40]!r}; its octaves are {known}")
            if wanted.octave in octaves:
                return octaves[wanted.octave]
        raise UserError(f"this model has no region {name[:40]!r}; {suggest(name, self.regions)}")

    def position_of(self, name: str) -> tuple[float, ...]:
        """The middle of a region, and the register too if the model has that axis and the name an octave."""
        return *self.centre_of(self.find_region(name)), *self.register_of(name)

    def register_of(self, name: str) -> tuple[float, ...]:
        """The place on the third axis that a chord's name asks for, if any."""
        octave = next((each.octave for each in readings_of(name) if self.octaves), None)
        return (self._register(octave),) if octave is not None and octave in self.octaves else ()

    def keys_at(self, region: int, position: Sequence[float]) -> tuple[int, ...]:
        """The region's MIDI notes, in the octave that sounds at a position."""
        if not self.octaves:
            return self.region_keys[region]
        return tuple(
            key + 12 * (self.octave_at(position) - MIDDLE_OCTAVE) for key in self.region_keys[region]
        )

    def centre_of(self, region: int) -> tuple[float, float]:
        """The known sound nearest to the middle of a region."""
        own = self._complex_points[self.labels == region]
        middle = own[np.abs(own - own.mean()).argmin()]
        return float(middle.real), float(middle.imag)

    @cached_property
    def region_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.regions)}

    @cached_property
    def region_keys(self) -> list[tuple[int, ...]]:
        """The MIDI notes that each region's name spells. One that is not a chord's has only middle C."""
        return [chord.keys if chord else (MIDDLE_C,) for chord in self._chords]

    def share_of(self, region: int) -> float:
        return float(np.mean(self.labels == region))

    @cached_property
    def latent_bounds(self) -> np.ndarray:
        """[low and high, dims]. Beyond them the decoder has learnt nothing, and may ring or roar."""
        margin = _LATENT_MARGIN + np.where(np.arange(self.dims) < 2, 0, self.axis_spans / 2)
        return np.stack([self.latents.min(axis=0) - margin, self.latents.max(axis=0) + margin])

    def octave_at(self, position: Sequence[float]) -> int:
        return self.octaves[round(position[2] * (len(self.octaves) - 1))]

    def _register(self, octave: int) -> float:
        return self.octaves.index(octave) / (len(self.octaves) - 1)

    @cached_property
    def _blend_radius(self) -> float:
        """Few sounds lie far apart, and blend all the way from one to the next."""
        return max(_BLEND_RADIUS, 0.4 / len(self.points) ** 0.5)

    @cached_property
    def _chords(self) -> list[Chord | None]:
        return [next(iter(readings_of(name)), None) for name in self.regions]

    @cached_property
    def _by_chord(self) -> dict[tuple[int, tuple[int, ...]], dict[int, int]]:
        """Root and intervals, to octave, to region."""
        found: dict[tuple[int, tuple[int, ...]], dict[int, int]] = {}
        for region, chord in enumerate(self._chords):
            if chord:
                octave = MIDDLE_OCTAVE if chord.octave is None else chord.octave
                found.setdefault((chord.root, chord.intervals), {}).setdefault(octave, region)
        return found

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for region, name in enumerate(self.regions):
            found.setdefault(name.casefold(), []).append(region)
        return found

    @cached_property
    def _closeness_terms(self) -> np.ndarray:
        """Against (x, y, 1, x² + y²), they give the log of a Gaussian around each point."""
        points = self.points.astype(np.float64)
        terms = np.c_[-2 * points, np.square(points).sum(axis=1), np.ones(len(points))]
        return np.asfortranarray(terms / (-2 * self._blend_radius**2))

    @cached_property
    def _wide_latents(self) -> np.ndarray:
        return np.asfortranarray(self.latents, np.float64)

    @cached_property
    def _complex_points(self) -> np.ndarray:
        return self.points.astype(np.float64) @ np.array([1, 1j])
