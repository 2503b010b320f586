"""`wake: {event, key}` hands its input to every task that waits for that event and key."""

from collections.abc import Sequence

from folkmoot.flow.expressions import render
from folkmoot.flow.steps.step import Scope, Step, Template
from folkmoot.flow.steps.wait import Keyed
from folkmoot.protocols.signals import wake
from folkmoot.wire.content import Json


class Wake(Step):
    kind = "wake"

    wake: Keyed

    def own_templates(self) -> Sequence[Template]:
        return [Template(self.kind, {"key": self.wake.key})]

    async def run(self, scope: Scope) -> Json:
        key = render(self.wake.key, scope.variables)
        await wake(scope.job, self.wake.event, key, scope.given, scope.path)
