"""`audit`: the tasks in the record that match a search."""

import math
import shlex
from dataclasses import asdict
from datetime import datetime

from folkmoot.archive.search import Query, Summary, search
from folkmoot.cli.auditing.record import caught_up
from folkmoot.cli.auditing.when import span_of
from folkmoot.cli.terminal import say, show_json, show_table
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.wire.envelope import SUBJECT
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR, PLATFORM

_PAGE = 1000
_HEADINGS = ["began", "task", "flow", "state", "took", "tokens", "agents"]
_MOST_AGENTS = 5


async def list_tasks(project: Project, query: Query, limit: int, after: str, *, json: bool) -> None:
    listed, wanted = 0, limit or math.inf
    async with caught_up(project) as (archive, _):
        while listed < wanted:
            page = search(archive, query, int(min(wanted - listed, _PAGE)), after)
            if json:
                for task in page.tasks:
                    show_json(asdict(task))
            elif page.tasks:
                show_table([_HEADINGS, *map(_row, page.tasks)])
            listed, after = listed + len(page.tasks), page.next
            if not after:
                break
    if after:
        say(f"there are more; go on with --after {shlex.quote(after)}")
    elif not listed:
        say("no task matches")


def names(given: list[str] | None) -> tuple[str, ...]:
    """From an option that was repeated, or given a list. Every such name is in lower case."""
    return tuple(name.strip().lower() for each in given or () for name in each.split(","))


def labels(
    project: Project, given: list[str] | None, person: str | None
) -> tuple[tuple[str, str], ...]:
    found = []
    if person is not None:
        if not person.strip():
            raise FolkmootError(Code.INVALID_INPUT, "--subject names nobody")
        found.append((SUBJECT, load_keys(project, OPERATOR).subject_label(person)))
    for label in given or ():
        key, equals, value = label.partition("=")
        if not (key and equals):
            message = f"--label {label[:64]!r} is no label"
            raise FolkmootError(Code.INVALID_INPUT, message, "Write KEY=VALUE, as in caller=shop.")
        found.append((key, value))
    return tuple(found)


def period(since: str | None, until: str | None) -> tuple[int | None, int | None]:
    """From the start of the one to the end of the other."""
    now = datetime.now()
    start = None if since is None else span_of("--since", since, now).start
    end = None if until is None else span_of("--until", until, now).stop
    if start is not None and end is not None and start >= end:
        raise FolkmootError(Code.INVALID_INPUT, "--since is later than --until", "Swap them.")
    return start, end


def _row(task: Summary) -> list[str]:
    agents = [name for name in task.agents if name not in PLATFORM]
    if more := agents[_MOST_AGENTS:]:
        agents[_MOST_AGENTS:] = [f"and {len(more)} more"]
    return [
        f"{datetime.fromtimestamp(task.began / 1000):%Y-%m-%d %H:%M:%S}",
        task.task,
        task.name,
        task.state,
        "" if task.ended is None else f"{(task.ended - task.began) / 1000:,.2f} s",
        "" if task.tokens is None else f"{task.tokens:,}",
        ", ".join(agents),
    ]
