"""What all kinds of step share: `id`, `if`, `with`, `retry` and `timeout`."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

from pydantic import Field, PlainValidator

from folkmoot.flow.expressions import Variables, holds, render
from folkmoot.flow.fields import Duration, Section, StepId, suggest
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

DEFAULT_TIMEOUT_MS = 5 * 60_000

KINDS: dict[str, type["Step"]] = {}
"""Each kind of step, by the key that introduces it."""

_HOPELESS = (Code.INVALID_INPUT, Code.UNKNOWN_NAME, Code.BAD_EXPRESSION, Code.TOO_LARGE)


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a step runs."""

    job: Job
    path: str
    input: Json
    results: dict[str, Json]
    """By step id."""
    allowance: Allowance
    attempt: int = 1

    @property
    def variables(self) -> Variables:
        return {"input": self.input, "steps": self.results}


class Step(Section):
    kind: ClassVar[str]

    id: StepId | None = None
    if_: str | bool = Field(True, alias="if")
    with_: Json = Field(None, alias="with")
    retry: int = Field(0, ge=0, le=100)
    timeout: Duration | None = None

    @abstractmethod
    async def run(self, scope: Scope) -> Json:
        """One attempt. `scope.input` is this step's `with`."""

    def branches(self) -> Sequence[Sequence["Step"]]:
        """The steps inside this one. Those of one branch see each other's results."""
        return ()

    def needs(self) -> Sequence[str]:
        """The skills that this step itself asks for."""
        return ()

    def walk(self) -> Iterator["Step"]:
        yield self
        for branch in self.branches():
            for step in branch:
                yield from step.walk()

    async def perform(self, outer: Scope, position: int) -> Json:
        path = f"{outer.path}/{self.id or position}"
        try:
            if holds(self.if_, outer.variables):
                result = await self._attempts(replace(outer, path=path, input=self._input(outer)))
            else:
                result = None
                outer.results.update({step.id: None for step in self.walk() if step.id})
        except FolkmootError as error:
            if error.message.startswith("step "):  # The innermost step is the place.
                raise
            raise FolkmootError(error.code, f"step {path}: {error.message}", error.remedy) from None
        if self.id:
            outer.results[self.id] = result
        return result

    def _input(self, outer: Scope) -> Json:
        given = "with_" in self.model_fields_set
        return render(self.with_, outer.variables) if given else outer.input

    async def _attempts(self, scope: Scope) -> Json:
        for attempt in range(1, self.retry + 1):
            share = scope.allowance.share(2)  # An attempt that goes silent keeps what it was given.
            try:
                return await self.run(replace(scope, attempt=attempt, allowance=share))
            except FolkmootError as error:
                if error.code in _HOPELESS or scope.job.now >= scope.allowance.deadline:
                    raise
            finally:
                scope.allowance.purse.put_back(share.purse)
        return await self.run(replace(scope, attempt=self.retry + 1))

    def limited(self, scope: Scope) -> Scope:
        """The scope, with this step's `timeout` over all that happens in it."""
        if self.timeout is None:
            return scope
        return replace(scope, allowance=scope.allowance.until(scope.job.now + self.timeout))


async def in_order(steps: Sequence[Step], scope: Scope) -> Json:
    """Run steps one after another. The result is the last one's."""
    result = None
    for position, step in enumerate(steps, 1):
        result = await step.perform(scope, position)
    return result


def _step(value: Json) -> Step:
    if not isinstance(value, dict):
        raise ValueError("a step is a map, such as {ask: draft}")
    kinds = [key for key in value if key in KINDS]
    if len(kinds) > 1:
        raise ValueError(f"a step is of one kind, and this is both {' and '.join(kinds)}")
    if not kinds:
        shared = {field.alias or name for name, field in Step.model_fields.items()}
        odd = next((key for key in value if key not in shared), "")
        raise ValueError(f"this step is of no known kind. {suggest(odd, KINDS)}")
    return KINDS[kinds[0]].model_validate(value)


Steps = Annotated[list[Annotated[Step, PlainValidator(_step)]], Field(min_length=1)]
