"""`wait: 7d` waits for a duration, or until a time. It holds no process and no time budget."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import field_validator

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import milliseconds
from folkmoot.flow.steps.step import Scope, Step, Template
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Wait(Step):
    kind = "wait"

    wait: str | float

    @field_validator("wait")
    @classmethod
    def _readable(cls, value: str | float) -> str | float:
        if "${" not in str(value):
            _due(value, now=0)
        return value

    def own_templates(self) -> Sequence[Template]:
        return [Template(self.kind, self.wait)]

    async def run(self, scope: Scope) -> Json:
        since = scope.job.now
        try:
            due = _due(render(self.wait, scope.variables), since)
        except ValueError as error:
            raise FolkmootError(Code.BAD_EXPRESSION, str(error)) from None
        await scope.job.sleep(due, scope.path)
        scope.allowance.purse.waited += scope.job.now - since


def _due(value: Json, now: int) -> int:
    if not (isinstance(value, str) and ":" in value):
        return now + milliseconds(value, least=0)
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError(f"{value!r} has no time zone; end it with Z, or with +01:00")
    return round(moment.timestamp() * 1000)
