"""`solve: skill` finds the values that cost least under every owner's private constraints."""

from collections.abc import Callable

from folkmoot.flow.fields import SkillName
from folkmoot.flow.shapes import ANY, NUMBER, TEXT, Shape, list_of, map_of
from folkmoot.flow.steps.sitting import Convened
from folkmoot.flow.steps.step import Scope
from folkmoot.protocols.assembly import Motion
from folkmoot.protocols.sitting import Terms


class Solve(Convened):
    kind = "solve"

    solve: SkillName

    def motion(self, scope: Scope) -> Motion:
        return Motion(skill=self.solve, input=scope.given, timeout=self.timeout)

    def terms_for(self, owners: int) -> Terms:
        return Terms(protocol="solve")

    @property
    def sealed(self) -> bool:
        return True

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        call(given)
        return map_of({"values": ANY, "cost": NUMBER, "owners": list_of(TEXT)})
