"""Spreads training over every device of every host: each holds the weights, and a part of each batch."""

import ipaddress
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from latentd.errors import UserError


def join(coordinator: str, n_hosts: int, index: int) -> None:
    """Waits for the other hosts at the first one's HOST:PORT. It must come before any other use of JAX."""
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise UserError(f"--coordinator must be HOST:PORT, as in 192.168.1.5:8900, not {coordinator}")
    local = _is_loopback(host)
    jax.distributed.initialize(
        coordinator,
        n_hosts,
        index,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if local else None,
    )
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


def shared_out(batch: Any) -> Any:
    """Inside a jitted function, gives each device a part of the first axis. XLA sums the gradients."""
    return jax.lax.with_sharding_constraint(batch, NamedSharding(_mesh(), PartitionSpec("clips")))


def on_every_device(tree: Any) -> Any:
    return jax.lax.with_sharding_constraint(tree, NamedSharding(_mesh(), PartitionSpec()))


@cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("clips",))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _keep_to_loopback(host: str) -> None:
    """JAX has no setting for this: its CPU collectives would listen on the machine's public address."""
    from jax._src import distributed, xla_bridge
    from jaxlib import _jax

    def make_client() -> Any:
        client: Any = distributed.global_state.client
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(client, hostname=host.strip("[]")))

    xla_bridge.register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)
