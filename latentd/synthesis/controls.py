"""The records that the host hands to the jitted step, in one array of 32-bit words."""

import numpy as np

from latentd.parameters import MAX_AXES

# A voice is rendered in segments counted from its own strike, which is why the sound does not depend
# on the block size. A span is a stretch of output of at most one segment's length.
SEGMENT_FRAMES = 128
CUT_S = 0.004  # Fade of a stolen or silenced voice: short enough for a panic, long enough not to click.

# Frames are the low 32 bits of the host's clock. Only their differences are used, so they may wrap.
VOICE = np.dtype(
    [
        ("serial", np.uint32),  # Counts strikes from 1, and seeds phases and noise. 0 is an empty row.
        ("struck_at", np.uint32),
        ("released", np.uint32),
        ("released_at", np.uint32),
        ("cut", np.uint32),
        ("cut_at", np.uint32),
        ("drone", np.uint32),
        ("edition", np.uint32),  # Of the model that z belongs to.
        ("gain", np.float32),
        ("pitch_ratio", np.float32),
        ("glide_s", np.float32),
        ("z", np.float32, (MAX_AXES,)),
    ]
)


def span_dtype(n_rows: int) -> np.dtype:
    header = [("start", np.uint32), ("n_frames", np.uint32), ("model_edition", np.uint32)]
    return np.dtype([*header, ("voices", VOICE, (n_rows,))])
