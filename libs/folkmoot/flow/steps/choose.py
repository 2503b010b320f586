"""`choose` runs one of its options: a switch by `if`, or a plan's OR node by `cost`."""

from collections.abc import Sequence
from functools import partial

from folkmoot.flow.expressions import holds
from folkmoot.flow.steps.step import Block, Scope, Step, Steps, sparing
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Choose(Step):
    kind = "choose"

    choose: Steps
    fallback: bool = False

    def inner(self) -> Sequence[Block]:
        return [Block(self.kind, [step], n) for n, step in enumerate(self.choose)]

    def estimate(self) -> float:
        return min(step.estimate() for step in self.choose) if self.cost is None else self.cost

    async def run(self, scope: Scope) -> Json:
        scope = self.limited(scope)
        failure = FolkmootError(
            Code.NO_CHOICE, "no option's `if` holds", "End the list with one that has no `if`."
        )
        for position, option in sorted(enumerate(self.choose, 1), key=lambda o: o[1].estimate()):
            if not holds(option.if_, scope.variables):
                continue
            try:
                run = partial(option.perform, position=position)
                return await (sparing(scope, 2, run) if self.fallback else run(scope))
            except FolkmootError as error:
                if not self.fallback:
                    raise
                failure = error
        raise failure
