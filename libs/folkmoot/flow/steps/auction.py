"""`auction: skill` takes a sealed bid from every owner that offers the skill."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Self

from pydantic import model_validator

from folkmoot.flow.fields import Name, SkillName
from folkmoot.flow.shapes import ANY, NULL, NUMBER, TEXT, Shape, either, list_of, map_of
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.stated import fitting, is_written_out, standing_in, stated, written_out
from folkmoot.flow.steps.step import Scope, Template
from folkmoot.protocols.auction import Lots, Price, Reserve, Sale
from folkmoot.wire.content import Json

_AWARD = map_of({"owner": TEXT, "agent": TEXT, "lots": ANY, "price": NUMBER})
_REFUSAL = map_of({"owner": TEXT, "agent": TEXT, "reason": TEXT})


class Auction(Decision):
    kind = "auction"

    auction: SkillName
    lots: Annotated[Json, fitting(Lots)] = None
    reserve: Annotated[Json, fitting(Reserve)] = None
    lowest: bool = False
    credit: Annotated[Json, fitting(dict[str, Price])] = None
    ties: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        lots, reserve = standing_in(1, self.lots), standing_in(0, self.reserve)
        if not is_written_out(lots):
            lots = list(reserve) if reserve and isinstance(reserve, dict) else None
        terms = written_out({"lots": lots, "reserve": reserve if is_written_out(reserve) else 0})
        Sale(skill=self.auction, input=None, timeout=None, lowest=self.lowest, **terms)
        return self

    @property
    def sealed(self) -> bool:
        return True

    def _terms(self) -> dict[str, Json]:
        return {"lots": self.lots, "reserve": self.reserve, "credit": self.credit}

    def own_templates(self) -> Sequence[Template]:
        return [Template(key, value) for key, value in self._terms().items()]

    def motion(self, scope: Scope) -> Sale:
        asked = {"skill": self.auction, "input": scope.given, "timeout": self.timeout}
        rules = {"lowest": self.lowest, "ties": self.ties}
        return stated(Sale, self._terms(), scope.variables, **asked, **rules)

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        call(given)
        return map_of(
            {
                "winner": either([TEXT, NULL]),
                "price": either([NUMBER, NULL]),
                "awards": list_of(_AWARD),
                "unsold": ANY,
                "refused": list_of(_REFUSAL),
                "silent": list_of(TEXT),
            }
        )

    def owners_named(self) -> Iterator[tuple[str, str]]:
        yield from (("ties", owner) for owner in self.ties)
        if isinstance(self.credit, dict):
            yield from (("credit", owner) for owner in self.credit)
