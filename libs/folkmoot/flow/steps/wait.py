"""`wait` is for a duration, a time or an event. It holds no process and no time budget."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field, field_validator

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import Duration, Section, milliseconds
from folkmoot.flow.steps.step import Scope, Step, Template
from folkmoot.protocols.signals import await_event, signal_key
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code, FolkmootError


class Keyed(Section):
    event: str = Field(min_length=1, max_length=256)
    """A type."""
    key: str | int


class Awaited(Keyed):
    since: Duration = 60_000
    """How long before the flow began an event may have come, and still count."""


class Wait(Step):
    kind = "wait"

    wait: str | float | Awaited

    @field_validator("wait", mode="plain", json_schema_input_type=str | float | Awaited)
    @classmethod
    def _readable(cls, value: Json) -> Json:
        if isinstance(value, dict):
            return Awaited.model_validate(value)
        if "${" not in str(value):
            _due(value, now=0)
        return value

    def own_templates(self) -> Sequence[Template]:
        wait = self.wait
        return [Template(self.kind, {"key": wait.key} if isinstance(wait, Awaited) else wait)]

    async def run(self, scope: Scope) -> Json:
        since = scope.job.now
        try:
            if isinstance(self.wait, Awaited):
                return await self._event(self.wait, scope)
            return await self._time(self.wait, scope)
        finally:
            scope.allowance.purse.waited += scope.job.now - since

    async def _time(self, when: str | float, scope: Scope) -> Json:
        try:
            due = _due(render(when, scope.variables), scope.job.now)
        except ValueError as error:
            raise FolkmootError(Code.BAD_EXPRESSION, str(error)) from None
        await scope.job.sleep(due, scope.path)

    async def _event(self, awaited: Awaited, scope: Scope) -> Json:
        job, key = scope.job, render(awaited.key, scope.variables)
        known_as = signal_key(awaited.event, key)
        question = {
            "event": awaited.event,
            "key": key,
            "after": scope.heard.get(known_as, 0),
            "since": job.opening.envelope.sent_at - awaited.since,
            "until": self.timeout and job.now + self.timeout,
        }
        answer = await await_event(job, question, scope.path, question["until"] or NEVER)
        scope.heard[known_as] = answer["position"]
        return answer["value"]


def _due(value: Json, now: int) -> int:
    if not (isinstance(value, str) and ":" in value):
        return now + milliseconds(value, least=0)
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError(f"{value!r} has no time zone; end it with Z, or with +01:00")
    return round(moment.timestamp() * 1000)
