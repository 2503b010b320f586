"""`solve`: DPOP. Utility tables go up a pseudo-tree of the variables, and values come down it.

The variables, and which of them share a constraint, are told to all. The costs are sealed: to their
agent at first, and as a utility table to the peer whose variable comes next.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt, TypeAdapter

from folkmoot.identity.quorum import MAX_CHAIN
from folkmoot.mechanisms.pseudotree import Node, pseudotree
from folkmoot.protocols.assembly import Motion
from folkmoot.protocols.job import Job
from folkmoot.protocols.secure_sum import CHAIN
from folkmoot.protocols.sitting import (
    ANSWER,
    BEGIN,
    READY,
    Confidence,
    Sitting,
    Skill,
    Terms,
    too_few,
)
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR

T = TypeVar("T")

MOST_VARIABLES = 256
MOST_CELLS = 32_768
"""Of one variable's table, which has to fit a message."""
MOST_CELLS_IN_ALL = 8 * MOST_CELLS
TABULATE, PROJECT, CHOOSE, ALLOWS = "tabulate", "project", "choose", "allows"
"""The facts that a party's safe answers."""

_VALUES, _OUTCOME = "values", "outcome"


def _distinct(values: list[Json]) -> list[Json]:
    if len(set(map(encode, values))) < len(values):
        raise ValueError("it has the same one twice")
    return values


Variable = Annotated[str, Field(min_length=1, max_length=64)]
Domain = Annotated[list[Json], Field(min_length=1, max_length=1024), AfterValidator(_distinct)]
Scope = Annotated[list[Variable], Field(min_length=1, max_length=15), AfterValidator(_distinct)]
_TEXT = TypeAdapter(str).validate_python
_PLACES = TypeAdapter(dict[str, StrictInt]).validate_python


class Outline(BaseModel, frozen=True):
    """The public part of one party's problem."""

    variables: dict[Variable, Domain] = Field(max_length=MOST_VARIABLES)
    scopes: list[Scope]
    chain: str = Field(max_length=MAX_CHAIN)


class Choices(BaseModel, frozen=True):
    places: dict[str, StrictInt]
    """Of each chosen value in its variable's list."""
    cost: float = Field(ge=-1e18, le=1e18)
    """Of the trees whose roots are this party's."""


_OUTLINES = TypeAdapter(dict[str, Outline]).validate_python


class Layout:
    """Who does what. Every member works it out alike from the outlines."""

    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self.domains: dict[str, list[Json]] = {}
        self.decider: dict[str, str] = {}
        for agent in sorted(outlines):
            for name, domain in outlines[agent].variables.items():
                if self.decider.setdefault(name, agent) != agent:
                    raise _flawed(f"both {self.decider[name]} and {agent} declare {name!r}")
                self.domains[name] = domain
        scopes = [(agent, scope) for agent in sorted(outlines) for scope in outlines[agent].scopes]
        for agent, scope in scopes:
            if unknown := [name for name in scope if name not in self.domains]:
                raise _flawed(f"{agent} has a constraint on {unknown[0]!r}, which nobody declares")
        _limit("variables", len(self.domains), MOST_VARIABLES)

        self.sizes = {name: len(domain) for name, domain in self.domains.items()}
        # One value counts as two, which bounds how many variables a table has.
        widths = {name: max(size, 2) for name, size in self.sizes.items()}
        self.tree = pseudotree(widths, (scope for _, scope in scopes), MOST_CELLS)
        for node in self.tree.values():
            _limit(f"cells in the table of {node.variable!r}", node.cells, MOST_CELLS)
        _limit("cells in all", sum(node.cells for node in self.tree.values()), MOST_CELLS_IN_ALL)

        self.bearing: dict[str, dict[str, list[list[str]]]] = {name: {} for name in self.tree}
        """By variable and agent, the scopes of which that variable is the lowest."""
        turn = {name: n for n, name in enumerate(self.tree)}
        for agent, scope in scopes:
            self.bearing[min(scope, key=turn.__getitem__)].setdefault(agent, []).append(scope)

    def children(self, node: Node) -> list[Node]:
        return [each for each in self.tree.values() if each.parent == node.variable]

    def places(self, names: tuple[str, ...], said: Json) -> dict[str, int]:
        places = _PLACES(said)
        if places.keys() != set(names) or any(not 0 <= places[n] < self.sizes[n] for n in names):
            raise ValueError("it does not give each variable one of its values")
        return places


async def solve(job: Job) -> Json:
    """The negotiator's part. It needs every owner, as it knows nobody's constraints."""
    motion = Motion.model_validate(job.input)
    sitting = Sitting.convene(job, motion, lambda owners: Terms(protocol="solve"))

    async def from_all(topic: str, read: Callable[[str, Json], T]) -> dict[str, T]:
        heard = await sitting.collect(
            topic, sitting.seats, read, sitting.deadline, lambda _: sitting.gone
        )
        if hopeless := [each for each in sitting.gone.values() if each.code == Code.NO_CHOICE]:
            raise hopeless[0]
        if sitting.gone:
            raise too_few("solving", len(sitting.seats), len(heard), sitting.absent())
        return heard

    def choices(agent: str, said: Json) -> Choices:
        chosen = Choices.model_validate(said)
        layout.places(tuple(outlines[agent].variables), chosen.places)
        return chosen

    def consent(agent: str, said: Json) -> None:
        if not TypeAdapter(StrictBool).validate_python(said):
            raise ValueError("it says that the values break its constraints, so a party has lied")

    outlines = await from_all(READY, lambda _, said: Outline.model_validate(said))
    layout = Layout(outlines)
    for agent in sitting.seats:
        sitting.tell(agent, BEGIN, {name: dict(each) for name, each in outlines.items()})
    chosen = await from_all(_VALUES, choices)
    places = {name: place for each in chosen.values() for name, place in each.places.items()}
    for agent in sitting.seats:
        sitting.tell(agent, _OUTCOME, places)
    await from_all(ANSWER, consent)
    cost = 0.0
    for agent in sorted(chosen):
        cost += chosen[agent].cost
    return {
        "values": {name: layout.domains[name][place] for name, place in places.items()},
        "cost": int(cost) if cost.is_integer() and abs(cost) < 2**53 else cost,
        "owners": sitting.owners(sitting.seats),
    }


async def take_part(sitting: Sitting, skill: Skill) -> Json:
    job, own = sitting.job, await skill()
    outline = {"variables": own["variables"], "scopes": own["scopes"], "chain": job.fact(CHAIN, "")}
    sitting.tell(NEGOTIATOR, READY, outline)
    outlines = await sitting.expect(NEGOTIATOR, BEGIN, _OUTLINES)
    if dict(outlines[job.agent]) != outline:
        raise FolkmootError(Code.FORBIDDEN, f"{job.agent}'s own outline has been changed")
    layout, until = Layout(outlines), sitting.after(3, of=4)
    mine = [node for node in layout.tree.values() if layout.decider[node.variable] == job.agent]

    def safe(kind: str, **arguments: Json) -> Json:
        answer = job.fact(kind, Confidence(sitting=sitting.summons.id, **arguments))
        if answer is None or "fault" in answer:
            why = answer["fault"] if answer else "a sealed table or key is unusable"
            raise FolkmootError(Code.INVALID_OUTPUT, f"{job.agent} cannot {kind}: {why}")
        return answer

    def decider_of(variable: str) -> list[str]:
        seat = sitting.seats[layout.decider[variable]]
        return [seat.agent, seat.owner, outlines[seat.agent].chain]

    # Up the tree. All go through the variables in one order, so none waits in a circle.
    wanted = {
        name: {"scopes": bearing[job.agent], "to": decider_of(name)}
        for name, bearing in layout.bearing.items()
        if job.agent in bearing
    }
    tables = safe(TABULATE, sealed=own["sealed"], domains=layout.domains, wanted=wanted)["tables"]
    for name in wanted:
        sitting.tell(layout.decider[name], f"costs.{name}", tables[name])
    parts: dict[str, Json] = {}
    for node in mine:
        name = node.variable
        due = [(a, f"costs.{name}", union(scopes)) for a, scopes in layout.bearing[name].items()]
        due += [
            (layout.decider[child.variable], f"utility.{child.variable}", [*child.context])
            for child in layout.children(node)
        ]
        got = [[*each, await sitting.expect(each[0], each[1], _TEXT, until)] for each in due]
        sizes = {each: layout.sizes[each] for each in (name, *node.context)}
        parts[name] = {"variable": name, "sizes": sizes, "tables": got}
        if node.parent:
            table = safe(PROJECT, **parts[name], to=decider_of(node.parent))["table"]
            sitting.tell(layout.decider[node.parent], f"utility.{name}", table)

    # And down again.
    places, cost = {}, 0.0
    for node in reversed(mine):
        name, context = node.variable, {}
        if node.parent:
            read = partial(layout.places, node.context)
            context = await sitting.expect(
                layout.decider[node.parent], f"given.{name}", read, until
            )
        best = safe(CHOOSE, **parts[name], context=context)
        if best["place"] is None:
            message = f"no values meet all of the constraints that bear on {name!r}"
            raise FolkmootError(Code.NO_CHOICE, message, "Give some of them a cost.")
        places[name], cost = best["place"], cost + best["cost"]
        for child in layout.children(node):
            given = {each: {**context, name: places[name]}[each] for each in child.context}
            sitting.tell(layout.decider[child.variable], f"given.{child.variable}", given)

    sitting.tell(NEGOTIATOR, _VALUES, {"places": places, "cost": cost})
    final = await sitting.expect(NEGOTIATOR, _OUTCOME, partial(layout.places, tuple(layout.tree)))
    return safe(ALLOWS, sealed=own["sealed"], domains=layout.domains, places=final)["allows"]


def union(scopes: list[list[str]]) -> list[str]:
    """The variables of a table, in the order of its axes."""
    return sorted({name for scope in scopes for name in scope})


def _flawed(what: str) -> FolkmootError:
    return FolkmootError(Code.INVALID_OUTPUT, what, "Exactly one owner declares each variable.")


def _limit(what: str, count: int, most: int) -> None:
    if count > most:
        message = f"the problem has {min(count, 10**18):,} {what}, and the limit is {most:,}"
        raise FolkmootError(Code.TOO_LARGE, message, "Use fewer values, or fewer constraints.")
