"""`steps: [STEP, ...]` runs steps in order, as one."""

from collections.abc import Sequence

from folkmoot.flow.steps.step import Block, Scope, Step, Steps, in_order
from folkmoot.wire.content import Json


class InOrder(Step):
    kind = "steps"

    steps: Steps

    def inner(self) -> Sequence[Block]:
        return [Block(self.kind, self.steps)]

    async def run(self, scope: Scope) -> Json:
        return await in_order(self.steps, self.limited(scope))
