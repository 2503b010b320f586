"""Counting ballots, one an owner. Weights are whole numbers, so every machine counts alike."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from folkmoot.wire.content import digest

K = TypeVar("K", bound=Hashable)

MOST_OPTIONS = 64
"""In a ranking. Schulze's method takes the cube of it."""

Method: TypeAlias = Literal["plurality", "majority", "borda", "schulze"]
Ranking: TypeAlias = tuple[bytes, ...]
"""Answers, the best first. Those left out are equal, and below the rest."""


@dataclass(frozen=True, slots=True)
class Count:
    answer: bytes
    owners: tuple[str, ...]
    """Those whose first choice it is."""
    votes: int
    """Their weight."""
    score: int
    """Its votes, its Borda points, or how many others it beats by Schulze's method."""


def commonest(rankings: Iterable[Ranking]) -> Ranking:
    """An owner's ballot: what most of its agents gave."""
    given = Counter(rankings)
    return min(given, key=lambda ranking: (-given[ranking], digest(*ranking)))


def tally(
    ballots: Mapping[str, Ranking],
    weights: Mapping[str, int],
    method: Method = "plurality",
    ties: Sequence[str] = (),
    options: Sequence[bytes] = (),
) -> list[Count]:
    """The winner first.

    A tie goes to the answer that the earliest owner in `ties` prefers, and then to the lowest
    SHA-256. Neither depends on who answered first.
    """
    backers: dict[bytes, list[str]] = {}
    for owner in sorted(ballots):
        backers.setdefault(ballots[owner][0], []).append(owner)
    votes = {answer: sum(weights[o] for o in owners) for answer, owners in backers.items()}
    cast = _weighed((ballots[owner], weights[owner]) for owner in ballots)
    scores = votes
    if method in _SCORES:
        scores = _SCORES[method](cast, options or _slate(cast))

    def rank(answer: bytes) -> tuple[int, list[int], bytes]:
        casting = [_place(answer, ballots[owner]) for owner in ties if owner in ballots]
        return -scores[answer], casting, digest(answer)

    return [
        Count(answer, tuple(backers.get(answer, ())), votes.get(answer, 0), scores[answer])
        for answer in sorted(scores, key=rank)
    ]


def _borda(cast: Mapping[Ranking, int], options: Sequence[bytes]) -> dict[bytes, int]:
    """A ranked option gets a point for each option below it."""
    points = dict.fromkeys(options, 0)
    for ranking, weight in cast.items():
        for place, answer in enumerate((each for each in ranking if each in points), 1):
            points[answer] += weight * (len(options) - place)
    return points


def _schulze(cast: Mapping[Ranking, int], options: Sequence[bytes]) -> dict[bytes, int]:
    """One option beats another if its chain of wins to it has the stronger weakest link."""
    each = range(len(options))
    prefer = [[0] * len(options) for _ in each]
    for ranking, weight in cast.items():
        places = [_place(answer, ranking) for answer in options]
        for a in each:
            for b in each:
                prefer[a][b] += weight * (places[a] < places[b])
    path = [[prefer[a][b] if prefer[a][b] > prefer[b][a] else 0 for b in each] for a in each]
    for via in each:
        for a in each:
            path[a] = [max(path[a][b], min(path[a][via], path[via][b])) for b in each]
    return {options[a]: sum(path[a][b] > path[b][a] for b in each) for a in each}


_SCORES = {"borda": _borda, "schulze": _schulze}


def _slate(cast: Mapping[Ranking, int]) -> list[bytes]:
    """With no options given, they are the answers that most weight has ranked."""
    named = _weighed((answer, weight) for ranking, weight in cast.items() for answer in ranking)
    return sorted(named, key=lambda answer: (-named[answer], digest(answer)))[:MOST_OPTIONS]


def _weighed(pairs: Iterable[tuple[K, int]]) -> dict[K, int]:
    sums: dict[K, int] = {}
    for key, weight in pairs:
        sums[key] = sums.get(key, 0) + weight
    return sums


def _place(answer: bytes, ranking: Ranking) -> int:
    return ranking.index(answer) if answer in ranking else MOST_OPTIONS
