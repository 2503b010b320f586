"""What a conversation has settled, and how far back to go when two of its messages disagree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from folkmoot.mechanisms.positions import plain
from folkmoot.wire.content import Json, encode


@dataclass(frozen=True, slots=True)
class Statement:
    agent: str
    terms: Mapping[str, Json]
    binding: bool = False
    """It cannot be taken back: it was agreed beforehand, or acted on."""


@dataclass(frozen=True, slots=True)
class Dispute:
    term: str
    agent: str
    """Who said it first."""
    settled: Json
    said: Json


def settled(statements: Sequence[Statement]) -> dict[str, Json]:
    """Each term, as it was first stated."""
    return {term: value for each in reversed(statements) for term, value in each.terms.items()}


def disputes(
    before: Sequence[Statement], terms: Mapping[str, Json], *, exact: bool
) -> list[Dispute]:
    def form(value: Json) -> bytes:
        return encode(value if exact else plain(value))

    found = []
    for term, said in sorted(terms.items()):
        first = next((each for each in before if term in each.terms), None)
        if first and form(first.terms[term]) != form(said):
            found.append(Dispute(term, first.agent, first.terms[term], said))
    return found


def confirmed(statements: Sequence[Statement]) -> int:
    """How many stand, from the first. One stands if it or a later one is binding, or if each of
    its terms is in another too. They must not dispute each other."""
    bound = max((n + 1 for n, each in enumerate(statements) if each.binding), default=0)
    stated = Counter(term for each in statements for term in each.terms)
    for n in range(bound, len(statements)):
        if any(stated[term] < 2 for term in statements[n].terms):
            return n
    return len(statements)
