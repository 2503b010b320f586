"""Assignment: every agent bids on a batch of jobs, and the best matching of all of them wins."""

from fractions import Fraction
from math import ceil
from typing import Annotated

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from folkmoot.mechanisms.assignment import Candidate, match
from folkmoot.protocols.assembly import Assembly, Motion
from folkmoot.protocols.budget import MICROS, from_micros
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json, encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

MOST_JOBS = 256

_MOST_BIDS = 16_384
"""Jobs times agents. Owners share it, so that a crowd cannot make the matching slow."""
_MOST_BID = 10**9


class Batch(Motion, frozen=True):
    input: list[Json] = Field(max_length=MOST_JOBS)
    lowest: bool = False
    capacity: PositiveInt | None = None
    per_owner: PositiveInt | Annotated[float, Field(gt=0, le=1)] | None = None
    """A number of jobs, or a share of them."""

    @property
    def most_per_owner(self) -> int | None:
        if isinstance(self.per_owner, float):
            return ceil(Fraction(str(self.per_owner)) * len(self.input))
        return self.per_owner


class _Tender(BaseModel, strict=True):
    bids: list[Annotated[float, Field(ge=-_MOST_BID, le=_MOST_BID)] | None]
    capacity: Annotated[int, Field(ge=0)] | None = None


async def assign(job: Job) -> Json:
    batch = Batch.model_validate(job.input)
    assembly, jobs = Assembly(job, batch), batch.input
    most = _MOST_BIDS // (len(jobs) or 1) // len(assembly.owners)
    seats = assembly.seats(len(encode(jobs)), most) if jobs else []
    replies = await assembly.ask(dict.fromkeys(seats, jobs))
    if jobs and not replies.answers:
        raise replies.nobody("bid for")

    candidates, reasons = [], {agent: error.message for agent, error in replies.failures.items()}
    for agent, answer in replies.answers.items():
        try:
            candidates.append(_candidate(answer, batch))
        except FolkmootError as error:
            reasons[agent] = error.message
    matched = match(len(jobs), candidates, f"{job.task}/{job.served.step}", batch.most_per_owner)
    agents = ", ".join(dict.fromkeys(each.agent for each in matched.values())) or "nobody"
    assembly.declare(f"{len(matched)} of {len(jobs)} jobs go to {agents}")
    sign = 1 if batch.lowest else -1
    return {
        "assignments": [
            {"index": n, "job": jobs[n], "agent": to.agent, "owner": to.owner}
            | {"bid": from_micros(sign * to.costs[n])}
            for n, to in matched.items()
        ],
        "unassigned": [each for n, each in enumerate(jobs) if n not in matched],
        "total": from_micros(sign * sum(to.costs[n] for n, to in matched.items())),
        "refused": [
            {"owner": assembly.offers[agent].owner, "agent": agent, "reason": reason[:200]}
            for agent, reason in sorted(reasons.items())
        ],
        "silent": replies.silent,
    }


def _candidate(answer: Message, batch: Batch) -> Candidate:
    said, jobs = answer.value, len(batch.input)
    try:
        tender = _Tender.model_validate(said if isinstance(said, dict) else {"bids": said})
    except ValidationError:
        form = f"a list of numbers up to {_MOST_BID:,} and nulls, or {{bids, capacity}}"
        raise FolkmootError(Code.INVALID_OUTPUT, f"its answer is not {form}") from None
    if len(tender.bids) != jobs:
        raise FolkmootError(Code.INVALID_OUTPUT, f"it gave {len(tender.bids)} bids for {jobs} jobs")
    capacity = min((n for n in (tender.capacity, batch.capacity) if n is not None), default=1)
    micros = MICROS if batch.lowest else -MICROS
    costs = {n: round(bid * micros) for n, bid in enumerate(tender.bids) if bid is not None}
    return Candidate(answer.envelope.sender, answer.owner, min(capacity, jobs), costs)
