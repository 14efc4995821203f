"""Spreads training over every device of every host: each holds the weights, and a part of each batch."""

import ipaddress
import signal
import socket
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.extend.backend
import numpy as np
from jax.experimental import multihost_utils
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from latentd.errors import UserError

_AXIS = "devices"


def join(coordinator: str, n_hosts: int, index: int) -> None:
    """Waits for the other hosts at the first one's HOST:PORT. It must come before any other use of JAX."""
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise UserError(f"--coordinator must be HOST:PORT, as in 192.168.1.5:8900, not {coordinator}")
    local = _is_loopback(host)
    if index == 0:
        _check_free(host if local else "", int(port))
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's would not run until the wait is over.
    jax.distributed.initialize(
        coordinator,
        n_hosts,
        index,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if local else None,
    )
    signal.signal(signal.SIGINT, handler)
    if local:
        _keep_to_loopback(host)


def from_first(tree: Any) -> Any:
    """The first host's version, on every device. Other processors may round an analysis differently."""
    if jax.process_count() > 1:
        sizes = np.array([np.size(leaf) for leaf in jax.tree.leaves(tree)])
        if (multihost_utils.process_allgather(sizes) != sizes).any():
            raise UserError("the hosts have different sounds or options; give each the same")
        tree = multihost_utils.broadcast_one_to_all(tree)
    return jax.device_put(tree, NamedSharding(_mesh(), PartitionSpec()))


def jit_on_every_device(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each runs it on the same arguments. Inside, `own_part` divides work and `mean_of_all` joins it."""
    everywhere = PartitionSpec()
    return jax.jit(
        jax.shard_map(function, mesh=_mesh(), in_specs=everywhere, out_specs=everywhere, check_vma=False)
    )


def divisible(count: int) -> int:
    """Rounded up, so that every device gets as many."""
    return count + -count % jax.device_count()


def own_part(batch: Any) -> Any:
    """Of the first axis. The whole is drawn on every device, so that their number does not change it."""
    index, count = jax.lax.axis_index(_AXIS), jax.device_count()
    return jax.tree.map(lambda each: each.reshape(count, len(each) // count, *each.shape[1:])[index], batch)


def mean_of_all(tree: Any) -> Any:
    if jax.device_count() == 1:
        return tree
    flat, unflatten = ravel_pytree(tree)  # One exchange a step, and not one for each array
    return unflatten(jax.lax.pmean(flat, _AXIS))


@cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), (_AXIS,))


def _check_free(host: str, port: int) -> None:
    """JAX crashes if it cannot listen."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), port), family=family).close()
    except OSError as error:
        raise UserError(f"--coordinator: port {port} is in use or not allowed; choose another") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _keep_to_loopback(host: str) -> None:
    """JAX's CPU collectives would listen on the machine's own address. No public setting moves them."""
    from jax._src import distributed, xla_bridge
    from jaxlib import _jax

    def make_client() -> Any:
        client: Any = distributed.global_state.client
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(client, hostname=host.strip("[]")))

    jax.extend.backend.register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)
