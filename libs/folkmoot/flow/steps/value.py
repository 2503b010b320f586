"""`value` is a step that asks nobody: its result is what it says."""

from collections.abc import Sequence

from folkmoot.flow.expressions import render
from folkmoot.flow.steps.step import Scope, Step, Template
from folkmoot.wire.content import Json


class Value(Step):
    kind = "value"

    value: Json

    def own_templates(self) -> Sequence[Template]:
        return [Template(self.kind, self.value)]

    async def run(self, scope: Scope) -> Json:
        return render(self.value, scope.variables)
