"""CPU devices of latentd's own, which leave the host program's JAX as it is."""

import os
from functools import cache
from typing import Any

import jax
from jaxlib import xla_client


@cache
def cpu_devices(count: int) -> tuple[jax.Device, ...]:
    """Each has one thread. On JAX's own pool, the step's many small kernels take over twice as long.

    A lone device works inside the call. Several work in the background, and so side by side.
    """
    before = os.environ.get("PJRT_NPROC")
    os.environ["PJRT_NPROC"] = "1"  # The only way to size a client's pool.
    try:
        clients: list[Any] = [xla_client.make_cpu_client(asynchronous=count > 1) for _ in range(count)]
        return tuple(client.devices()[0] for client in clients)
    finally:
        if before is None:
            del os.environ["PJRT_NPROC"]
        else:
            os.environ["PJRT_NPROC"] = before
