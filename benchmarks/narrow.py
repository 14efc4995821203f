"""Trains a narrow paper model on the paper's recordings, and draws how it learns.

Run `python -m benchmarks.narrow DATA -o DIR`.
"""

import re

import jax
import numpy as np
from matplotlib.figure import Figure

from benchmarks.findings import keys_of, run_on_data
from latentd import Instrument
from latentd.model.file import write_model
from latentd.model.paper import codec
from latentd.model.paper.spectrogram import to_sound, to_spectrogram
from latentd_train import corpus
from latentd_train.metrics import compare
from latentd_train.paper.sounds import read_sounds
from latentd_train.paper.training import train_paper_model
from latentd_train.plan import Plan
from tests.support import ears

PLAN = Plan(arch="paper", width=8, steps=2520)
to_spectrogram, to_sound = jax.jit(to_spectrogram), jax.jit(to_sound)


def main(data, folder):
    lines = []
    model = train_paper_model(data, PLAN, lines.append)
    write_model(model, folder / "narrow.safetensors")
    print(*lines, model.card.training, sep="\n")

    paths = corpus.find_recordings(data)
    held_out = corpus.hold_out(paths, PLAN.held_out, PLAN.seed)
    learnt, spare = (
        read_sounds(sorted(each), PLAN.cutting, print) for each in (set(paths) - held_out, held_out)
    )
    mean = sum(to_spectrogram(each.samples) for each in learnt) / len(learnt)
    blind = np.mean([np.square(to_spectrogram(each.samples) - mean).sum() / 2 for each in spare])
    print(f"held out, the mean training spectrogram: reconstruction {blind:.0f}")
    for name, redraw in (("the mean spectrogram", lambda _: mean), ("the features alone", to_spectrogram)):
        errors = [
            compare(each.samples, 16_000, np.array(to_sound(redraw(each.samples))), 16_000) for each in spare
        ]
        print(f"held out, {name}: mel error {np.mean([each.mel_db for each in errors]):.2f} dB")
    instrument = Instrument(model)
    heard = {
        name: keys_of(ears.after_onset(instrument.render(chord=name, seconds=1))) for name in ears.CHORDS
    }
    print(f"{sum(heard[name] == keys for name, keys in ears.CHORDS.items())} of 15 regions sound their chord")

    figure = Figure((10, 2.8), layout="constrained")
    curve, *panels = figure.subplots(1, 3)
    errors = [int(error) for error in re.findall(r"reconstruction (\d+)", "\n".join(lines))]
    curve.plot(range(1, len(errors) + 1), errors, "o-", label="training")
    curve.plot(len(errors), model.card.training["held_out_reconstruction_nats"], "s", label="held out")
    curve.axhline(blind, ls="--", c="grey", label="the mean spectrogram")
    curve.set(title="Half the squared error", xlabel="epoch")
    curve.legend(frameon=False)
    shown = next(each for each in spare if "_C2_f_" in each.path.name).samples
    decoded = codec.decode(model.decoder, codec.encode(model.encoder, shown))
    for axes, sound, title in zip(panels, (shown, decoded), ("A held-out C2", "The model's"), strict=True):
        picture = to_spectrogram(sound)[..., 0].T
        axes.imshow(picture, "magma", origin="lower", aspect="auto", vmin=-1, vmax=0.6)
        axes.set(title=title, xlabel="frame", ylabel="mel band")
    figure.savefig(folder / "narrow.png", dpi=90)


if __name__ == "__main__":
    run_on_data(main, __doc__)
