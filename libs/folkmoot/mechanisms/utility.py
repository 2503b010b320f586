"""DPOP's utility tables. A table has an axis for each variable, in the order of their names, and
infinity where values are forbidden. Only sums and minima of single cells are taken."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = NDArray[np.float64]

_LEAST = -1e18


def joined(parts: Iterable[tuple[Sequence[str], Table]], sizes: Mapping[str, int]) -> Table:
    """The sum of tables, each over some of the variables in `sizes`."""
    names = sorted(sizes)
    whole = np.zeros([sizes[name] for name in names])
    for scope, table in parts:
        in_order = table.transpose([scope.index(name) for name in sorted(scope)])
        whole += in_order.reshape([sizes[name] if name in scope else 1 for name in names])
    return whole


def without(table: Table, names: Iterable[str], variable: str) -> Table:
    """The least cost for each value of the other variables."""
    return np.asarray(table.min(axis=sorted(names).index(variable)))


def best(table: Table, names: Iterable[str], context: Mapping[str, int]) -> tuple[int, float]:
    """The first cheapest value of the one variable that `context` leaves open, and its cost."""
    costs = table[tuple(context.get(name, slice(None)) for name in sorted(names))]
    return int(costs.argmin()), float(costs.min())


def to_bytes(table: Table) -> bytes:
    return table.astype("<f8").tobytes()


def from_bytes(data: bytes, shape: Sequence[int]) -> Table:
    """Raises ValueError."""
    table = np.frombuffer(data, "<f8").reshape(shape)
    if not (table > _LEAST).all():
        raise ValueError("a cell holds no cost")
    return table
