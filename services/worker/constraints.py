"""A party's own constraints in `solve`, and the work on utility tables that it does under seal."""

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from folkmoot.mechanisms import utility
from folkmoot.protocols import solve
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from .safe import Safe

Cost = Annotated[float, Field(ge=-1e12, le=1e12, strict=True)] | None
"""None forbids."""
_COST: TypeAdapter[Cost] = TypeAdapter(Cost)


class Differ(BaseModel, extra="forbid"):
    differ: solve.Scope
    cost: Cost = None
    """For each pair of them that have the same value."""

    @property
    def over(self) -> list[str]:
        return self.differ

    def table(self, domains: Mapping[str, list[Json]]) -> utility.Table:
        numbers: dict[bytes, int] = {}  # A rival chooses its own values, and one may be very long.
        values = {
            name: np.array([numbers.setdefault(encode(it), len(numbers)) for it in domains[name]])
            for name in self.differ
        }
        pairs = (
            ((a, b), np.where(values[a][:, None] == values[b], _price(self.cost), 0.0))
            for a, b in combinations(self.differ, 2)
        )
        whole = utility.joined(pairs, {name: len(domains[name]) for name in self.differ})
        return whole.transpose([sorted(self.differ).index(name) for name in self.differ])


class Costs(BaseModel, extra="forbid"):
    over: solve.Scope
    costs: list[list[Json]]
    """Each row has a value for each variable, and then its cost."""
    otherwise: Cost = 0

    @model_validator(mode="after")
    def _whole_rows(self) -> Self:
        for number, row in enumerate(self.costs):
            try:
                _COST.validate_python(row[-1] if len(row) == len(self.over) + 1 else "")
            except ValidationError:
                raise ValueError(f"row {number} is not a value for each, and a cost") from None
        return self

    def table(self, domains: Mapping[str, list[Json]]) -> utility.Table:
        """Raises KeyError."""
        places = [{encode(it): n for n, it in enumerate(domains[name])} for name in self.over]
        table = np.full([len(each) for each in places], _price(self.otherwise))
        for *values, cost in self.costs:
            cell = tuple(place[encode(it)] for place, it in zip(places, values, strict=True))
            table[cell] = _price(cost)
        return table


class Problem(BaseModel, extra="forbid"):
    variables: dict[solve.Variable, solve.Domain] = Field({}, max_length=solve.MOST_VARIABLES)
    constraints: list[Json] = Field([], max_length=4096)

    def parsed(self) -> list[Differ | Costs]:
        return [_constraint(each, n) for n, each in enumerate(self.constraints)]


def outline(answer: Json) -> Json:
    """What the others are told of a skill's answer. An error never quotes a cost."""
    try:
        problem = Problem.model_validate(answer)
    except ValidationError as error:
        raise _unfit(error, "the answer") from None
    scopes = sorted({tuple(sorted(each.over)) for each in problem.parsed()})
    return {"variables": problem.variables, "scopes": [list(scope) for scope in scopes]}


def _constraint(written: Json, number: int) -> Differ | Costs:
    kind = Differ if isinstance(written, dict) and "differ" in written else Costs
    try:
        return kind.model_validate(written)
    except ValidationError as error:
        raise _unfit(error, f"constraint {number}") from None


def _unfit(error: ValidationError, what: str) -> FolkmootError:
    fault = error.errors()[0]
    place = "".join(f", at {part}" for part in fault["loc"][:2])
    remedy = "Return {variables, constraints}, each of those {differ, cost} or {over, costs}."
    return FolkmootError(Code.INVALID_OUTPUT, f"{what}{place}: {fault['msg']}", remedy)


def _price(cost: float | None) -> float:
    return math.inf if cost is None else float(cost)


def _tabulate(safe: "Safe", sitting: str, sealed: str, domains: Json, wanted: Json) -> Json:
    by_scope: dict[tuple[str, ...], list[tuple[int, Differ | Costs]]] = {}
    for number, each in enumerate(Problem(**safe.kept(sealed, sitting)).parsed()):
        by_scope.setdefault(tuple(sorted(each.over)), []).append((number, each))
    tables = {}
    for variable, asked in wanted.items():
        sizes = {name: len(domains[name]) for name in solve.union(asked["scopes"])}
        whole = utility.joined([], sizes)
        for number, each in (found for scope in asked["scopes"] for found in by_scope[*scope,]):
            try:
                whole += utility.joined([(each.over, each.table(domains))], sizes)
            except KeyError:
                return {"fault": f"constraint {number} has a value that its variable cannot take"}
        label = [sitting, safe.name, f"costs.{variable}"]
        tables[variable] = safe.seal(utility.to_bytes(whole), label, asked["to"])
    return {"tables": tables}


class _Spoilt(Exception):
    """A peer's table is unusable."""


def _joined(safe: "Safe", sitting: str, sizes: Json, tables: Json) -> utility.Table:
    parts = []
    for sender, topic, scope, sealed in tables:
        try:
            data = safe.open(sealed, [sitting, sender, topic])
            parts.append((scope, utility.from_bytes(data, [sizes[name] for name in scope])))
        except (FolkmootError, ValueError):
            raise _Spoilt(f"the table from {sender} is unusable") from None
    return utility.joined(parts, sizes)


def _project(safe: "Safe", sitting: str, variable: str, to: Json, **parts: Json) -> Json:
    try:
        table = utility.without(_joined(safe, sitting, **parts), parts["sizes"], variable)
    except _Spoilt as spoilt:
        return {"fault": str(spoilt)}
    label = [sitting, safe.name, f"utility.{variable}"]
    return {"table": safe.seal(utility.to_bytes(table), label, to)}


def _choose(safe: "Safe", sitting: str, variable: str, context: Json, **parts: Json) -> Json:
    """Only a root's cost is told, which is that of its whole tree."""
    try:
        place, cost = utility.best(_joined(safe, sitting, **parts), parts["sizes"], context)
    except _Spoilt as spoilt:
        return {"fault": str(spoilt)}
    if cost == math.inf:
        return {"place": None}
    return {"place": place, "cost": 0.0 if context else cost}


def _allows(safe: "Safe", sitting: str, sealed: str, domains: Json, places: Json) -> Json:
    constraints = Problem(**safe.kept(sealed, sitting)).parsed()
    costs = (each.table(domains)[tuple(places[name] for name in each.over)] for each in constraints)
    return {"allows": all(cost < math.inf for cost in costs)}


OPERATIONS: dict[str, Callable[..., Json]] = {
    solve.TABULATE: _tabulate,
    solve.PROJECT: _project,
    solve.CHOOSE: _choose,
    solve.ALLOWS: _allows,
}
