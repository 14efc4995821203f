"""Two ways to update the chosen rows of some arrays: the CPU's and the GPU's."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Arrays = TypeVar("Arrays")
# From a row's number to that row of each array. It sees the arrays only as they were before any
# update: a loop that reads what it writes makes XLA copy whole arrays on every turn.
RowUpdate = Callable[[jax.Array], Any]
ForRows = Callable[[jax.Array, RowUpdate, Any], Any]


def row_of(array: jax.Array, *index: jax.Array | int) -> jax.Array:
    """`array[index]` without the code for negative indices."""
    for each in index:
        array = jax.lax.dynamic_index_in_dim(array, each, keepdims=False, allow_negative_indices=False)
    return array


def one_by_one(chosen: jax.Array, update: RowUpdate, arrays: Arrays) -> Arrays:
    """Visits only the chosen rows, so that the cost follows the voices that sound."""
    n_rows = len(chosen)
    order = jnp.sort(jnp.where(chosen, np.arange(n_rows, dtype=np.int32), n_rows))

    def visit(count: jax.Array, arrays: Arrays) -> Arrays:
        row = row_of(order, count)
        return jax.tree.map(
            lambda array, new: jax.lax.dynamic_update_index_in_dim(
                array, new, row, 0, allow_negative_indices=False
            ),
            arrays,
            update(row),
        )

    return jax.lax.fori_loop(0, chosen.sum(dtype=jnp.int32), visit, arrays)


def all_at_once(chosen: jax.Array, update: RowUpdate, arrays: Arrays) -> Arrays:
    """Computes every row and keeps the chosen ones: a GPU has arithmetic to spare, and loops are dear."""
    new = jax.vmap(update)(jnp.arange(len(chosen)))
    return jax.tree.map(
        lambda array, new: jnp.where(chosen.reshape(-1, *[1] * (array.ndim - 1)), new, array), arrays, new
    )
