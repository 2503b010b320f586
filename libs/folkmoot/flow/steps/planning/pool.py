"""What `auto` asks of the memory service. It goes on without, where there is none or it is down."""

from dataclasses import asdict, dataclass, replace
from fractions import Fraction

from pydantic import TypeAdapter

from folkmoot.flow.steps.planning.menu import Entry
from folkmoot.flow.steps.step import Scope
from folkmoot.mechanisms.likeness import closeness, words
from folkmoot.mechanisms.precedent import Approach, Precedent
from folkmoot.protocols.delegate import Errand, request
from folkmoot.protocols.offers import offers
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import MEMORY

_PATIENCE_MS = 30_000
_QUERY_CHARACTERS = 2000
_SHARE = 1000
"""Memory spends nothing, and would keep what it was handed if it went silent."""
_PRECEDENTS = TypeAdapter(list[Precedent])


@dataclass(slots=True)
class Pool:
    scope: Scope
    name: str
    trouble: str = ""
    """Why it cannot be consulted, once that is known."""

    async def fits(self, entries: list[Entry]) -> dict[str, Fraction]:
        """How like the query each description is, the best first. Equals keep their order."""
        among = {entry.skill: entry.description for entry in entries}
        if len(among) > 1 and (found := await self._ask("similar", "route", among=among)):
            scores = {each["name"]: Fraction(each["score"]) for each in found["ranked"]}
        else:
            sought = words(self._query)
            scores = {skill: closeness(sought, words(among[skill])) for skill in among}
        return dict(sorted(((s, scores[s]) for s in among), key=lambda each: -each[1]))

    async def precedents(self) -> list[Precedent]:
        found = await self._ask("precedents", "recall", pool=self.name)
        return _PRECEDENTS.validate_python(found["precedents"]) if found else []

    async def learn(self, approach: Approach, *, failed: bool) -> None:
        said = {"pool": self.name, "approach": asdict(approach), "failed": failed}
        await self._ask("experience", "failure" if failed else "experience", **said)

    @property
    def _query(self) -> str:
        return " ".join(words(self.scope.given))[:_QUERY_CHARACTERS] or "-"

    async def _ask(self, skill: str, step: str, **input: Json) -> Json:
        if self.trouble:
            return None
        scope = replace(self.scope, path=f"{self.scope.path}/{step}")
        share, input = scope.allowance.share(_SHARE), {"query": self._query, **input}
        try:
            offers(scope.job, skill, MEMORY)  # Raises if the project has none.
            errand = Errand(skill, input, scope.path, scope.attempt, _PATIENCE_MS, share)
            return await request(scope.job, errand, MEMORY)
        except FolkmootError as error:
            self.trouble = error.message
            return None
        finally:
            scope.allowance.purse.put_back(share.purse)
