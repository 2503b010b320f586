"""Plurality voting, counted in owners."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from folkmoot.wire.content import digest


@dataclass(frozen=True, slots=True)
class Count:
    answer: bytes
    owners: tuple[str, ...]


def tally(answers: Mapping[str, Sequence[bytes]], ties: Sequence[str] = ()) -> list[Count]:
    """Count what each owner's agents answered, one ballot an owner, the winner first.

    A tie goes to the answer of the earliest owner in `ties`, and then to the lowest SHA-256.
    Neither depends on who answered first.
    """
    backers: dict[bytes, list[str]] = {}
    for owner in sorted(answers):
        if answers[owner]:
            backers.setdefault(_ballot(answers[owner]), []).append(owner)

    def rank(count: Count) -> tuple[int, int, bytes]:
        first = next((n for n, owner in enumerate(ties) if owner in count.owners), len(ties))
        return -len(count.owners), first, digest(count.answer)

    return sorted((Count(answer, tuple(owners)) for answer, owners in backers.items()), key=rank)


def _ballot(answers: Sequence[bytes]) -> bytes:
    votes = Counter(answers)
    return min(votes, key=lambda answer: (-votes[answer], digest(answer)))
