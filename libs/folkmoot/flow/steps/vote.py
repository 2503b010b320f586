"""`vote: skill` has the negotiator put the input to every agent that offers the skill."""

from collections.abc import Callable, Iterator

from folkmoot.flow.fields import Name, SkillName
from folkmoot.flow.shapes import NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.step import Scope
from folkmoot.protocols.vote import Poll


class Vote(Decision):
    kind = "vote"

    vote: SkillName
    ties: tuple[Name, ...] = ()

    def motion(self, scope: Scope) -> Poll:
        return Poll(skill=self.vote, input=scope.given, timeout=self.timeout, ties=self.ties)

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        answer = call(given)
        count = map_of({"answer": answer, "votes": NUMBER, "owners": list_of(TEXT)})
        return map_of({"winner": answer, "support": NUMBER, "tally": list_of(count)})

    def owners_named(self) -> Iterator[tuple[str, str]]:
        return (("ties", owner) for owner in self.ties)
