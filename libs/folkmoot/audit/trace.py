"""Joins the spans that were reported to the jobs that were signed."""

from dataclasses import dataclass

from folkmoot.audit.history import History
from folkmoot.audit.record import ReportedSpan
from folkmoot.protocols.job import span_id


@dataclass(frozen=True, slots=True)
class Trace:
    id: str
    spans: int
    processes: int
    connected: bool
    """Every job that ended has its span, and all of them hang from the first job's."""


def trace_of(history: History, reported: list[ReportedSpan]) -> Trace:
    trace_id = history.opening.envelope.trace_id
    ours = (each for each in reported if each.span.trace_id == trace_id and not each.received)
    spans = {each.span.span_id: each for each in ours}
    children: dict[bytes, list[bytes]] = {}
    for id, each in spans.items():
        children.setdefault(each.span.parent_span_id, []).append(id)

    first = history.job_for(history.opening)
    reached = [id for id in [span_id(first.agent, first.key)] if id in spans]
    for id in reached:
        reached += children.pop(id, [])
    ended = {span_id(job.agent, job.key) for job in history.jobs() if job.lines[-1].entry.ending}
    processes = {(spans[id].service, spans[id].pid) for id in reached}
    return Trace(
        trace_id.hex(), len(reached), len(processes), bool(ended) and ended <= set(reached)
    )
