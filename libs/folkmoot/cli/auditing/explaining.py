"""`explain`: a task's account for a reader, and its graph for other tools."""

import sys
from dataclasses import fields
from datetime import UTC, datetime

from folkmoot.audit.account import ERASED, MINUTE, Account, Event, explain
from folkmoot.audit.graph import Graph
from folkmoot.audit.measures import Measures, Transparency
from folkmoot.audit.recalls import facts_in
from folkmoot.audit.render_dot import dot
from folkmoot.audit.render_prov import prov
from folkmoot.audit.render_svg import svg
from folkmoot.cli.auditing.marks import judged, marked
from folkmoot.cli.auditing.settled import settled_records, unsound
from folkmoot.cli.terminal import compact, counted, moment, show, show_json, show_table
from folkmoot.project.folder import Project
from folkmoot.protocols.moves import Offer, move_of
from folkmoot.wire import subjects
from folkmoot.wire.content import Json

_WIDTH = 100


async def explain_task(project: Project, task: str, format: str | None, *, json: bool) -> None:
    root, (record,) = await settled_records(project, task)
    with unsound(task):
        account = explain(record, root)
    if format == "prov":
        show_json(prov(account.graph))
    elif format:
        sys.stdout.buffer.write((svg if format == "svg" else dot)(account.graph).encode())
    elif json:
        show_json(_as_json(account))
    else:
        _summary(account)
        _story(account)
        _feedback(account)
        _edges(account.graph)
        _measures(account.measures)
        _spans(account)


def _as_json(account: Account) -> Json:
    whole = {each.name: getattr(account, each.name) for each in fields(account)}
    return {**whole, "credit": [mark.model_dump() for mark in account.credit]}


def _summary(account: Account) -> None:
    opening, state = account.events[0], account.state
    if account.took_ms is not None:
        state += f" in {_duration(account.took_ms)}"
    caller = account.caller
    if caller != opening.agent:
        caller += f" (by way of {opening.agent})"
    rows = [
        ["task", f"{account.task}: {account.name}, for {caller}"],
        *([["eval", str(account.variant)]] if account.variant else []),
        ["began", _moment(account.began_at)],
        ["state", f"{state}, {account.tokens:,} tokens"],
        ["input", ERASED if opening.erased else compact(account.input)],
    ]
    if account.error:
        rows.append(["error", account.error])
    elif account.took_ms is not None:
        rows.append(["output", ERASED if account.events[-1].erased else compact(account.output)])
    if account.erased_at is not None:
        rows.append(["erased", _moment(account.erased_at)])
    show_table(rows)


def _story(account: Account) -> None:
    _heading("What happened (signed)")
    for event in (each for each in account.events if not each.routine):
        show(f"{event.at_ms / 1000:8.3f}s  {'  ' * event.depth}{_event_line(event)}")
    for each in account.refusals:
        show(f"  refused  a {each.kind} message that {each.agent} published: {each.reason}")


def _event_line(event: Event) -> str:
    who = (
        event.agent if event.owner == subjects.PLATFORM_OWNER else f"{event.agent} ({event.owner})"
    )
    costs = [] if event.took_ms is None else [_duration(event.took_ms)]
    costs += [f"{event.tokens:,} tokens"] if event.tokens else []
    costs += [f"{event.cached_tokens:,} of them cached"] if event.cached_tokens else []
    costs += [f"costing {event.money:g}"] if event.money else []
    line = f"{who} {event.did}{f': {ERASED}' if event.erased else _gist(event)}"
    return line + (f"  [{', '.join(costs)}]" if costs else "")


def _gist(event: Event) -> str:
    """What follows its verb: the part of its content that a reader wants."""
    if event.did.startswith(("polled", "convened")) or event.act == MINUTE:
        return ""
    match event.act, event.agent, event.to, event.content:
        case "generate", _, _, {"reply": {"handoff": {"latent": steps}}} if steps:
            return f", which took {compact(steps, _WIDTH)} latent steps"
        case ("generate", _, _, {"completion": {"text": reply}}) | ("generate", _, _, reply):
            return f", which replied{_quoted(reply)}"
        case "failure" | "refuse" | "cancel", _, _, dict(error):
            return _quoted(error.get("message", error.get("code")))
        case "request", _, subjects.NEGOTIATOR, _:
            return ""
        case "query-ref", _, subjects.GATEWAY, {"event": kind, "key": key, "until": until}:
            return f"{_quoted(kind)} with the key {compact(key, _WIDTH)}{_until(until)}"
        case "inform", subjects.GATEWAY, _, {"caller": str(caller), "value": value}:
            return f" from {caller}{_quoted(value)}"
        case "query-if", _, _, {"about": about, "until": until}:
            return _quoted(about) + _until(until)
        case "inform", subjects.MEMORY, _, {"facts": _}:
            ids = [fact.id[:8] for fact in facts_in(event.content)]
            return f" with {counted(len(ids), 'fact')}{_quoted(ids or None)}"
        case "inform", _, subjects.NEGOTIATOR, answer if move := move_of(answer):
            terms = _quoted(move.terms) if isinstance(move, Offer) else ""
            return terms + (f", saying {compact(move.text, _WIDTH)}" if move.text else "")
    return _quoted(event.content)


def _quoted(content: Json) -> str:
    return "" if content is None else f": {compact(content, _WIDTH)}"


def _until(deadline: Json) -> str:
    return f", until {moment(deadline)}" if type(deadline) is int and deadline > 0 else ""


def _feedback(account: Account) -> None:
    if account.feedback:
        _heading("Feedback (signed; the last stands)")
    for each in account.feedback:
        said = [judged(each.score)]
        said += [] if each.expected is None else [f"expected {compact(each.expected, _WIDTH)}"]
        said += [f"note {compact(each.note, _WIDTH)}"] if each.note else []
        show(f"  {each.revision}  {_moment(each.at)}  {each.by}: {', '.join(said)}")
    for mark in account.credit:
        show(f"     {marked(mark)}")


def _edges(graph: Graph) -> None:
    rows = [
        [
            f"  {edge.source} → {edge.target}",
            f"{edge.count:,}",
            f"{edge.tokens:,}",
            f"{edge.money:g}",
        ]
        for edge in graph.edges
        if edge.tokens or edge.money
    ]
    if rows:
        _heading("Cost per edge (signed)")
        show_table([["  edge", "count", "tokens", "money"], *rows])


def _measures(measures: Measures) -> None:
    _heading("Measures (from signed facts; influence describes, and shows no cause)")
    by_agent, flow = measures.transparency_by_agent, measures.information_flow
    rows = [
        [f"  {agent}", f"{influence:.3f}", _share(by_agent.get(agent))]
        for agent, influence in sorted(measures.influence.items(), key=lambda each: -each[1])
    ]
    whole = ["  (the task)", "", _share(measures.transparency)]
    show_table([["  agent", "influence", "transparent decisions"], *rows, whole])
    told = [f"connectivity λ₂ {flow.connectivity:.3f}"]
    told += [f"bottlenecks {', '.join(flow.bottlenecks)}"] if flow.bottlenecks else []
    told += [f"clusters {' | '.join(map(', '.join, flow.clusters))}"] if flow.clusters else []
    show(f"  information flow: {'; '.join(told)}")


def _spans(account: Account) -> None:
    trace, received = account.trace, sum(span.received for span in account.graph.spans)
    shape = "one connected trace" if trace.connected else "a partial trace"
    outside = f", and {received:,} from outside" if received else ""
    _heading("Spans (unsigned; nothing above rests on them)")
    size = f"{counted(trace.spans, 'span')} in {counted(trace.processes, 'process')}"
    show(f"  {trace.id}: {shape} of {size}{outside}")


def _heading(text: str) -> None:
    show()
    show(text)


def _share(judged: Transparency | None) -> str:
    return (
        f"{judged.transparent} of {judged.decisions}"
        if judged and judged.decisions
        else "none made"
    )


def _moment(milliseconds: int) -> str:
    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _duration(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
