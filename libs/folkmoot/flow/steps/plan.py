"""`plan: skill` has that skill write an AND-OR tree for the input, and then checks and runs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, field_validator

from folkmoot.flow.fields import Target
from folkmoot.flow.steps.pattern import minute
from folkmoot.flow.steps.planning.forms import tree_form
from folkmoot.flow.steps.planning.menu import Menu, needs_of
from folkmoot.flow.steps.planning.planner import Planner
from folkmoot.flow.steps.planning.pursuit import Pursuit, in_brief
from folkmoot.flow.steps.planning.tree import MAX_COST, read_tree
from folkmoot.flow.steps.role import Role
from folkmoot.flow.steps.step import Block, Scope, sparing
from folkmoot.protocols.brief import Note
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_PLAN_CHARACTERS = 2000
_KEPT_BACK = 4
"""One part in as many of the budget, while another try may follow."""


class Plan(Planner):
    kind = "plan"

    plan: Role
    costs: dict[Target, Annotated[float, Field(ge=0, le=MAX_COST)]] = Field(default_factory=dict)
    replans: int = Field(default=2, ge=0, le=10)

    @field_validator("patterns")
    @classmethod
    def _no_plans(cls, patterns: dict[str, Json]) -> dict[str, Json]:
        if cls.kind in patterns:
            raise ValueError("a goal cannot be a plan. Name a flow that plans in `skills`.")
        return patterns

    def inner(self) -> Sequence[Block]:
        return [Block(self.kind, [self.plan])]

    def needs(self) -> Sequence[str]:
        return [*self.skills, *self.costs, *needs_of(self.patterns)]

    async def run(self, scope: Scope) -> Json:
        scope = self.limited(scope)
        tries = _Tries(self, self.menu(scope))
        for _ in range(self.replans):
            try:
                return await sparing(scope, _KEPT_BACK, tries.next)
            except FolkmootError:
                if not tries.mendable or scope.job.now >= scope.allowance.deadline:
                    raise
        return await tries.next(scope)


class _Tries:
    """The plans for one input. The planner is told how each earlier one went."""

    def __init__(self, step: Plan, menu: Menu) -> None:
        self.mendable = False
        """Whether another plan could put right what the last failed of."""
        self._step = step
        self._menu = menu
        self._attempts: list[Note] = []
        self._reached: dict[bytes, Json] = {}

    async def next(self, scope: Scope) -> Json:
        scope = replace(scope, path=f"{scope.path}[{len(self._attempts)}]")
        pursuit, answer = Pursuit(self._menu, scope.path, self._reached), None
        try:
            self.mendable = False
            answer = await self._write(scope)
            self.mendable = True
            tree = read_tree(answer, self._menu, scope.given, self._step.costs)
            plan = pursuit.step_for(tree)
            cost, outline = plan.estimate(), in_brief(str(tree))
            says = f"took up a plan that costs {cost:g}: {outline}"
            minute(scope, "plan", says, cost=cost, plan=outline)
            # What a pattern around has to say is about the whole, and not about any one goal.
            return await pursuit.run(plan, replace(scope, brief=scope.brief.afresh()))
        except FolkmootError as error:
            self.mendable = not pursuit.refusal and (self.mendable or error.code == Code.NO_PLAN)
            why, written = in_brief(error.message), in_brief(answer, _PLAN_CHARACTERS)
            minute(scope, "plan_failed", f"gave up the plan: {why}", code=error.code)
            went = {"plan": written, "error": why, "goals": pursuit.goals}
            self._attempts.append(Note(kind="attempt", value=went))
            raise pursuit.refusal or error from None

    async def _write(self, scope: Scope) -> Json:
        notes = *self._menu.notes(), *self._attempts
        brief = scope.brief.adding("plan", *notes).but(form=tree_form(self._menu, scope.given))
        try:
            return await self._step.plan.perform(replace(scope, brief=brief), "planner")
        except FolkmootError as error:
            if error.code != Code.INVALID_OUTPUT:
                raise
            raise FolkmootError(Code.NO_PLAN, error.message, error.remedy) from None
