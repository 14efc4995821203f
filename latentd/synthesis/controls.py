"""The records that the host hands to the jitted step, in one array of 32-bit words."""

import numpy as np

from latentd.parameters import MAX_AXES

# A voice is rendered in segments counted from its own strike, which is why the sound does not depend
# on the block size. A span is a stretch of output of at most one segment's length.
SEGMENT_FRAMES = 128
CUT_S = 0.004  # Fade of a stolen or silenced voice: short enough for a panic, long enough not to click.
_MORPH_S = 0.021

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
        ("entry", np.int32),  # Of the palette: the sound that it plays.
        ("gain", np.float32),
        ("pitch_ratio", np.float32),
    ]
)
# An entry of the palette. It is decoded in the span in which its revision changes.
SOUND = np.dtype([("revision", np.uint32), ("z", np.float32, (MAX_AXES,))])


def n_sounds_for(n_rows: int) -> int:
    """Each row may be between two sounds, two cursors stay without a row, and one entry is being filled."""
    return 2 * n_rows + 3


def span_dtype(n_rows: int, n_sounds: int) -> np.dtype:
    header = [("start", np.uint32), ("n_frames", np.uint32)]
    return np.dtype([*header, ("voices", VOICE, (n_rows,)), ("sounds", SOUND, (n_sounds,))])


def morph_segments(sample_rate: int) -> int:
    """The length of a crossfade, and so the least time between two changes of one voice's sound."""
    return round(_MORPH_S * sample_rate / SEGMENT_FRAMES)
