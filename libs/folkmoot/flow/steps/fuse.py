"""`fuse: skill` combines the owners' evidence, and sends a high conflict on to other steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pydantic import Field, field_validator

from folkmoot.flow.fields import SkillName
from folkmoot.flow.shapes import ANY, BOOLEAN, NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.decision import Decision, Options, OwnerWeights, listed
from folkmoot.flow.steps.step import Block, Scope, Steps, Template, in_order, sparing
from folkmoot.mechanisms.dempster import Rule
from folkmoot.protocols.fuse import EITHER, MOST_HYPOTHESES, Hearing
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Fuse(Decision):
    kind = "fuse"
    passes_briefs = True

    fuse: SkillName
    rule: Rule = "dempster"
    options: Options = None
    weights: OwnerWeights = None
    max_conflict: float = Field(default=0.9, ge=0, le=1)
    escalate: Steps | None = None

    @field_validator("weights")
    @classmethod
    def _reliabilities(cls, weights: Json) -> Json:
        if isinstance(weights, dict) and any(weight > 1 for weight in weights.values()):
            raise ValueError("here a weight is how far an owner is relied on, from 0 to 1")
        return weights

    def inner(self) -> Sequence[Block]:
        return [Block("escalate", self.escalate, names=["fusion"])] if self.escalate else ()

    def own_templates(self) -> Sequence[Template]:
        return [Template("options", self.options)]

    def motion(self, scope: Scope) -> Hearing:
        options = listed("options", self.options, scope, MOST_HYPOTHESES)
        if not all(isinstance(o, str) and o == o.strip() and EITHER not in o for o in options):
            message = f"`options` are names, with no {EITHER} in them or space around them"
            raise FolkmootError(Code.INVALID_INPUT, message, "Put numbers in quotes.")
        return Hearing(
            skill=self.fuse,
            input=scope.given,
            timeout=self.timeout,
            rule=self.rule,
            options=options,
            weights=self.weights,
        )

    async def run(self, scope: Scope) -> Json:
        hear = partial(Decision.run, self)
        fusion = await (sparing(scope, 2, hear) if self.escalate else hear(scope))
        if fusion["conflict"] <= self.max_conflict:
            return {**fusion, "escalated": False, "ruling": None}
        if not self.escalate:
            raise FolkmootError(
                Code.HIGH_CONFLICT,
                f"the evidence on {self.fuse} conflicts by {fusion['conflict']}, "
                f"and `max_conflict` is {self.max_conflict}",
                "Give the step `escalate`, such as {approve: leads}.",
                fusion,
            )
        further = replace(scope.naming(fusion=fusion), path=f"{scope.path}/escalate")
        ruling = await in_order(self.escalate, further)
        winner = fusion["winner"] if isinstance(self.escalate[-1], Approve) else ruling
        return {**fusion, "winner": winner, "escalated": True, "ruling": ruling}

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        call(given)
        open = dict.fromkeys(("winner", "ruling", "belief", "plausibility"), ANY)
        refusal = map_of(dict.fromkeys(("owner", "agent", "reason"), TEXT))
        parties = {"owners": list_of(TEXT), "absent": list_of(TEXT), "refused": list_of(refusal)}
        return map_of({**open, **parties, "conflict": NUMBER, "escalated": BOOLEAN})

    def owners_named(self) -> Iterator[tuple[str, str]]:
        if isinstance(self.weights, dict):
            yield from (("weights", owner) for owner in self.weights)
