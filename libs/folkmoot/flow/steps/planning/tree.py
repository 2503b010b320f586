"""An AND-OR tree, and the check that makes one of a planner's answer, which may be anything."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from folkmoot.flow.fields import suggest
from folkmoot.flow.steps.planning.menu import Entry, Menu
from folkmoot.flow.steps.planning.wiring import FROM, INPUT, follow, misfit, no_plan, references
from folkmoot.wire.content import Json, encode, unpack
from folkmoot.wire.errors import FolkmootError

ALL, ANY = "all", "any"
MAX_BYTES = 32 * 1024
MAX_NODES = 64
MAX_DEPTH = 6
MAX_REFERENCES = 16
"""In one goal's input, each of which may bring in a whole message."""
MAX_COST = 10**6

_ID = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,62}")
_KEYS = {"ask": ("with", "by", "cost"), ALL: (), ANY: ()}


@dataclass(frozen=True, slots=True)
class Goal:
    id: str
    needs: frozenset[str]
    """The ids of the nodes that must end before it begins."""
    skill: str
    by: str
    """The pattern to ask it by, if any."""
    input: Json
    cost: float

    @property
    def ids(self) -> frozenset[str]:
        return frozenset([self.id])

    def __str__(self) -> str:
        return f"{self.skill} by {self.by}" if self.by else self.skill


@dataclass(frozen=True, slots=True)
class Junction:
    id: str
    needs: frozenset[str]
    kind: str
    """`all` or `any`."""
    nodes: tuple["Node", ...]

    @property
    def ids(self) -> frozenset[str]:
        """Those that later nodes may name. Of `any`, nobody knows which option will have run."""
        inner = (node.ids for node in self.nodes if self.kind == ALL)
        return frozenset([self.id]).union(*inner)

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(map(str, self.nodes))})"


Node: TypeAlias = Goal | Junction


def read_tree(answer: Json, menu: Menu, input: Json, costs: Mapping[str, float]) -> Node:
    """The plan, or an error that tells the planner what to mend. `costs` overrule the plan's."""
    if len(encode(answer)) > MAX_BYTES:
        raise no_plan(f"it is longer than {MAX_BYTES:,} bytes")
    written = {ALL: answer} if isinstance(answer, list) else object_in(answer)
    return _Reader(menu, input, costs).node(written, frozenset(), depth=1)


def object_in(answer: Json) -> Json:
    """A skill that gives text may have a model's JSON in it, among other words."""
    if isinstance(answer, str):
        with contextlib.suppress(FolkmootError):
            return unpack(answer[answer.find("{") : answer.rfind("}") + 1].encode())
    return answer


class _Reader:
    def __init__(self, menu: Menu, input: Json, costs: Mapping[str, float]) -> None:
        self._menu = menu
        self._input = input
        self._costs = costs
        self._ids: set[str] = set()

    def node(self, written: Json, earlier: frozenset[str], depth: int) -> Node:
        """A node may name only `earlier` ones, so no plan has a cycle."""
        if depth > MAX_DEPTH or len(self._ids) >= MAX_NODES:
            raise no_plan(f"it has more than {MAX_NODES} nodes, or {MAX_DEPTH} levels")
        kinds = [kind for kind in _KEYS if isinstance(written, dict) and kind in written]
        if len(kinds) != 1:
            raise no_plan(f"a node is a map with one of `ask`, `{ALL}` and `{ANY}`")
        keys = (kind := kinds[0], "id", "after", *_KEYS[kind])
        for key in sorted(written.keys() - set(keys)):
            raise no_plan(f"{key[:64]!r} is not a key of `{kind}`. {suggest(key[:64], keys)}")
        id, after = self._id(written.get("id")), written.get("after") or []
        needs = _named(after if isinstance(after, list) else [after], earlier)
        if kind == "ask":
            return self._goal(id, needs, written, earlier)
        if not (isinstance(written[kind], list) and written[kind]):
            raise no_plan(f"`{kind}` takes a list of at least one node")
        nodes, seen = [], earlier
        for each in written[kind]:
            nodes.append(node := self.node(each, seen, depth + 1))
            needs |= node.needs & earlier
            seen |= node.ids if kind == ALL else frozenset()
        return Junction(id, needs, kind, tuple(nodes))

    def _id(self, given: Json) -> str:
        if given is not None and not (isinstance(given, str) and _ID.fullmatch(given)):
            raise no_plan("an `id` is a letter, and then letters, digits, _ and -")
        if given == INPUT or given in self._ids:
            raise no_plan(f"the id {given!r} is taken")
        self._ids.add(id := given or str(len(self._ids) + 1))
        return id

    def _goal(self, id: str, after: frozenset[str], written: Json, earlier: frozenset[str]) -> Goal:
        entry = self._entry(written["ask"])
        by, cost = written.get("by") or "", written.get("cost", 1)
        if by and not (isinstance(by, str) and by in self._menu.patterns and entry.repeatable):
            raise no_plan(f"{entry.skill} cannot be asked by {str(by)[:64]!r}")
        if type(cost) not in (int, float) or not 0 <= cost <= MAX_COST:
            raise no_plan(f"a `cost` is a number from 0 to {MAX_COST:,}")
        input = written.get("with", {FROM: INPUT})
        needs = after | self._wired(input, earlier)
        if what := misfit(input, self._input, entry.input):
            raise no_plan(f"the input of {entry.skill} does not fit: {what}")
        return Goal(id, needs, entry.skill, by, input, self._costs.get(entry.skill, cost))

    def _entry(self, skill: Json) -> Entry:
        if not (isinstance(skill, str) and skill in self._menu.entries):
            name = str(skill)[:64]
            raise no_plan(f"{name!r} is not on offer. {suggest(name, self._menu.entries)}")
        return self._menu.entries[skill]

    def _wired(self, input: Json, earlier: frozenset[str]) -> frozenset[str]:
        paths = list(references(input))
        if len(paths) > MAX_REFERENCES:
            raise no_plan(f"a goal's input has more than {MAX_REFERENCES} references")
        for path in paths:
            if path.partition(".")[0] == INPUT:
                follow(path, {INPUT: self._input})
        return _named([id for path in paths if (id := path.partition(".")[0]) != INPUT], earlier)


def _named(ids: list[Json], earlier: frozenset[str]) -> frozenset[str]:
    for id in ids:
        if not (isinstance(id, str) and id in earlier):
            raise no_plan(f"no node called {str(id)[:64]!r} has ended by then")
    return frozenset(ids)
