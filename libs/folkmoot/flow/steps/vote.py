"""`vote: skill` has the negotiator put the input to every agent that offers the skill."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

from folkmoot.flow.fields import Name, SkillName
from folkmoot.flow.shapes import ANY, NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.decision import Decision, Options, OwnerWeights, listed, portion
from folkmoot.flow.steps.step import Scope, Template
from folkmoot.mechanisms.voting import MOST_OPTIONS, Method
from folkmoot.protocols.vote import RULES, Poll
from folkmoot.wire.content import Json


class Vote(Decision):
    kind = "vote"
    passes_briefs = True

    vote: SkillName
    ties: tuple[Name, ...] = ()
    method: Method | None = None
    options: Options = None
    abstain: Json = None
    quorum: Annotated[int | float, portion("owners")] | None = None
    weights: OwnerWeights = None

    def own_templates(self) -> Sequence[Template]:
        return [Template("options", self.options)]

    def motion(self, scope: Scope) -> Poll:
        return Poll(
            skill=self.vote,
            input=scope.given,
            timeout=self.timeout,
            ties=self.ties,
            method=self.method,
            options=listed("options", self.options, scope, MOST_OPTIONS),
            abstain=(self.abstain,) if "abstain" in self.model_fields_set else (),
            quorum=self.quorum,
            weights=self.weights,
        )

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        answer, owners = call(given), list_of(TEXT)
        answer = ANY if self.method or self.options else answer
        count = {"answer": answer, "votes": NUMBER, "owners": owners}
        count |= {"score": NUMBER} if self.method in ("borda", "schulze") else {}
        missing = ("abstained", "spoilt", "absent") if RULES & self.model_fields_set else ()
        result = {"winner": answer, "support": NUMBER, "tally": list_of(map_of(count))}
        return map_of(result | dict.fromkeys(missing, owners))

    def owners_named(self) -> Iterator[tuple[str, str]]:
        yield from (("ties", owner) for owner in self.ties)
        if isinstance(self.weights, dict):
            yield from (("weights", owner) for owner in self.weights)
