"""DPOP's pseudo-tree: the variables of each constraint lie on one path to a root.

It is made by taking away the variable with the smallest table, again and again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod


@dataclass(frozen=True, slots=True)
class Node:
    variable: str
    context: tuple[str, ...]
    """The variables above it that its best value depends on, in the order of their names."""
    parent: str | None
    cells: int
    """Of its table: one for each value of the variable and of its context."""


def pseudotree(
    sizes: Mapping[str, int], scopes: Iterable[Sequence[str]], most_cells: int
) -> dict[str, Node]:
    """Children come before their parents. `sizes` counts each variable's values.

    It stops at the first table with more than `most_cells`, and gives that node alone.
    """
    near = {variable: {variable} for variable in sorted(sizes)}
    for scope in scopes:
        for variable in scope:
            near[variable].update(scope)
    cells = {variable: prod(sizes[each] for each in near[variable]) for variable in near}
    contexts: dict[str, set[str]] = {}
    while near:
        variable = min(near, key=cells.__getitem__)
        if cells[variable] > most_cells:
            return {variable: Node(variable, (), None, cells[variable])}
        context = contexts[variable] = near.pop(variable) - {variable}
        for other in context:
            near[other] = (near[other] | context) - {variable}
            cells[other] = prod(sizes[each] for each in near[other])
    turn = {variable: n for n, variable in enumerate(contexts)}
    return {
        name: Node(
            name, tuple(sorted(above)), min(above, key=turn.__getitem__, default=None), cells[name]
        )
        for name, above in contexts.items()
    }
