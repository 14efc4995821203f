"""The sizes of the paper's networks. Needs no JAX, so the control process can check a file against them."""

N_SAMPLES = 64_000  # At features.RATE
N_FRAMES, N_MELS = 128, 1024
FULL_WIDTH = 32  # Channels of the outermost block. Every other block is a multiple of it.
MIN_WIDTH = 4  # LayerNorm leaves next to nothing of fewer channels.
BLOCK_FACTORS = (1, 2, 4, 8, 8, 8, 8)  # From the spectrogram inwards
SMALLEST = N_FRAMES >> len(BLOCK_FACTORS), N_MELS >> len(BLOCK_FACTORS)
WIDE_KERNEL, SQUARE_KERNEL = (2, 16), (3, 3)
MAX_STAND_INS = 96


def array_shapes(dims: int, width: int, n_regions: int) -> dict[str, tuple[int, ...]]:
    """Of all that a paper model's file holds but its pad."""
    n_stand_ins = min(n_regions, MAX_STAND_INS)
    return weight_shapes(dims, width) | {
        "stand_ins/latents": (n_stand_ins, dims),
        "stand_ins/sounds": (n_stand_ins, N_SAMPLES),
        "slot_hz": (0,),
    }


def weight_shapes(dims: int, width: int) -> dict[str, tuple[int, ...]]:
    widths = [width * factor for factor in BLOCK_FACTORS]
    n_innermost = SMALLEST[0] * SMALLEST[1] * widths[-1]
    kernels: dict[str, tuple[int, ...]] = {
        "encoder/inlet": (2, width),
        "encoder/posterior": (n_innermost, 2 * dims),
        "decoder/inlet": (dims, n_innermost),
        "decoder/outlet": (width, 2),
    }
    for network, channels, first in (
        ("encoder", widths, SQUARE_KERNEL),
        ("decoder", widths[::-1], WIDE_KERNEL),
    ):
        for block, own in enumerate(channels):
            kernels[f"{network}/first_{block}"] = (*first, channels[max(block - 1, 0)], own)
            kernels[f"{network}/second_{block}"] = (*SQUARE_KERNEL, own, own)
    shapes: dict[str, tuple[int, ...]] = {
        f"decoder/{layer}_norm_{block}/{part}": (own,)
        for block, own in enumerate(widths[::-1])
        for layer in ("first", "second")
        for part in ("scale", "bias")
    }
    for name, kernel in kernels.items():
        shapes |= {f"{name}/kernel": kernel, f"{name}/bias": kernel[-1:]}
    return shapes
