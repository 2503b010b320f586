"""`approve: group` waits for one person of the group to sign yes or no."""

from typing import Annotated

from folkmoot.flow.fields import Name, OneOrMore
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.protocols.people import APPROVAL, GROUP, ask_people
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code, FolkmootError


class Approve(Step):
    kind = "approve"

    approve: Name
    escalate: Annotated[tuple[Name, ...], OneOrMore] = ()
    """The groups to ask next, each time that `timeout` passes."""

    @property
    def groups(self) -> tuple[str, ...]:
        return self.approve, *self.escalate

    async def run(self, scope: Scope) -> Json:
        job, since, answer = scope.job, scope.job.now, None
        for group in self.groups:
            until = job.now + self.timeout if self.timeout else NEVER
            question = {"group": group, "about": scope.given, "until": self.timeout and until}
            people = job.fact(GROUP, group)
            if answer := await ask_people(job, people, APPROVAL, question, scope.path, until):
                break
        scope.allowance.purse.waited += job.now - since

        if answer is None:
            raise FolkmootError(
                Code.EXPIRED, f"nobody in {', '.join(self.groups)} answered in time"
            )
        person, note = answer.envelope.sender, str(answer.value.get("note", ""))
        signed = {"by": person, "note": note}
        if not answer.value["yes"]:
            message = f"{person} said no" + (f": {note}" if note else "")
            raise FolkmootError(Code.REJECTED, message, data=signed)
        return signed
