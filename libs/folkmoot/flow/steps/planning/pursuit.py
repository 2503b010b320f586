"""Running a checked tree as core steps: `choose` for an OR node, `parallel` and `steps` for AND."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from folkmoot.flow.steps.choose import Choose
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.planning.menu import Menu
from folkmoot.flow.steps.planning.tree import ANY, Goal, Junction, Node
from folkmoot.flow.steps.planning.wiring import INPUT, filled
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.wire.content import Json, as_text, digest, pack
from folkmoot.wire.errors import Code, FolkmootError

_TOLD_CHARACTERS = 400


class _Part(Step):
    """One node, among the core steps."""

    kind = "goal"

    work: Callable[[Scope], Awaitable[Json]]

    async def run(self, scope: Scope) -> Json:
        return await self.work(scope)


@dataclass(slots=True)
class Pursuit:
    """One plan, as it is run."""

    menu: Menu
    path: str
    reached: dict[bytes, Json]
    """What earlier plans got, by what they asked. It is not asked again."""
    results: dict[str, Json] = field(default_factory=dict)
    goals: list[Json] = field(default_factory=list)
    """How each goal that has ended went, in brief, for the planner's next try."""
    refusal: FolkmootError | None = None
    """A person's no. It is not a failure to find a way round."""
    _news: dict[bytes, Json] = field(default_factory=dict)

    async def run(self, plan: Step, scope: Scope) -> Json:
        self.results[INPUT] = scope.given
        try:
            return await plan.run(scope)
        finally:
            self.reached.update(self._news)

    def step_for(self, node: Node) -> Step:
        if isinstance(node, Goal):
            return _Part(work=partial(self._reach, node), cost=node.cost)
        if node.kind == ANY:
            options = list(map(self.step_for, node.nodes))
            inner: Step = Choose.model_construct(choose=options, fallback=True)
        else:
            inner = self._arranged(node.nodes)
        return _Part.model_construct(work=partial(self._join, node, inner), cost=inner.estimate())

    def _arranged(self, nodes: Sequence[Node]) -> Step:
        """Nodes that have nothing to do with each other run side by side. Of the others, those
        that need none of the rest go first."""
        if len(nodes) == 1:
            return self.step_for(nodes[0])
        if len(strands := _strands(nodes)) > 1:
            return Parallel.model_construct(parallel=list(map(self._arranged, strands)))
        ids = frozenset[str]().union(*(node.ids for node in nodes))
        stages = [[n for n in nodes if bool(n.needs & ids) == later] for later in (False, True)]
        return InOrder.model_construct(steps=list(map(self._arranged, stages)))

    async def _join(self, node: Junction, inner: Step, scope: Scope) -> Json:
        result = await inner.run(scope)
        if node.kind != ANY:
            needed = frozenset[str]().union(*(each.needs for each in node.nodes))
            ends = [self.results[each.id] for each in node.nodes if not each.ids & needed]
            result = ends if len(ends) > 1 else ends[0]
        self.results[node.id] = result
        return result

    async def _reach(self, goal: Goal, scope: Scope) -> Json:
        if self.refusal:
            raise self.refusal
        told: Json = {"id": goal.id, "ask": goal.skill}
        try:
            result = self.results[goal.id] = await self._ask(goal, scope)
        except FolkmootError as error:
            self.refusal = error if error.code == Code.REJECTED else self.refusal
            self.goals.append({**told, "error": in_brief(error.message), "code": error.code})
            raise
        self.goals.append({**told, "result": in_brief(result)})
        return result

    async def _ask(self, goal: Goal, scope: Scope) -> Json:
        given = filled(goal.input, self.results)
        asked = digest(str(goal).encode(), b"\0", pack(given))
        if asked in self.reached:
            return self.reached[asked]
        step = self.menu.step(goal.skill, [goal.by] if goal.by else [])
        own = replace(scope.naming(input=given), path=self.path, given=given, results={})
        self._news[asked] = await step.perform(own, goal.id)
        return self._news[asked]


def in_brief(value: Json, most: int = _TOLD_CHARACTERS) -> Json:
    """The value, or the start of its text if that is long."""
    text = as_text(value)
    return value if len(text) <= most else f"{text[:most]}…"


def _strands(nodes: Sequence[Node]) -> list[list[Node]]:
    """The groups that needs tie together, each in the plan's order."""
    strands: list[list[int]] = []
    for n, node in enumerate(nodes):
        tied = [each for each in strands if any(nodes[m].ids & node.needs for m in each)]
        strands = [each for each in strands if each not in tied]
        strands.append(sorted([n, *(m for each in tied for m in each)]))
    return [[nodes[n] for n in each] for each in sorted(strands)]
