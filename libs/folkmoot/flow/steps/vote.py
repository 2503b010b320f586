"""`vote: skill` has the negotiator put the input to every agent that offers the skill."""

from collections.abc import Sequence

from folkmoot.flow.fields import Name, SkillName
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.protocols.delegate import Errand, request
from folkmoot.protocols.vote import Motion
from folkmoot.protocols.watch import LONGEST_MS
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import NEGOTIATOR


class Vote(Step):
    kind = "vote"

    vote: SkillName
    ties: tuple[Name, ...] = ()

    def needs(self) -> Sequence[str]:
        return [self.vote]

    async def run(self, scope: Scope) -> Json:
        motion = Motion(skill=self.vote, input=scope.given, timeout=self.timeout, ties=self.ties)
        # The voters' time starts when the negotiator takes the motion, which may have to queue.
        patience = (self.timeout or LONGEST_MS) + LONGEST_MS
        errand = Errand("vote", dict(motion), scope.path, scope.attempt, patience, scope.allowance)
        return await request(scope.job, errand, NEGOTIATOR)
