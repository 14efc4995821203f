"""Tests the paper's findings on a modal model of its recordings, and draws each one.

Run `python -m benchmarks.findings DATA -o DIR`. Models that are in DIR already are not trained again.
"""

import argparse
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.signal
import scipy.stats
import sklearn.metrics
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from latentd import Instrument
from latentd.inputs.audio_file import read_recording
from latentd.model import features
from latentd.model.file import read_model, write_model
from latentd.model.pad_picture import region_colours
from latentd.paths.shapes import path_by_name
from latentd_train import corpus, objective
from latentd_train.plan import Plan
from latentd_train.training import train_model
from tests.support import ears

BETAS, SWEEP_STEPS = (0.01, 1, 10, 100, 1000), 1500
N_SHUFFLES = 2000
NAMES, DYNAMICS = list(ears.CHORDS), "pmf"
KEYS = np.array(list(ears.CHORDS.values()))
NOTE_NAMES = ("C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B")
_TIGHT_LEGEND = {"handletextpad": 0, "columnspacing": 0.2, "handlelength": 1.2, "markerscale": 2}


class Clips(NamedTuple):
    heard: np.ndarray  # The encoder's features
    chords: np.ndarray  # Into NAMES, which rise in pitch
    dynamics: np.ndarray  # Into DYNAMICS
    held_out: np.ndarray


class Map(NamedTuple):
    instrument: Instrument
    clips: Clips
    z: np.ndarray  # The encoder's mean for each clip

    @property
    def centres(self):
        return np.array([np.median(self.z[self.clips.chords == each], axis=0) for each in range(len(NAMES))])

    @property
    def colours(self):
        pad = self.instrument.model.pad
        return np.array(region_colours(pad))[[pad.region_numbers[name] for name in NAMES]]

    def draw(self, axes, title, names=True):
        axes.scatter(*self.z.T, 3 + 8 * self.clips.dynamics, self.colours[self.clips.chords], lw=0)
        for name, centre in zip(NAMES * names, self.centres, strict=False):
            axes.text(*centre, name, ha="center", size=8, bbox={"fc": "w", "alpha": 0.7, "lw": 0, "pad": 1})
        axes.set(title=title, aspect="equal", adjustable="datalim")


def read_clips(folder):
    paths = corpus.find_recordings(folder)
    held_out = corpus.hold_out(paths, Plan().held_out, Plan().seed)
    return Clips(
        np.stack([features.encoder_features(features.excerpt(*read_recording(path))) for path in paths]),
        np.array([NAMES.index(corpus.label_of(path)) for path in paths]),
        np.array([DYNAMICS.index(path.stem.split("_")[2]) for path in paths]),
        np.array([path in held_out for path in paths]),
    )


def trained(folder, clips, file, **plan):
    if not file.exists():
        write_model(train_model(folder, Plan(**plan), lambda _: None), file)
    model = read_model(file)
    z = np.asarray(objective.encode({"encoder": model.encoder}, 2, clips.heard)[0])
    return Map(Instrument(model), clips, z)


def against_chance(measure, values):
    """The measure, its mean when the values are shuffled, and how often a shuffle does as well."""
    random = np.random.default_rng(0)
    found, shuffled = (
        measure(values),
        np.array([measure(random.permutation(values)) for _ in range(N_SHUFFLES)]),
    )
    p = (1 + np.sum(shuffled >= found)) / (1 + N_SHUFFLES)
    return f"{found:.2f} (chance {shuffled.mean():.2f}, p {p:.2g})"


def nearest_is_right(found):
    chords, held_out = found.clips.chords, found.clips.held_out
    return chords[~held_out][cdist(found.z[held_out], found.z[~held_out]).argmin(axis=1)] == chords[held_out]


def clusters(found, axes):
    right, silhouette = nearest_is_right(found), sklearn.metrics.silhouette_score(found.z, found.clips.chords)
    print(f"clusters: {right.sum()} of {len(right)} held-out clips are nearest to their own chord")
    print(f"clusters: silhouette by chord {silhouette:.2f}")
    found.draw(axes, "Clusters; larger dots are louder")


def spiral(found, axes):
    """Over the mean of each chord at each dynamic, since takes are not independent."""
    sounds = found.clips.chords * len(DYNAMICS) + found.clips.dynamics
    points = np.array([found.z[sounds == each].mean(axis=0) for each in np.unique(sounds)]) @ [1, 1j]
    chords, dynamics = np.divmod(np.unique(sounds), len(DYNAMICS))
    radii, angles = np.abs(points - points.mean()), np.angle(points - points.mean())
    turns = np.linspace(-3, 3, 241)[:, None]

    def winding(radii):
        """1 if every point is on one Archimedean spiral of up to 3 turns."""
        return np.abs(np.exp(1j * (angles - 2 * np.pi * turns * radii / radii.max())).mean(axis=1)).max()

    print(f"spiral: fit {against_chance(winding, radii)}")
    for name, values in (("dynamic", dynamics), ("pitch", chords)):
        print(f"spiral: Spearman's rho of radius and {name} {scipy.stats.spearmanr(radii, values)[0]:+.2f}")
    axes.scatter(np.degrees(angles), radii, 8 + 22 * dynamics, found.colours[chords], lw=0)
    axes.set(title="A spiral would be a slanted line", xlabel="angle, degrees", ylabel="radius")


def explained(points, groups):
    """The share of the variance along each axis, and along the best direction, that lies between groups."""
    points = points - points.mean(axis=0)
    means = np.array([points[groups == each].mean(axis=0) for each in groups])
    between, total = means.T @ means, points.T @ points
    return *(np.diag(between) / np.diag(total)), np.linalg.eigvals(np.linalg.solve(total, between)).real.max()


def places(found, all_axes):
    chords, dynamics = found.clips.chords, found.clips.dynamics
    factors = {"chroma": KEYS[:, 0] % 12, "octave": KEYS[:, 0] // 12}
    for name, groups in factors.items():
        x, y, _ = explained(found.centres, groups)
        best = against_chance(lambda groups: explained(found.centres, groups)[2], groups)
        print(f"{name}: explains {x:.2f} of x, {y:.2f} of y, and of the best direction {best}")
    x, y, best = explained(found.z, dynamics)
    print(f"dynamic: explains {x:.2f} of x, {y:.2f} of y, and of the best direction {best:.2f}")
    within = [explained(found.z[chords == each], dynamics[chords == each])[2] for each in range(len(NAMES))]
    print(f"dynamic: within a chord, explains a median {np.median(within):.2f} of the best direction")
    shown = {
        "Root": np.array(NOTE_NAMES)[factors["chroma"][chords]],
        "Octave": factors["octave"][chords] - 2,
        "Dynamic": np.array(list(DYNAMICS))[dynamics],
    }
    for axes, (title, values) in zip(all_axes, shown.items(), strict=True):
        for value in np.unique(values):
            axes.scatter(*found.z[values == value].T, 9, lw=0, label=value)
        axes.set(title=title, aspect="equal", adjustable="datalim")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=7, frameon=False, **_TIGHT_LEGEND)


def nearest_chords(found):
    return (cdist(found.centres, found.centres) + np.diag([np.inf] * len(NAMES))).argmin(axis=1)


def neighbours(found, axes):
    nearest = nearest_chords(found)
    shared = np.array([[len(set(one) & set(other)) for other in KEYS] for one in KEYS])
    mean = against_chance(lambda order: shared[order, order[nearest]].mean(), np.arange(len(NAMES)))
    thirds = np.isin(np.abs(KEYS[nearest, 0] - KEYS[:, 0]), (3, 4))
    print(f"neighbours: keys shared with the nearest chord {mean}")
    print(f"neighbours: {thirds.sum()} of {len(NAMES)} nearest chords are a third away")
    for one, other in np.argwhere(np.triu(shared == 2)):
        axes.plot(*found.centres[[one, other]].T, "k", lw=0.8, zorder=0)
    found.draw(axes, "Lines join chords a third apart")


def sweep(maps, all_axes):
    for beta, found, axes in zip(BETAS, maps, all_axes, strict=True):
        facts, right = found.instrument.model.card.training, nearest_is_right(found)
        print(
            f"beta {beta:g}: held-out mel error {facts['held_out_mel_error_db']:.2f} dB, "
            f"KL {facts['kl_nats']:.1f} nats, {right.sum()} of {len(right)} nearest to their own chord"
        )
        found.draw(axes, f"β = {beta:g}", names=False)


def keys_of(audio):
    """Above the room's rumble, which the model learns too, and which `ears` would take for a fundamental."""
    high_pass = scipy.signal.butter(8, 100, "highpass", fs=ears.RATE, output="sos")
    return tuple(round(pitch) for pitch in ears.notes(scipy.signal.sosfilt(high_pass, ears.mono(audio))))


def new_chords(found, axes):
    """Halfway from each chord to its nearest neighbour, on the line between their closest clips."""

    def play(z):
        return ears.after_onset(found.instrument.render(z=z.tolist(), seconds=1))

    results = []
    for pair in sorted({tuple(sorted(each)) for each in enumerate(nearest_chords(found).tolist())}):
        ends = [found.z[found.clips.chords == each] for each in pair]
        closest = np.unravel_index(cdist(*ends).argmin(), tuple(map(len, ends)))
        audio = play((ends[0][closest[0]] + ends[1][closest[1]]) / 2)
        results.append((set(keys_of(audio)) == set(KEYS[list(pair)].flat), pair, audio))
        print(f"new chord: {NAMES[pair[0]]} and {NAMES[pair[1]]} give", *keys_of(audio))
    n_plain = sum(keys_of(play(z)) == tuple(keys) for z, keys in zip(found.centres, KEYS, strict=True))
    n_unions = sum(is_union for is_union, *_ in results)
    print(f"new chord: {n_unions} of {len(results)} hold the keys of both chords and no other")
    print(f"new chord: as a control, {n_plain} of {len(NAMES)} centres hold their own keys and no other")
    _, pair, audio = max(results, key=lambda each: each[0])
    sounds = {
        NAMES[pair[0]]: play(found.centres[pair[0]]),
        "halfway": audio,
        NAMES[pair[1]]: play(found.centres[pair[1]]),
    }
    for row, sound in enumerate(sounds.values()):
        pitches, db = np.array(ears.peaks(sound, range_db=30)).T
        axes.vlines(pitches, row, row + 0.9 * (1 + db / 30), f"C{row}")
    keys = np.unique(KEYS[list(pair)])
    axes.set_xticks(keys, [NOTE_NAMES[key % 12] for key in keys])
    axes.set_yticks(np.arange(3) + 0.45, list(sounds))
    axes.set(title="A new chord: peaks, over 30 dB", xlim=(keys[0] - 2, keys[0] + 26))


def trajectory(found, axes):
    """The sequencer goes once round the pad. Each stay in a region is heard by `ears`."""
    pad, seconds = found.instrument.model.pad, 24
    path = path_by_name("circle", pad)
    audio = ears.mono(found.instrument.render(path="circle", tempo=60 * path.beats / seconds))
    regions = np.array([pad.locate(place, snap=1)[1] for place in path.places])
    borders = np.r_[0, np.flatnonzero(np.diff(regions)) + 1, len(regions)]
    stays = [
        (pad.regions[regions[start]], start * seconds / len(regions), end * seconds / len(regions))
        for start, end in itertools.pairwise(borders)
    ]
    # The last chord's release is over by then.
    long = [
        (name, audio[round((start_s + 0.5) * ears.RATE) :][: ears.RATE // 2])
        for name, start_s, end_s in stays
        if end_s - start_s > 1
    ]
    n_right = sum(keys_of(sound) == ears.CHORDS[name] for name, sound in long)
    print("trajectory:", *(name for name, *_ in stays))
    print(f"trajectory: {n_right} of {len(long)} stays of over 1 s sound their chord and no other note")
    hz, times_s, power = scipy.signal.spectrogram(audio, ears.RATE, "hann", 8192, 6144)
    db = 10 * np.log10(power[hz < 1200] + 1e-20)
    extent = 0, times_s[-1], 0, 1200
    axes.imshow(db, "magma", origin="lower", aspect="auto", extent=extent, vmin=db.max() - 55)
    axes.set_xticks([start_s for _, start_s, _ in stays], [name for name, *_ in stays], size=7, rotation=90)
    axes.set(title=f"Round the pad in {seconds} s", ylabel="Hz")


def picture(n_panels, height):
    figure = Figure((10, height), layout="constrained")
    return figure, figure.subplots(1, n_panels)


def main(data, folder):
    clips = read_clips(data)
    found = trained(data, clips, folder / "default.safetensors")
    pictures = {
        "map": picture(3, 3.5),
        "places": picture(3, 3.5),
        "uses": picture(2, 2.8),
        "beta": picture(len(BETAS), 2.2),
    }
    for finding, axes in zip((clusters, spiral, neighbours), pictures["map"][1], strict=True):
        finding(found, axes)
    places(found, pictures["places"][1])
    new_chords(found, pictures["uses"][1][0])
    trajectory(found, pictures["uses"][1][1])
    files = {beta: folder / f"beta-{beta:g}.safetensors" for beta in BETAS}
    maps = [trained(data, clips, file, beta=beta, steps=SWEEP_STEPS) for beta, file in files.items()]
    sweep(maps, pictures["beta"][1])
    for name, (figure, _) in pictures.items():
        figure.savefig(folder / f"{name}.png", dpi=90)


def run_on_data(benchmark, about):
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="the paper's recordings, named like piano_Am2_f_0.flac")
    parser.add_argument("-o", "--output", type=Path, required=True, help="gets the models and the pictures")
    options = parser.parse_args()
    benchmark(options.data, options.output)


if __name__ == "__main__":
    run_on_data(main, __doc__)
