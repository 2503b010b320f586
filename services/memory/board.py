"""The blackboard: the facts that stand, those that they replaced, and summaries. It does no I/O.

A shelf is where a scope's facts lie. It has the scope's name, except for a task's: see `Asker`.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from folkmoot.project.embedding import Vector
from folkmoot.protocols.memory import CONVERSATION, TASK, Conflict, Fact, clipped
from folkmoot.wire.content import encode

from .index import Index

_MOST_CONFLICTS, _CONFLICT_TOKENS = 8, 1000
_FACT_BYTES = 4096
"""Its objects, its entries here and a usual embedding."""
_BYTES_A_BYTE_OF_DATA = 24
"""At worst, as for a list of empty maps."""


@dataclass(eq=False, slots=True)
class _Held:
    fact: Fact
    shelf: str
    replaces: int
    row: int
    stands: bool = True


class Board:
    def __init__(self, keywords: float) -> None:
        self.index = Index(keywords)
        self.lasting: set[str] = set()
        """The shelves of agents, flows and teams."""
        self._held: dict[str, _Held] = {}
        self._rows: dict[int, _Held] = {}
        self._groups: dict[str, int] = {}
        self._shelves: dict[str, dict[str, _Held]] = defaultdict(dict)
        self._tasks: dict[str, set[str]] = defaultdict(set)
        self._versions: dict[tuple[str, str], list[_Held]] = {}
        self._standing: dict[tuple[str, str], list[_Held]] = {}
        self._summaries: dict[str, dict[str, Fact]] = {}
        self._bytes = Counter[str]()

    # Changes.

    def add(self, shelf: str, fact: Fact, replaces: int = 0) -> None:
        held = _Held(fact, shelf, replaces, self.index.add(_words(fact), _payer(fact)))
        self._held[fact.id] = self._rows[held.row] = self._shelves[shelf][fact.id] = held
        self._tasks[fact.task].add(fact.id)
        self._bytes[_payer(fact)] += _size(fact)
        self._groups.setdefault(shelf, len(self._groups))
        if not shelf.startswith((TASK, CONVERSATION)):
            self.lasting.add(shelf)
        if fact.key:
            self._versions.setdefault((shelf, fact.key), []).append(held)
        self._raise(held)

    def embed(self, id: str, vector: Vector) -> None:
        if held := self._held.get(id):
            self.index.embed(held.row, vector)

    def sum_up(self, shelf: str, summary: Fact) -> None:
        """A summary counts only while all that it sums up does."""
        if all(self.get(shelf, id) for id in summary.sources):
            self._summaries.setdefault(shelf, {})[summary.id] = summary
            self._bytes[_payer(summary)] += _size(summary)

    def remove(self, ids: Iterable[str]) -> None:
        """The board is then as if they had never been written."""
        keys = set()
        for held in filter(None, [self._held.pop(id, None) for id in ids]):
            fact = held.fact
            del self._rows[held.row], self._shelves[held.shelf][fact.id]
            self._tasks[fact.task].remove(fact.id)
            self.index.remove(held.row, _words(fact), _payer(fact))
            for gone in fact, *self._summaries.pop(held.shelf, {}).values():
                self._bytes[_payer(gone)] -= _size(gone)
            keys.add((held.shelf, fact.key))
        for key in keys & self._versions.keys():
            del self._standing[key]
            for held in (left := [h for h in self._versions.pop(key) if h.fact.id in self._held]):
                self._versions[key] = left
                self._raise(held)

    def erase(self, task: str) -> None:
        self.remove(self._tasks.get(task, ()))

    def _raise(self, new: _Held) -> None:
        """A fact takes the place of its author's own, and of those that it says it replaces."""
        self._stand(new, True)
        if new.fact.key:
            key = new.shelf, new.fact.key
            for old in (rivals := self._standing.get(key, [])):
                own = (old.fact.author, old.fact.owner) == (new.fact.author, new.fact.owner)
                self._stand(old, not own and old.fact.version > new.replaces)
            self._standing[key] = [*(old for old in rivals if old.stands), new]

    def _stand(self, held: _Held, stands: bool) -> None:
        held.stands = stands
        self.index.show(held.row, self._groups[held.shelf] if stands else None)

    # Questions.

    def taken_by(self, payer: str) -> int:
        """About how many bytes of RAM an owner's facts take, or a flow's."""
        return self._bytes[payer] + self.index.bytes[payer]

    def shelves(self, prefix: str) -> list[str]:
        return [shelf for shelf in self._groups if shelf.startswith(prefix)]

    def get(self, shelf: str, id: str) -> Fact | None:
        held = self._held.get(id)
        return held.fact if held and held.shelf == shelf else self.summaries(shelf).get(id)

    def summaries(self, shelf: str) -> dict[str, Fact]:
        return self._summaries.get(shelf, {})

    def facts(self, shelf: str, key: str | None = None, *, versions: bool = False) -> list[Fact]:
        """Oldest first."""
        every = self._shelves.get(shelf, {}).values()
        held = self._versions.get((shelf, key), []) if key else every
        return [each.fact for each in held if versions or each.stands]

    def last_version(self, shelf: str, key: str) -> int:
        versions = self._versions.get((shelf, key))
        return versions[-1].fact.version if versions else 0

    def search(
        self, query: str, vector: Vector | None, shelves: Collection[str], most: int
    ) -> Iterator[Fact]:
        groups = [self._groups[shelf] for shelf in shelves if shelf in self._groups]
        for row, score in self.index.search(query, vector, groups, most):
            yield replace(self.disputed(self._rows[row].fact), score=score)

    def disputed(self, fact: Fact) -> Fact:
        """A fact with its conflicts. It is untrusted if any of them is, as it quotes them."""
        held = self._held.get(fact.id)
        standing = self._standing.get((held.shelf, fact.key), []) if held and held.stands else []
        others = [each.fact for each in standing if _gist(each.fact) != _gist(fact)]
        others = others[-_MOST_CONFLICTS:]
        conflicts = (
            Conflict(f.id, f.author, clipped(f.text, _CONFLICT_TOKENS), f.version, f.task, f.source)
            for f in others
        )
        untrusted = any(each.untrusted for each in (fact, *others))
        return replace(fact, conflicts=tuple(conflicts), untrusted=untrusted) if others else fact


def _payer(fact: Fact) -> str:
    return fact.owner or fact.author


def _size(fact: Fact) -> int:
    texts = sum(map(sys.getsizeof, (fact.text, fact.key, *fact.sources)))
    return _FACT_BYTES + texts + _BYTES_A_BYTE_OF_DATA * len(encode(fact.data))


def _words(fact: Fact) -> str:
    """A key's words are searched too, but not the number of a document's passage."""
    return f"{fact.key.partition('#')[0]} {fact.text}"


def _gist(fact: Fact) -> object:
    return fact.text.casefold().split(), fact.data
