"""`loop` repeats its steps `until` a condition holds, `max` times at the most."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from folkmoot.flow.expressions import holds
from folkmoot.flow.steps.step import Block, Scope, Step, Steps, Template, in_order
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Loop(Step):
    kind = "loop"

    loop: Steps
    until: str | None = None
    max: int = Field(default=10, ge=1, le=10_000)

    def inner(self) -> Sequence[Block]:
        return [Block(self.kind, self.loop, names=["index"], repeats=True)]

    def own_templates(self) -> Sequence[Template]:
        return [Template("until", self.until, names=["index"], after=True)]

    async def run(self, scope: Scope) -> Json:
        scope, result = self.limited(scope), None
        for index in range(self.max):
            round = replace(scope.naming(index=index), path=f"{scope.path}[{index}]")
            result = await in_order(self.loop, round)
            if self.until and holds(self.until, round.variables):
                return result
        if self.until:
            message = f"{self.until} did not hold in {self.max} rounds"
            raise FolkmootError(Code.LOOP_LIMIT, message, "Raise `max`, or `catch` this.")
        return result
