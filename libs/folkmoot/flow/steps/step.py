"""What all kinds of step share: `id`, `if`, `with`, `hide`, `retry`, `timeout` and `catch`."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Annotated, ClassVar

from pydantic import Field, PlainValidator

from folkmoot.flow.expressions import Screened, Variables, holds, render
from folkmoot.flow.fields import Duration, OneOrMore, Section, StepId, keys_of, suggest
from folkmoot.flow.guards import Hidden
from folkmoot.flow.steps.seat import Seat
from folkmoot.mechanisms.swapping import hide
from folkmoot.protocols.brief import NO_BRIEF, Brief
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import error_as_json
from folkmoot.wire.errors import Code, FolkmootError

KINDS: dict[str, type["Step"]] = {}
"""Each kind of step, by the key that introduces it."""

_HOPELESS = (
    Code.BAD_EXPRESSION,
    Code.FORBIDDEN,
    Code.INVALID_INPUT,
    Code.REJECTED,
    Code.TOO_LARGE,
    Code.UNKNOWN_NAME,
)


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a step runs."""

    job: Job
    path: str
    given: Json
    """What a step is handed, unless it has a `with`."""
    names: Mapping[str, Json]
    """`input`, and whatever the steps around add: `item`, `index` or `error`."""
    results: dict[str, Json]
    """By step id. A step that has not run is None."""
    allowance: Allowance
    attempt: int = 1
    heard: dict[str, int] = field(default_factory=dict)
    """For each key, the position of the last event that this flow was woken by."""
    brief: Brief = NO_BRIEF
    """What each ask carries beside its input."""
    seat: Seat | None = None
    hidden: frozenset[str] = frozenset()
    """The protected attributes that neither agents nor expressions see here."""

    @property
    def variables(self) -> Variables:
        variables = {**self.names, "steps": self.results}
        return Screened(variables, partial(hide, self.hidden)) if self.hidden else variables

    def hiding(self, attributes: Sequence[str]) -> "Scope":
        """With those gone, and any that were hidden already, from all that an agent is sent."""
        if not (hidden := self.hidden.union(attributes)):
            return self
        notes = (n.model_copy(update={"value": hide(hidden, n.value)}) for n in self.brief.notes)
        brief = self.brief.but(notes=tuple(notes)) if self.brief.notes else self.brief
        return replace(self, hidden=hidden, given=hide(hidden, self.given), brief=brief)

    def naming(self, **names: Json) -> "Scope":
        return replace(self, names={**self.names, **names})


@dataclass(frozen=True, slots=True)
class Block:
    """Steps inside a step, which see each other's results in order."""

    key: str
    steps: Sequence["Step"]
    first: int = 0
    """The first one's index under `key`."""
    names: Sequence[str] = ()
    """The variables that are added for them."""
    repeats: bool = False
    """They also see their own results, from the round before."""
    examines: bool = False
    """They are handed something else than the step's input."""


@dataclass(frozen=True, slots=True)
class Template:
    """A field of a step that may hold expressions."""

    key: str
    value: Json
    names: Sequence[str] = ()
    after: bool = False
    """It is evaluated after the steps inside."""


class Step(Section):
    kind: ClassVar[str]

    id: StepId | None = None
    if_: str | bool = Field(default=True, alias="if")
    with_: Json = Field(default=None, alias="with")
    hide: Hidden = ()
    retry: int = Field(default=0, ge=0, le=100)
    timeout: Duration | None = None
    catch: "Steps | None" = None
    cost: float | None = Field(default=None, ge=0)

    @abstractmethod
    async def run(self, scope: Scope) -> Json:
        """One attempt, on `scope.given`."""

    def inner(self) -> Sequence[Block]:
        return ()

    def own_templates(self) -> Sequence[Template]:
        return ()

    def needs(self) -> Sequence[str]:
        """The skills that this step itself asks for."""
        return ()

    def estimate(self) -> float:
        """Its `cost`, or else the sum of the costs of the steps inside."""
        if self.cost is not None:
            return self.cost
        # `sum` rounds in another way from Python 3.12, and a verifier must get the same.
        return reduce(add, (step.estimate() for block in self.inner() for step in block.steps), 0.0)

    def blocks(self) -> Sequence[Block]:
        return [*self.inner(), Block("catch", self.catch or (), names=["error"])]

    def templates(self) -> Sequence[Template]:
        return [Template("if", self.if_), Template("with", self.with_), *self.own_templates()]

    def walk(self) -> Iterator["Step"]:
        yield self
        for block in self.blocks():
            for step in block.steps:
                yield from step.walk()

    def ids(self) -> list[str]:
        return [step.id for step in self.walk() if step.id]

    async def perform(self, outer: Scope, position: int | str) -> Json:
        await outer.job.next_step(outer.allowance.purse)
        scope = replace(outer, path=f"{outer.path}/{self.id or position}")
        try:
            if holds(self.if_, outer.variables):
                result = outer.job.suppose(scope.path, self.kind) if outer.job.suppose else ...
                if result is ...:
                    result = await self._attempts(self.with_input(scope))
            else:
                result = None
                outer.results.update(dict.fromkeys(self.ids()))
        except FolkmootError as raised:
            result = await self._recover(scope.hiding(self.hide), _placed(raised, scope.path))
        if self.id:
            outer.results[self.id] = result
        return result

    def with_input(self, scope: Scope) -> Scope:
        if "with_" not in self.model_fields_set:
            return scope.hiding(self.hide)
        if self.hide:  # Else `with` could pass an attribute on under another name.
            scope = replace(scope, hidden=scope.hidden.union(self.hide))
        scope = replace(scope, given=render(self.with_, scope.variables)).hiding(self.hide)
        return scope.naming(input=scope.given) if self.inner() else scope

    async def _attempts(self, scope: Scope) -> Json:
        for attempt in range(1, self.retry + 1):
            try:
                return await sparing(replace(scope, attempt=attempt), 2, self.run)
            except FolkmootError as error:
                late = scope.job.now >= scope.allowance.deadline
                if error.code in _HOPELESS or error.is_answer or late:
                    raise
        last = replace(scope, attempt=self.retry + 1) if self.retry else scope
        return await (sparing(last, 2, self.run) if self.catch else self.run(last))

    async def _recover(self, scope: Scope, error: FolkmootError) -> Json:
        """The first step of `catch` whose `if` holds stands in for this one."""
        scope = replace(scope.naming(error=error_as_json(error)), path=f"{scope.path}/catch")
        for position, step in enumerate(self.catch or (), 1):
            if holds(step.if_, scope.variables):
                return await step.perform(scope, position)
        raise error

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


async def sparing(scope: Scope, parts: int, run: Callable[[Scope], Awaitable[Json]]) -> Json:
    """Run with one of `parts` shares of the budget kept back, for what may have to follow.

    A delegate that goes silent, or is cancelled, keeps all that it was handed.
    """
    purse = scope.allowance.purse
    kept = purse.take(parts)
    try:
        return await run(scope)
    finally:
        purse.put_back(kept)


def _placed(error: FolkmootError, path: str) -> FolkmootError:
    if error.message.startswith("step "):  # The innermost step is the place.
        return error
    return FolkmootError(error.code, f"step {path}: {error.message}", error.remedy, error.data)


def parse_step(value: Json) -> Step:
    if not isinstance(value, dict):
        raise ValueError("a step is a map, such as {ask: draft}")
    named = [key for key in value if key in KINDS]
    # One kind's field may have another kind's name, as `hold` has `steps`.
    kinds = [k for k in named if not any(k in KINDS[o].model_fields for o in named if o != k)]
    if len(kinds) > 1:
        raise ValueError(f"a step is of one kind, and this is both {' and '.join(kinds)}")
    if not kinds:
        odd = next((key for key in value if key not in keys_of(Step)), "")
        raise ValueError(f"this step is of no known kind. {suggest(odd, KINDS)}")
    return KINDS[kinds[0]].model_validate(value)


Steps = Annotated[list[Annotated[Step, PlainValidator(parse_step)]], OneOrMore, Field(min_length=1)]

Step.model_rebuild()
