"""`aggregate: skill` combines a number, or a list of them, from each owner."""

from collections.abc import Callable
from dataclasses import replace

from folkmoot.flow.fields import SkillName
from folkmoot.flow.shapes import ANY, NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.sitting import Convened
from folkmoot.flow.steps.step import Scope
from folkmoot.protocols.aggregate import Aggregation, Way
from folkmoot.protocols.sitting import Terms


class Aggregate(Convened, Way):
    kind = "aggregate"

    aggregate: SkillName

    def motion(self, scope: Scope) -> Aggregation:
        way = Way(**{name: getattr(self, name) for name in Way.model_fields})
        return Aggregation(skill=self.aggregate, input=scope.given, timeout=self.timeout, way=way)

    def terms_for(self, owners: int) -> Terms | None:
        self.require(owners)
        return None if self.in_the_open else self.terms(owners)

    @property
    def sealed(self) -> bool:
        return self.secure or self.private is not None

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        call(given)
        fields = {"value": ANY, "owners": list_of(TEXT), "absent": replace(map_of({}), open=True)}
        if self.secure:
            fields |= {"withstands": NUMBER, "spare": NUMBER, "disputed": list_of(TEXT)}
        if self.gossip:
            fields |= {"rounds": NUMBER, "spread": NUMBER}
        return map_of({**fields, "chosen": TEXT} if self.method == "krum" else fields)
