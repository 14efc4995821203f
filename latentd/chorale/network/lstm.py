"""An LSTM's step in NumPy."""

import numpy as np


def lstm_step(driven: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The output and the cell. `driven`, the sum of the products and the bias, is overwritten."""
    driven = driven.reshape(len(cell), 4, -1)
    driven[:, 1] += 1
    gates = 0.5 + 0.5 * np.tanh(0.5 * driven[:, :3])
    cell = gates[:, 1] * cell + gates[:, 0] * np.tanh(driven[:, 3])
    return gates[:, 2] * np.tanh(cell), cell
