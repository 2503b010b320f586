"""`ask: skill` lets the agents that offer it bid. `ask: agent.skill` names one."""

from collections.abc import Sequence

from folkmoot.flow.fields import Target
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.protocols.delegate import Errand, delegate
from folkmoot.protocols.offers import FLOW, offers
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER


class Ask(Step):
    kind = "ask"

    ask: Target

    def needs(self) -> Sequence[str]:
        return [self.ask]

    async def run(self, scope: Scope) -> Json:
        agent, _, skill = self.ask.rpartition(".")
        # A flow needs no default timeout, as each of its own steps has one.
        is_flow = offers(scope.job, skill, agent)[0].kind == FLOW
        timeout = self.timeout or (NEVER if is_flow else None)
        errand = Errand(skill, scope.given, scope.path, scope.attempt, timeout, scope.allowance)
        return await delegate(scope.job, errand, only=agent)
