"""`explain`, `verify` and `alerts`. They read the archive, with or without a running stack."""

import asyncio
import contextlib
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from folkmoot.archive.store import Archive
from folkmoot.audit.account import Account, Event, explain
from folkmoot.audit.history import INCOMPLETE, Fault
from folkmoot.audit.trace import Trace
from folkmoot.audit.verifier import VERIFIED, Verdict, verify
from folkmoot.cli.record import caught_up, record_of
from folkmoot.cli.terminal import FAILED, compact, say, show, show_json, show_table
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.wire import subjects

_WIDTH = 100


async def verify_tasks(
    project: Project, task: str | None, trust: Path | None, *, json: bool
) -> int:
    verdicts: Counter[str] = Counter()
    async with caught_up(project) as (archive, until):
        root = load_root(trust or root_file(project))
        for each in archive.tasks() if task is None else [task]:
            verdict = await _settled(archive, each, root, until)
            verdicts[verdict.verdict] += 1
            show(compact(asdict(verdict)) if json else _verdict_line(verdict))
    if task is None:
        say(", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.items()) or "no tasks")
    return FAILED if set(verdicts) - {VERIFIED} else 0


async def explain_task(project: Project, task: str, *, json: bool) -> int:
    async with caught_up(project) as (archive, until):
        root = load_root(root_file(project))
        await _settled(archive, task, root, until)
        try:
            account = explain(record_of(archive, task), root)
        except Fault as fault:
            say(f"error: the record of {task} is {fault.verdict}: {fault}")
            return FAILED
    if json:
        show_json(asdict(account))
    else:
        _tell(account)
    return 0


async def list_alerts(project: Project, *, json: bool) -> None:
    async with caught_up(project) as (archive, _):
        for each in archive.refusals():
            line = f"{each.kind}  message {each.position} from {each.agent}: {each.reason}"
            show(compact(asdict(each)) if json else line)


async def _settled(archive: Archive, task: str, root: bytes, until: float) -> Verdict:
    while True:
        verdict = verify(record_of(archive, task), root)
        unsettled = verdict.verdict == INCOMPLETE or (verdict.trace and not verdict.trace.connected)
        if not unsettled or time.monotonic() > until:
            return verdict
        await asyncio.sleep(0.1)


def _verdict_line(verdict: Verdict) -> str:
    if verdict.trace is None:
        return f"{verdict.task}  {verdict.verdict}: {verdict.place}: {verdict.reason}"
    return (
        f"{verdict.task}  {verdict.verdict}: {verdict.messages} messages and {verdict.entries} "
        f"journal entries, signed and recomputed; {_trace_line(verdict.trace)}"
    )


def _trace_line(trace: Trace) -> str:
    shape = "one connected trace" if trace.connected else "a partial trace"
    return f"{shape} of {trace.spans} spans in {trace.processes} processes"


def _tell(account: Account) -> None:
    state = account.state
    if account.took_ms is not None:
        state += f" in {_duration(account.took_ms)}"
    rows = [
        ["task", f"{account.task}: {account.name}, for {account.caller}"],
        ["state", f"{state}, {account.tokens:,} tokens"],
        ["input", compact(account.input)],
    ]
    if account.took_ms is not None:
        rows.append(
            ["error", account.error] if account.error else ["output", compact(account.output)]
        )
    show_table([*rows, ["trace", f"{account.trace.id}: {_trace_line(account.trace)} (unsigned)"]])
    show()
    for event in account.events:
        show(f"{event.at_ms / 1000:8.3f}s  {'  ' * event.depth}{_event_line(event)}")
    for each in account.refusals:
        show(f"  refused  a {each.kind} message that {each.agent} published: {each.reason}")


def _event_line(event: Event) -> str:
    who = (
        event.agent if event.owner == subjects.PLATFORM_OWNER else f"{event.agent} ({event.owner})"
    )
    content = event.content
    if event.act == "generate":
        with contextlib.suppress(KeyError, TypeError):
            content = content["completion"]["text"]
    elif event.act in ("failure", "refuse", "cancel") and isinstance(content, dict):
        content = content.get("message", content.get("code"))
    elif event.act == "query-ref" or (event.act, event.to) == ("request", subjects.NEGOTIATOR):
        content = None
    said = "" if content is None else f": {compact(content, _WIDTH)}"
    costs = [] if event.took_ms is None else [_duration(event.took_ms)]
    costs += [f"{event.tokens:,} tokens"] if event.tokens else []
    costs += [f"costing {event.money:g}"] if event.money else []
    return f"{who} {event.did}{said}" + (f"  [{', '.join(costs)}]" if costs else "")


def _duration(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
