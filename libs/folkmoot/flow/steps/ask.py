"""`ask: skill` lets the agents that offer it bid. `ask: agent.skill` names one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import Section, Target
from folkmoot.flow.steps.step import Scope, Step, Template
from folkmoot.mechanisms.bidding import Criteria
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.brief import NO_BRIEF
from folkmoot.protocols.delegate import Errand, award
from folkmoot.protocols.offers import FLOW, offers
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NAME, PLATFORM


class Weights(Section):
    """Of the parts of a bid. One that is left out does not count."""

    capability: float = Field(default=0, ge=0, le=10**6)
    availability: float = Field(default=0, ge=0, le=10**6)
    trust: float = Field(default=0, ge=0, le=10**6)

    @property
    def criteria(self) -> Criteria:
        return Criteria(*(round(WHOLE * getattr(self, part)) for part in Criteria._fields))

    @model_validator(mode="after")
    def _some(self) -> Self:
        if not any(self.criteria):
            raise ValueError("give one of capability, availability and trust 0.001 or more")
        return self


class Ask(Step):
    kind = "ask"

    ask: Target
    agent: str | None = None
    """An expression that names the agent, such as the one that a job was assigned to."""
    weights: Weights | None = None

    def own_templates(self) -> Sequence[Template]:
        return [Template("agent", self.agent)]

    @model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.agent is not None and "." in self.ask:
            raise ValueError("it names an agent twice; write only the skill after `ask`")
        return self

    def needs(self) -> Sequence[str]:
        return [self.ask]

    async def run(self, scope: Scope) -> Json:
        agent, _, skill = self.ask.rpartition(".")
        agent = agent or self._named(scope)
        offered = offers(scope.job, skill, agent)
        # A flow needs no default timeout, as each of its own steps has one.
        timeout = self.timeout or (NEVER if offered[0].kind == FLOW else None)
        brief = NO_BRIEF if agent in PLATFORM else scope.brief
        errand = Errand(
            skill, scope.given, scope.path, scope.attempt, timeout, scope.allowance, brief
        )
        if self.weights:
            errand = replace(errand, criteria=self.weights.criteria)
        if scope.seat:
            agent = scope.seat.take(self.ask, offered) or agent
        answer = await award(scope.job, errand, only=agent)
        if scope.seat:
            scope.seat.agent, scope.seat.owner = answer.envelope.sender, answer.owner
        return answer.value

    def _named(self, scope: Scope) -> str:
        if self.agent is None:
            return ""
        name = render(self.agent, scope.variables)
        if not (isinstance(name, str) and NAME.fullmatch(name)) or name in PLATFORM:
            raise FolkmootError(Code.UNKNOWN_NAME, f"`agent` is {str(name)[:64]!r}, which is none")
        return name
