"""Who said what in a vote."""

from collections import Counter

from folkmoot.monitoring.observations import Ended, Round


def answers(round: Round) -> list[Ended]:
    """None unless it is a vote, where all are asked one question and should agree."""
    if round.kind != "vote":
        return []
    return [part for part in round.parts if part.answered and part.work.counts]


def said(part: Ended) -> bytes:
    """Content is written one way only, so equal answers have equal bytes."""
    return part.ending.signed.content


def by_owner(parts: list[Ended]) -> dict[str, bytes]:
    """What most of each owner's agents said."""
    given: dict[str, list[bytes]] = {}
    for part in parts:
        given.setdefault(part.work.owner, []).append(said(part))
    return {
        owner: each[0] if len(each) == 1 else Counter(sorted(each)).most_common(1)[0][0]
        for owner, each in given.items()
    }
