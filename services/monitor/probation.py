"""Whether an answer of a restrained agent's was a good one."""

from collections.abc import Iterable

from folkmoot.monitoring import Ended, Judged, Round
from folkmoot.wire.subjects import NEGOTIATOR

from .cases import Cases
from .fold import Audition

_LABEL_BYTES = 80


def weigh(cases: Cases, seen: object, now: int) -> None:
    """An answer is marked as it comes, and again once its peers' or the truth is known."""

    def mark(ended: Ended, peers: Iterable[Ended] = ()) -> None:
        work = ended.work
        if work.counts and any(case.covers(work.agent, work.skill) for case in cases.restraining):
            cases.mark(work.agent, work.skill, ended.ending.id, _good(ended, peers), now)

    match seen:
        case Ended() if not seen.work.shadow:
            mark(seen)
        case Audition():
            mark(seen.ended, seen.peers)
        case Round(kind="vote"):
            for part in seen.parts:
                mark(part, (each for each in seen.parts if each.work.owner != part.work.owner))
        case Judged(messages=(answer, *_)):
            cases.mark(seen.agent, seen.skill, answer, seen.score >= 0.5, now, anew=False)


def _good(ended: Ended, peers: Iterable[Ended]) -> bool | None:
    """None if it shows nothing, as when its peers differ among themselves."""
    answers = {peer.ending.signed.content for peer in peers if peer.answered}
    if not (ended.answered and answers):
        return ended.succeeded
    if ended.work.asker != NEGOTIATOR and not all(map(_is_label, answers)):
        return True
    return ended.ending.signed.content in answers if len(answers) == 1 else None


def _is_label(answer: bytes) -> bool:
    """Two good pieces of prose would still differ."""
    return len(answer) <= _LABEL_BYTES and b" " not in answer
