"""The coordinator's script: run the flow that a request names."""

from functools import lru_cache, partial

from pydantic import Field, PositiveInt

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import Duration, Section
from folkmoot.flow.schema import Schema, require
from folkmoot.flow.steps.step import Scope, Steps, in_order
from folkmoot.protocols.budget import Allowance, Purse
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code

DEFINITION = "flow"
"""The fact that holds a flow as written. It is journaled, so a task keeps the one it began with."""


class Budget(Section):
    tokens: PositiveInt | None = Field(default=None, lt=NEVER)
    seconds: Duration | None = None
    depth: PositiveInt | None = Field(default=None, le=1000)


class Flow(Section):
    input: Schema | None = None
    output: Schema | None = None
    budget: Budget = Field(default_factory=Budget)
    steps: Steps
    return_: Json = Field(None, alias="return")


async def conduct(job: Job) -> Json:
    name, input = job.served.skill, job.input
    # A skill that is run by its bare name is a flow of one step.
    flow = _parse(encode(job.fact(DEFINITION, name) or {"steps": [{"ask": name}]}))
    require(input, flow.input, Code.INVALID_INPUT, f"the input of {name}")

    path = f"{job.served.step}/{name}" if job.served.step else name
    scope = Scope(job, path, input, {}, _allowance(job, flow.budget))
    output = await in_order(flow.steps, scope)
    if "return_" in flow.model_fields_set:
        output = render(flow.return_, scope.variables)
    require(output, flow.output, Code.INVALID_OUTPUT, f"the output of {name}")
    return output


def _allowance(job: Job, budget: Budget) -> Allowance:
    """A flow's budget can only narrow what its caller granted."""
    granted = Allowance.granted_by(job.opening)
    depth = budget.depth or granted.depth
    if job.opening.envelope.budget.HasField("depth"):
        depth = min(depth, granted.depth)
    tokens = [limit for limit in (granted.purse.tokens, budget.tokens) if limit is not None]
    allowance = Allowance(granted.deadline, depth, Purse(min(tokens, default=None)))
    return allowance.until(job.now + (budget.seconds or NEVER))


@lru_cache(maxsize=256)
def _parse(definition: bytes) -> Flow:
    return Flow.model_validate(decode(definition))


FLOW = "flow/1"
flow_machine = partial(Job, FLOW, conduct)
