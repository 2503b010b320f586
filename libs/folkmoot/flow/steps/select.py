"""`select` gets several answers side by side, and keeps one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.meaning import Meanings
from folkmoot.flow.steps.pattern import Pattern, Speech, minute
from folkmoot.flow.steps.role import MOST_SEATS, Role, Roles, check_seats
from folkmoot.flow.steps.step import Block, Scope, Step, sparing
from folkmoot.flow.steps.verdict import judged, leaders, record_outcome
from folkmoot.mechanisms.consensus import medoid


class Select(Pattern):
    kind = "select"

    select: Roles
    n: int | None = Field(default=None, ge=1, le=MOST_SEATS)
    by: Literal["agreement", "judge", "hidden"] | None = None
    judge: Role | None = None
    nli: Role | None = None

    @property
    def method(self) -> str:
        return self.by or ("judge" if self.judge else "hidden" if self._unwritten else "agreement")

    @property
    def by_cache(self) -> bool:
        return super().by_cache or self.by == "hidden"

    @property
    def _unwritten(self) -> bool:
        """Only the winner is put into words."""
        return self.handoff == "kv" and self.latent > 0

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        check_seats(self.select, self.n)
        if (self.method == "judge") != bool(self.judge):
            raise ValueError("`by: judge` and a `judge` go together")
        if self._unwritten and (
            self.method == "agreement" or self.nli or isinstance(self.judge, Approve)
        ):
            raise ValueError("latent answers have no words to compare or to show. Add `latent: 0`")
        return self

    def answering(self) -> Sequence[Block]:
        return [Block(self.kind, [role], n) for n, role in enumerate(self.select)]

    def assisting(self) -> dict[str, Step | None]:
        return {"judge": self.judge, "nli": self.nli}

    async def decide(self, scope: Scope) -> Speech:
        seats = self.seats(self.select, self.n, scope)
        turns = {n: (*seated, self.told(scope.brief)) for n, seated in enumerate(seats)}
        sample = partial(self.panel, part="candidate", turns=turns)
        more_follows = self.judge or self.nli or self._unwritten
        heard: dict[int, Speech] = await (
            sparing(scope, 3, sample) if more_follows else sample(scope)
        )
        if self._unwritten:
            return await self._put_into_words(scope, heard, [role for role, _ in seats])
        speeches = list((await Meanings(self, self.nli, scope).unify(heard)).values())
        winner = await self._pick(scope, speeches)
        record_outcome(scope, self.kind, self.method, winner, speeches)
        return winner

    async def _pick(self, scope: Scope, speeches: Sequence[Speech]) -> Speech:
        if self.judge:
            return await judged(self, self.judge, scope, leaders(speeches))
        if self.method == "hidden":
            return speeches[medoid([each.summary for each in speeches])]
        return leaders(speeches)[0]

    async def _put_into_words(
        self, scope: Scope, heard: dict[int, Speech], roles: Sequence[Step]
    ) -> Speech:
        # With no words to compare, each sample stands for itself.
        winner = await self._pick(scope, [replace(each, position=n) for n, each in heard.items()])
        says = f"select chose sample {winner.position} of {len(heard)} by {self.method}"
        minute(scope, self.kind, says, by=self.method, sample=winner.position, samples=len(heard))
        brief = self.told(scope.brief, "conclude", after=winner, aloud=True)
        return await self.hear(
            roles[winner.position], replace(scope, brief=brief), "winner", winner.seat
        )
