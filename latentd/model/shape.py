"""The shape that every modal model shares, so that one compiled step plays them all.

A decoded sound is a table with a column for each partial and noise band. Its rows give that
column's level over time, its release, and its exact frequency.
"""

import numpy as np

N_SLOTS = 1024  # Frequencies at which a model can put a partial.
N_PARTIALS = 128  # Slots that sound in one voice at a time.
N_BANDS = 32  # Noise bands.
FLOOR_DB = -78.0  # Under a sound's own level. A slot this quiet holds no partial.

ENCODER_WIDTH = 128
N_FOURIER = 48
TRUNK_WIDTHS = (192, 128)
N_CURVES = 64  # Every envelope is a sum of these learnt curves.
N_VARIANTS = 4  # Each slot has this many sets of weights for them, which z mixes.
ENVELOPE_RANK = N_VARIANTS * N_CURVES

# Knots lie at squares of their number, so that they crowd where the attack is.
N_KNOTS = 56
KNOT_SPAN_S = 4.0
KNOT_TIMES_S = KNOT_SPAN_S * np.linspace(0, 1, N_KNOTS) ** 2
N_RELEASE_KNOTS = 6
RELEASE_SPAN_S = 0.6
RELEASE_TIMES_S = RELEASE_SPAN_S * (np.arange(1, N_RELEASE_KNOTS + 1) / N_RELEASE_KNOTS) ** 2

HELD_ROWS = slice(0, N_KNOTS)  # dB at each knot, with the key down
RELEASE_ROWS = slice(N_KNOTS, N_KNOTS + N_RELEASE_KNOTS)  # dB added at each knot after the key comes up
TAIL_ROW = RELEASE_ROWS.stop  # dB a second after the last knot
CENTS_ROW = TAIL_ROW + 1  # Distance from the slot's own frequency
N_ROWS = CENTS_ROW + 1

# Bands are even on the ear's ERB scale, which is log(f + 229 Hz).
BAND_CORNER_HZ = 229.0
BAND_CENTRES_HZ = np.geomspace(30 + BAND_CORNER_HZ, 18_000 + BAND_CORNER_HZ, N_BANDS) - BAND_CORNER_HZ
LOWEST_HZ = 18.0


def band_spectra(hz: np.ndarray) -> np.ndarray:
    """[band, frequency] power responses: triangles that add up to 1."""
    corners = np.r_[LOWEST_HZ, BAND_CENTRES_HZ, 20_000.0]
    return np.stack([np.interp(hz, corners[b : b + 3], [0, 1, 0]) for b in range(N_BANDS)])
