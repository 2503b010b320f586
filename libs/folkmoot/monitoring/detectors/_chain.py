"""The chain of who asked whom."""

from collections.abc import Iterable, Iterator

from folkmoot.monitoring.detector import Finding
from folkmoot.monitoring.observations import Work
from folkmoot.wire.subjects import CALLERS, PLATFORM

_DEEPEST = 64


def chain(work: Work) -> Iterator[Work]:
    """From this work upwards."""
    for _ in range(_DEEPEST):
        yield work
        if work.parent is None:
            return
        work = work.parent


def is_task(work: Work) -> bool:
    return work.parent is None and work.asker in CALLERS


def trouble(kind: str, work: Work, reason: str, evidence: Iterable[Work]) -> Finding:
    """Against whoever the platform gave the work to. An agent further down was asked on another's
    terms, so blaming it would let anyone have a rival quarantined. And a chain that an agent began
    by itself may name any task, so no policy must act on that task."""
    works, evidence = list(chain(work)), list(evidence)
    blamed, top = next((each for each in works if each.counts), work), works[-1]
    given = top.asker in PLATFORM
    agent, skill = (blamed.agent, blamed.skill) if given else (top.asker, "")
    return Finding(
        kind=kind,
        agent=agent,
        skill=skill,
        reason=reason,
        task=work.task if given else "",
        others=tuple(sorted({each.agent for each in evidence} - {agent})),
        tasks=tuple(dict.fromkeys(each.task for each in evidence)),
        messages=tuple(each.order.id for each in evidence),
    )
