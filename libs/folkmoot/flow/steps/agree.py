"""`agree: skill` has the owners settle on one of their answers."""

from collections.abc import Callable

from pydantic import Field

from folkmoot.flow.fields import SkillName
from folkmoot.flow.shapes import ANY, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.sitting import Convened
from folkmoot.flow.steps.step import Scope
from folkmoot.protocols.agree import Question, terms_of
from folkmoot.protocols.sitting import MOST_PARTIES, Terms


class Agree(Convened):
    kind = "agree"

    agree: SkillName
    byzantine: int | None = Field(default=None, ge=0, le=(MOST_PARTIES - 1) // 3)

    def motion(self, scope: Scope) -> Question:
        return Question(
            skill=self.agree, input=scope.given, timeout=self.timeout, byzantine=self.byzantine
        )

    def terms_for(self, owners: int) -> Terms:
        return terms_of(self.byzantine, owners)

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        proof = {"by": TEXT} if self.byzantine is None else {"certificate": ANY}
        return map_of({"value": call(given), "owners": list_of(TEXT), **proof})
