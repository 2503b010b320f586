"""`ask: skill` lets the agents that offer it bid. `ask: agent.skill` names one."""

from collections.abc import Sequence

from folkmoot.flow.fields import Target
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.protocols.brief import NO_BRIEF
from folkmoot.protocols.delegate import Errand, award
from folkmoot.protocols.offers import FLOW, offers
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.subjects import PLATFORM


class Ask(Step):
    kind = "ask"

    ask: Target

    def needs(self) -> Sequence[str]:
        return [self.ask]

    async def run(self, scope: Scope) -> Json:
        agent, _, skill = self.ask.rpartition(".")
        offered = offers(scope.job, skill, agent)
        # A flow needs no default timeout, as each of its own steps has one.
        timeout = self.timeout or (NEVER if offered[0].kind == FLOW else None)
        brief = NO_BRIEF if agent in PLATFORM else scope.brief
        errand = Errand(
            skill, scope.given, scope.path, scope.attempt, timeout, scope.allowance, brief
        )
        if scope.seat:
            agent = scope.seat.take(self.ask, offered) or agent
        answer = await award(scope.job, errand, only=agent)
        if scope.seat:
            scope.seat.agent, scope.seat.owner = answer.envelope.sender, answer.owner
        return answer.value
