"""The coordinator's script: run the flow that a request names."""

from dataclasses import replace
from functools import cached_property, lru_cache, partial

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import Duration, Name, Section
from folkmoot.flow.schema import Schema, require
from folkmoot.flow.steps.step import Scope, Steps, in_order, sparing
from folkmoot.flow.variant import as_opened
from folkmoot.protocols.brief import BRIEFED, NO_BRIEF, Order, admit_brief
from folkmoot.protocols.budget import MICROS, Allowance
from folkmoot.protocols.job import Job
from folkmoot.protocols.perform import BROADCAST, HANDLER, emitted
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import NEVER, error_as_json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR

DEFINITION = "flow"
"""The fact that holds a flow as written. It is journaled, so a task keeps the one it began with."""


class Budget(Section):
    tokens: PositiveInt | None = Field(default=None, lt=NEVER)
    money: PositiveFloat | None = Field(default=None, le=10**9)
    seconds: Duration | None = None
    depth: PositiveInt | None = Field(default=None, le=1000)
    hops: PositiveInt | None = Field(default=None, lt=NEVER)


class Flow(Section):
    description: str = ""
    """What outside agents are told that it does."""
    input: Schema | None = None
    output: Schema | None = None
    budget: Budget = Field(default_factory=Budget)
    callers: list[str] | None = None
    coordinator: Name = COORDINATOR
    steps: Steps
    finally_: Steps | None = Field(default=None, alias="finally")
    return_: Json = Field(default=None, alias="return")

    @cached_property
    def ids(self) -> list[str]:
        return [id for step in (*self.steps, *(self.finally_ or ())) for id in step.ids()]


async def conduct(job: Job) -> Json:
    name, input, brief = job.served.skill, job.input, NO_BRIEF
    if job.opening.envelope.ontology == BRIEFED:
        admit_brief(job, job.opening)
        order = Order.of(job.opening)
        input, brief = order.input, order.brief
    definition = as_opened(job.fact(DEFINITION, name), job.opening)
    try:
        # A skill that is asked for by name is a flow of one step, run for whoever asked.
        flow = _parse(encode(definition or {"steps": [{"ask": name}]}))
    except ValidationError:
        raise FolkmootError(Code.UNKNOWN_NAME, f"there is no flow or skill {name!r}") from None
    job.admit_caller(flow.callers)
    require(input, flow.input, Code.INVALID_INPUT, f"the input of {name}")

    names = {"input": input}
    if name.startswith(BROADCAST):
        names["event"] = emitted(job.opening)
    elif definition and not name.startswith(HANDLER):
        job.acting_for = [name]
    path = f"{job.served.step}/{name}" if job.served.step else name
    scope = Scope(job, path, input, names, dict.fromkeys(flow.ids), _allowance(job, flow.budget))
    scope = replace(scope, brief=brief)

    output, failure = None, None
    try:
        output = await job.guarded(_main(name, flow, scope))
    except FolkmootError as error:
        failure = error
    try:
        await _tidy_up(flow, scope, failure)
    except FolkmootError as error:
        failure = failure or error

    job.spent.waited = scope.allowance.purse.waited
    if failure and failure.code == Code.CANCELLED:
        produced = {id: result for id, result in scope.results.items() if result is not None}
        raise FolkmootError(failure.code, failure.message, data={"steps": produced})
    if failure:
        raise failure
    return output


async def _main(name: str, flow: Flow, scope: Scope) -> Json:
    steps = partial(in_order, flow.steps)
    output = await (sparing(scope, 4, steps) if flow.finally_ else steps(scope))
    if "return_" in flow.model_fields_set:
        output = render(flow.return_, scope.variables)
    require(output, flow.output, Code.INVALID_OUTPUT, f"the output of {name}")
    return output


async def _tidy_up(flow: Flow, scope: Scope, failure: FolkmootError | None) -> None:
    """`finally` runs however the flow ended, so even when its time has run out."""
    if flow.finally_:
        scope = scope.naming(error=error_as_json(failure) if failure else None)
        allowance = replace(scope.allowance, due=NEVER)
        await in_order(
            flow.finally_, replace(scope, path=f"{scope.path}/finally", allowance=allowance)
        )


def _allowance(job: Job, budget: Budget) -> Allowance:
    """A flow's budget can only narrow what its caller granted."""
    granted = Allowance.granted_by(job.opening)
    granted.purse.narrow("tokens", budget.tokens)
    granted.purse.narrow("micros", round(budget.money * MICROS) if budget.money else None)
    granted.purse.narrow("hops", budget.hops)
    depth = budget.depth or granted.depth
    if job.opening.envelope.budget.HasField("depth"):
        depth = min(depth, granted.depth)
    return replace(granted, depth=depth).until(job.now + (budget.seconds or NEVER))


@lru_cache(maxsize=256)
def _parse(definition: bytes) -> Flow:
    return Flow.model_validate(decode(definition))


flow_machine = partial(Job, "flow/1", conduct)
