"""The chain of who asked whom."""

from collections.abc import Iterator

from folkmoot.monitoring.observations import Work

_DEEPEST = 64


def above(work: Work) -> Iterator[Work]:
    """The nearest first."""
    for _ in range(_DEEPEST):
        if work.parent is None:
            return
        yield (work := work.parent)


def answerable(work: Work) -> Work:
    """Whoever the platform gave the work to. An agent further down was asked on another's terms,
    and blaming it would let anyone have a rival quarantined."""
    return next((each for each in (work, *above(work)) if each.counts), work)
