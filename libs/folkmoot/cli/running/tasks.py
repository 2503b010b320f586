"""`run`, `show` and `tasks`."""

import asyncio
import contextlib
import json as stdlib_json
import shlex
from dataclasses import dataclass

from folkmoot.cli.terminal import (
    BAD_INPUT,
    FAILED,
    compact,
    moment,
    say,
    show,
    show_json,
    show_table,
)
from folkmoot.flow.expressions import render
from folkmoot.host.caller import Caller, task_id
from folkmoot.host.task import Progress, Task, Wait, as_json
from folkmoot.project.folder import Project
from folkmoot.sdk.client import about, operator
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_WAITS_SHOWN = 20
_CHOICE_WIDTH = 2000
_TELL_SECONDS = 2, 30


@dataclass(frozen=True, slots=True)
class Order:
    project: Project
    name: str
    id: str | None
    wait: bool
    json: bool
    subject: str | None = None
    """Whom the task is about. It may hold expressions over `input`."""
    untrusted: bool = False

    async def place(self, caller: Caller, input: Json, id: str) -> Task:
        origin = about(self.project, person_in(self.subject, input=input), self.untrusted)
        if not self.wait:
            return await caller.submit(self.name, input, id, origin)
        telling = asyncio.create_task(tell_waits(caller, id))
        try:
            return await caller.run(self.name, input, id, origin)
        finally:
            telling.cancel()


def person_in(subject: str | None, **variables: Json) -> str | None:
    return filled_in("--subject", subject, **variables) or None


def filled_in(flag: str, template: str | None, **variables: Json) -> str:
    try:
        value = render(template, variables)
    except FolkmootError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"{flag}: {error.message}") from None
    return "" if value is None else str(value)


async def run_one(order: Order, text: str) -> int:
    input = parse_json(text)
    id = task_id(order.id)
    async with operator(order.project) as caller, caller.progress(id, _say_progress):
        task = await order.place(caller, input, id)
    if order.json:
        show_json(as_json(task))
    elif not task.ended:
        show(task.id)
    elif task.error:
        say(f"task {task.id} {task.state}: {task.error}")
    else:
        say(f"task {task.id} done")
        show_json(task.output)
    if task.error is None:
        return 0
    return BAD_INPUT if task.error.code == Code.INVALID_INPUT else FAILED


def _say_progress(progress: Progress) -> None:
    value = progress.value
    say(f"{progress.agent}: {value if isinstance(value, str) else compact(value)}")


async def tell_waits(caller: Caller, id: str) -> None:
    """Say so when a task needs a person, or it would seem to hang."""
    told: set[str] = set()
    pause, longest = _TELL_SECONDS
    while True:
        await asyncio.sleep(pause)
        pause = min(2 * pause, longest)
        with contextlib.suppress(FolkmootError):
            waits = (await caller.inspect(await caller.opening(id))).waits
            for wait in waits:
                if wait.kind != "agent" and (line := _waiting(id, wait)) not in told:
                    for each in f"task {id} waits {line}", *_choices(id, wait):
                        say(each)
                    told.add(line)


async def show_task(project: Project, id: str, *, json: bool) -> None:
    async with operator(project) as caller:
        describe(await caller.inspect(await caller.opening(id), behind=True), json=json)


def describe(task: Task, *, json: bool) -> None:
    if json:
        return show_json(as_json(task))
    rows = [["task", task.id], ["name", task.name], ["state", task.state]]
    if task.error and task.error.code == Code.ERASED:
        return show_table([*rows, ["content", "erased"]])
    rows.append(["input", compact(task.input)])
    if task.ended:
        rows.append(["error", str(task.error)] if task.error else ["output", compact(task.output)])
    for wait in task.waits[:_WAITS_SHOWN]:
        rows.append(["waits", _waiting(task.id, wait)])
        rows += [["", line] for line in _choices(task.id, wait)]
    if len(task.waits) > _WAITS_SHOWN:
        rows.append(["waits", f"and for {len(task.waits) - _WAITS_SHOWN} more"])
    return show_table(rows)


def _waiting(task: str, wait: Wait) -> str:
    who, until = " or ".join(wait.who), ""
    if wait.until:
        until = f" until {moment(wait.until)}"
    match wait.kind:
        case "approval" if _guarded(task, wait):
            return (
                f"at {wait.step}, for {who} to approve a call that untrusted content shaped{until}"
            )
        case "approval" if _choices(task, wait):
            return f"at {wait.step}, for {who} to answer{until}: {wait.about['question']}"
        case "approval":
            return (
                f"at {wait.step}, for {who} to approve {compact(wait.about, _CHOICE_WIDTH)}{until}"
            )
        case "doubt":
            how = f"folkmoot settle {shlex.quote(task)} --happened --result JSON, or --not-happened"
            return f"at {wait.step}, to be told if {wait.about['key']} happened: {how}"
        case "event":
            return f"at {wait.step}, for {wait.about['event']} of {wait.about['key']}{until}"
        case "time":
            return f"at {wait.step},{until}"
        case "resume":
            return "to be resumed"
    return f"at {wait.step}, for {who} to do {wait.about}"


def _choices(task: str, wait: Wait) -> list[str]:
    """What `clarify` and a judge's question are between. Cut short, they could look alike."""
    match wait.kind, wait.about:
        case "approval", {"question": str(), "readings": dict(choices)} | {
            "question": str(),
            "candidates": dict(choices),
        }:
            numbers = sorted(choices, key=lambda number: (len(number), number))
            how = f"folkmoot approve {shlex.quote(task)} --step {shlex.quote(wait.step)} --note N"
            return [*(f"  {n}  {compact(choices[n], _CHOICE_WIDTH)}" for n in numbers), f"  {how}"]
    return _guarded(task, wait)


def _guarded(task: str, wait: Wait) -> list[str]:
    """The whole call, however long, as what is cut off could be what matters."""
    match wait.kind, wait.about:
        case "approval", {"call": call, "arguments": given, "source": source, "signs": [*signs]}:
            return [
                f"  {call}({compact(given)})",
                f"  untrusted content came from {source}",
                *([f"  signs of injection: {', '.join(map(str, signs))}"] if signs else []),
                f"  folkmoot approve {shlex.quote(task)} --step {shlex.quote(wait.step)}",
            ]
    return []


async def list_tasks(project: Project, *, json: bool) -> None:
    async with operator(project) as caller:
        async for opening in caller.openings():
            line = as_json(await caller.inspect(opening))
            show(compact(line) if json else summary(line, opening.envelope.skill))


def summary(line: dict[str, Json], name: str = "") -> str:
    outcome = line["error"] or (compact(line["output"]) if line["state"] == "done" else None)
    return "  ".join(filter(None, [line["task"], name, line["state"], outcome]))


def parse_json(text: str, flag: str = "--input") -> Json:
    def refuse(word: str) -> Json:
        raise ValueError(f"{word} is no JSON number")

    try:
        return stdlib_json.loads(text, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{flag} is not JSON: {error}",
            f"""Write it like {flag} '{{"text": "hello"}}'.""",
        ) from None
