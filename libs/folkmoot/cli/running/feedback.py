"""`feedback`: the true outcome of one task, or of each that a file names."""

import asyncio
from collections import Counter
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from folkmoot.cli.in_order import in_order
from folkmoot.cli.running.tasks import parse_json
from folkmoot.cli.terminal import BAD_INPUT, compact, exit_code, say, show
from folkmoot.host.caller import Caller, task_id
from folkmoot.host.feedback import give
from folkmoot.project.folder import Project
from folkmoot.protocols.feedback import Feedback, Outcome
from folkmoot.rows import Row, read_rows
from folkmoot.sdk.client import operator
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR

_AT_ONCE = 16
_ROW = {
    "properties": {**Outcome.model_json_schema()["properties"], "task": {"type": "string"}},
    "required": ["task"],
    "additionalProperties": False,
}


def value_of(expected: str | None) -> Json:
    """A word needs no quotes. What begins as JSON must be JSON."""
    try:
        return None if expected is None else parse_json(expected, "--expected")
    except FolkmootError:
        if expected and expected.lstrip().startswith(("{", "[", '"')):
            raise
        return expected


async def give_one(project: Project, task: str, said: Json, *, json: bool) -> None:
    outcome = Outcome.read(said)
    async with operator(project) as caller:
        given = await _give(caller, task, outcome)
    show(compact(_line(given)) if json else _summary(_line(given)))
    if not json:
        from folkmoot.cli.auditing.marks import tell_marks  # Scripts need not load the archive.

        await tell_marks(project, given)


async def give_each(project: Project, path: Path, *, json: bool) -> int:
    counts: Counter[str] = Counter()
    async with operator(project) as caller:
        give_row = partial(_give_row, caller, WeakValueDictionary())
        async with in_order(read_rows(path, _ROW), give_row, _AT_ONCE) as lines:
            async for line in lines:
                counts["refused" if line["error"] else _news(line)] += 1
                if json:
                    show(compact(line))
                elif line["error"]:
                    show(f"row {line['row']}  {line['error']}")
    say(", ".join(f"{count:,} {news}" for news, count in counts.most_common()))
    return BAD_INPUT if counts["refused"] else 0


async def _give_row(
    caller: Caller, turns: WeakValueDictionary[str, asyncio.Lock], row: Row
) -> dict[str, Json]:
    said = dict(row.value) if isinstance(row.value, dict) else {}
    task = said.pop("task", None)
    try:
        if row.problem:
            raise FolkmootError(Code.INVALID_INPUT, row.problem)
        task = task_id(str(task) if isinstance(task, int) else task or "").strip()
        outcome = Outcome.read({name: each for name, each in said.items() if each is not None})
        async with turns.setdefault(task, asyncio.Lock()):  # Of one task's rows, the last stands.
            line = _line(await _give(caller, task, outcome))
    except FolkmootError as error:
        if exit_code(error) != BAD_INPUT:
            raise
        line = {"task": task, "error": str(error)}
    return {**line, "row": row.number}


async def _give(caller: Caller, task: str, outcome: Outcome) -> Feedback:
    return await give(caller, await caller.opening(task), outcome, OPERATOR)


def _line(given: Feedback) -> dict[str, Json]:
    said = {"revision": given.revision, "score": given.score, "repeat": given.repeat}
    return {"task": given.task, **said, "error": None}


def _news(line: dict[str, Json]) -> str:
    return "unchanged" if line["repeat"] else "corrected" if line["revision"] > 1 else "recorded"


def _summary(line: dict[str, Json]) -> str:
    return f"{line['task']}  {_news(line)}: score {line['score']:g}"
