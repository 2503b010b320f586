"""`hold: resource` runs its `steps` under a lease, which no more tasks share than it has units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import Duration, OneOrMore
from folkmoot.flow.steps.step import Block, Scope, Step, Steps, Template, in_order
from folkmoot.protocols.hold import LONGEST_LEASE_MS, MOST_RESOURCES, Lease, veiled
from folkmoot.protocols.watch import LONGEST_MS
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NAME

_MOST_NAME = 256


class _Done(FolkmootError):
    """Stops the keeping of the lease, once the steps have ended."""


class Hold(Step):
    kind = "hold"

    hold: Annotated[list[str], OneOrMore, Field(min_length=1, max_length=MOST_RESOURCES)]
    steps: Steps
    lease: Duration = Field(default=600_000, le=LONGEST_LEASE_MS)

    @property
    def pools(self) -> list[str]:
        """The resources that it names outright, without their keys."""
        return [pool for name in self.hold if "${" not in (pool := name.partition("/")[0])]

    def inner(self) -> Sequence[Block]:
        return [Block("steps", self.steps, names=["leases"])]

    def own_templates(self) -> Sequence[Template]:
        return [Template(self.kind, self.hold)]

    async def run(self, scope: Scope) -> Json:
        scope, job, names = self.limited(scope), scope.job, self._names(scope)
        lease, around = Lease(job, names, scope.path, scope.attempt), scope.allowance.leases
        deadline = min(scope.allowance.deadline, job.now + (self.timeout or LONGEST_MS))
        token, until = await lease.take(self.lease, sorted(set(around.values())), deadline)

        # Its skills are given the lease's end as their deadline, so they stop even if this does.
        held = {**around, **dict.fromkeys(map(veiled, names), token)}
        cutoff = min(scope.allowance.cutoff, until)
        inside = replace(scope, allowance=replace(scope.allowance, leases=held, cutoff=cutoff))
        inside = inside.naming(leases=scope.names.get("leases", {}) | dict.fromkeys(names, token))

        async def work() -> None:
            raise _Done(Code.CANCELLED, "", data=await in_order(self.steps, inside))

        try:
            await job.gather([work(), lease.keep(token, until)])
        except _Done as done:
            if job.now >= until:  # After an outage, an answer may be heard before the alarm.
                raise lease.expired() from None
            return done.data
        except FolkmootError as error:
            if error.code == Code.TIMEOUT and job.now >= until:
                raise lease.expired() from None
            raise

    def _names(self, scope: Scope) -> list[str]:
        rendered = render(self.hold, scope.variables)
        names = [name for each in rendered for name in (each if isinstance(each, list) else [each])]
        if not 0 < len(names) <= MOST_RESOURCES:
            message = f"a step holds 1 to {MOST_RESOURCES} resources, and this has {len(names)}"
            raise FolkmootError(Code.INVALID_INPUT, message)
        for name in names:
            named = isinstance(name, str) and len(name) <= _MOST_NAME and not name.endswith("/")
            if not (named and NAME.fullmatch(name.partition("/")[0])):
                message = f"{str(name)[:40]!r} is not the name of a resource"
                raise FolkmootError(Code.INVALID_INPUT, message, "Write name, or name/key.")
        return names
