"""`negotiate: skill` has the owners that offer the skill bargain over issues, and sign a deal."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Self

from pydantic import model_validator

from folkmoot.flow.fields import Duration, SkillName
from folkmoot.flow.shapes import ANY, BOOLEAN, NULL, NUMBER, TEXT, Shape, either, map_of
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.stated import fitting, is_written_out, standing_in, stated, written_out
from folkmoot.flow.steps.step import Scope, Template
from folkmoot.protocols.agenda import Constraints, Issues
from folkmoot.protocols.moves import Turn
from folkmoot.protocols.negotiate import Parties, Private, Rounds, Talks
from folkmoot.wire.content import Json

_ANY_ISSUE = {"max": 0}


class Negotiate(Decision):
    kind = "negotiate"

    negotiate: SkillName
    issues: Annotated[Json, fitting(Issues)]
    constraints: Annotated[Json, fitting(Constraints)] = None
    parties: Annotated[Json, fitting(Parties)] = None
    private: Annotated[Json, fitting(Private)] = None
    rounds: Annotated[Json, fitting(Rounds)] = None
    turn_timeout: Duration | None = None
    mediate: bool = False

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.private and "with_" not in self.model_fields_set:
            raise ValueError(
                "without a `with`, every party is given the whole input, private parts and all. "
                "Say what they may all see, or write `with: null`."
            )
        issues, private = standing_in(_ANY_ISSUE, self.issues), standing_in(None, self.private)
        terms = written_out({**self._terms(), "issues": issues, "private": private})
        if "issues" not in terms:
            terms["issues"], terms["constraints"] = {"any": _ANY_ISSUE}, {}
        elif isinstance(self.constraints, dict):
            sums = {key: _sum_alone(each) for key, each in self.constraints.items()}
            terms["constraints"] = written_out(sums)
        Talks(skill=self.negotiate, input=None, timeout=None, **terms)
        return self

    @property
    def sealed(self) -> bool:
        return True

    def _terms(self) -> dict[str, Json]:
        keys = "issues", "constraints", "parties", "private", "rounds", "turn_timeout", "mediate"
        return {key: getattr(self, key) for key in keys}

    def own_templates(self) -> Sequence[Template]:
        return [Template(key, value) for key, value in self._terms().items()]

    def motion(self, scope: Scope) -> Talks:
        asked = {"skill": self.negotiate, "input": scope.given, "timeout": self.timeout}
        return stated(Talks, self._terms(), scope.variables, **asked)

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        told = [key for key in Turn.model_fields if key != "private" or self.private]
        call(map_of({**dict.fromkeys(told, ANY), "input": given}))
        deal = map_of(dict.fromkeys(self.issues, ANY)) if isinstance(self.issues, dict) else ANY
        contract = map_of({"id": TEXT, "signed": ANY})
        optional = {"deal": deal, "contract": contract, "by": TEXT, "reason": TEXT}
        optional["pareto_optimal"] = BOOLEAN
        fields = {key: either([shape, NULL]) for key, shape in optional.items()}
        return map_of({**fields, "ended": TEXT, "turns": NUMBER})

    def owners_named(self) -> Iterator[tuple[str, str]]:
        parties = self.parties if isinstance(self.parties, list) else []
        yield from (("parties", owner) for owner in parties if is_written_out(owner))
        if isinstance(self.private, dict):
            yield from (("private", owner) for owner in self.private)


def _sum_alone(constraint: Json) -> Json:
    """Its bounds have no bearing on the issues that it names."""
    if not isinstance(constraint, dict):
        return constraint
    return {"sum": standing_in(1, constraint["sum"]), "max": 0}
