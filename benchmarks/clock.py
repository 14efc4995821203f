"""How closely sixteenths follow a MIDI clock that jitters by up to 1 ms either way."""

import numpy as np

from latentd.model.library import load_model
from tests.support.clocks import step_errors_ms, tick_times_s

CASES = {
    "120 for 10 minutes": (600, lambda _: 120),
    "60 for 10 minutes": (600, lambda _: 60),
    "174 for 10 minutes": (600, lambda _: 174),
    "from 100 to 140 in 60 s": (80, lambda s: np.interp(s, [10, 70], [100, 140])),
    "from 120 to 150 in 10 s": (30, lambda s: np.interp(s, [10, 20], [120, 150])),
    "from 140 to 70 in 5 s": (25, lambda s: np.interp(s, [10, 15], [140, 70])),
}


def main(_options):
    model = load_model("chords")
    for name, case in CASES.items():
        true_s = tick_times_s(*case)
        errors = np.array([step_errors_ms(model, true_s, 1, seed=seed) for seed in range(5)])
        tenth = errors.shape[1] // 10
        drift = errors[:, -tenth:].mean() - errors[:, :tenth].mean()
        print(
            f"{name}: RMS {np.sqrt(np.mean(errors**2)):.2f} ms, worst {np.abs(errors).max():.2f} ms, "
            f"{np.sum(np.abs(errors) > 1.011)} of {errors.size} over 1 ms, drift {drift:+.2f} ms"
        )
