"""`assign: skill` has agents bid on a list of jobs, and gives the best matching."""

from collections.abc import Callable
from typing import Annotated

from pydantic import PositiveInt

from folkmoot.flow.fields import SkillName
from folkmoot.flow.shapes import ANY, NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.decision import Decision, portion
from folkmoot.flow.steps.step import Scope
from folkmoot.protocols.assign import MOST_JOBS, Batch
from folkmoot.wire.errors import Code, FolkmootError


class Assign(Decision):
    kind = "assign"

    assign: SkillName
    lowest: bool = False
    capacity: PositiveInt | None = None
    per_owner: Annotated[int | float, portion("jobs")] | None = None

    def motion(self, scope: Scope) -> Batch:
        if not isinstance(scope.given, list):
            remedy = 'Give the step the jobs, as in with: "${input.jobs}".'
            raise FolkmootError(Code.INVALID_INPUT, "what is to be assigned is no list", remedy)
        if len(scope.given) > MOST_JOBS:
            message = f"there are {len(scope.given):,} jobs, and a batch takes {MOST_JOBS}"
            raise FolkmootError(Code.TOO_LARGE, message, "Assign them in a `loop`.")
        return Batch(
            skill=self.assign,
            input=scope.given,
            timeout=self.timeout,
            lowest=self.lowest,
            capacity=self.capacity,
            per_owner=self.per_owner,
        )

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        call(given)
        job, party = given.items or ANY, {"agent": TEXT, "owner": TEXT}
        return map_of(
            {
                "assignments": list_of(
                    map_of({"index": NUMBER, "job": job, "bid": NUMBER} | party)
                ),
                "unassigned": list_of(job),
                "total": NUMBER,
                "refused": list_of(map_of({"reason": TEXT} | party)),
                "silent": list_of(TEXT),
            }
        )
