"""`run --each`: a task for each row of a file."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from folkmoot.cli.in_order import in_order
from folkmoot.cli.progress import Bar
from folkmoot.cli.running.tasks import Order, filled_in, summary
from folkmoot.cli.terminal import BAD_INPUT, FAILED, compact, exit_code, say, show
from folkmoot.host.caller import Caller
from folkmoot.host.task import Task, as_json
from folkmoot.project import files
from folkmoot.rows import Row, read_rows, write_rows
from folkmoot.sdk.client import operator
from folkmoot.wire.content import Json, token
from folkmoot.wire.errors import Code, FolkmootError


async def run_each(order: Order, path: Path, concurrency: int, output: Path | None) -> int:
    if output and output.exists() and path.exists() and output.samefile(path):
        raise FolkmootError(Code.INVALID_INPUT, f"{output} is the input", "Name another file.")
    states: Counter[str] = Counter()
    bar = Bar(states)
    async with operator(order.project) as caller, contextlib.AsyncExitStack() as held:
        *_, schema = await caller.resolve(order.name)
        save = held.enter_context(write_rows(output)) if output else None
        run = partial(_run_row, order, caller, held.enter_context(_batch(order, path)))
        # A pipe can be read only once, so its rows are not counted.
        await held.enter_async_context(bar.shown(read_rows(path, schema) if path.is_file() else ()))
        async with in_order(read_rows(path, schema), run, concurrency) as lines:
            async for line in lines:
                states[line["state"]] += 1
                if save:
                    save(line)
                if order.json or line["error"] or not save:
                    bar.make_way()
                    show(compact(line) if order.json else f"row {line['row']}  {summary(line)}")
    say(", ".join(f"{count:,} {state}" for state, count in states.most_common()))
    return FAILED if states["failed"] or states["cancelled"] else 0


async def _run_row(order: Order, caller: Caller, batch: str, row: Row) -> dict[str, Json]:
    try:
        if row.problem:
            raise FolkmootError(Code.INVALID_INPUT, row.problem)
        named = "${" in batch
        id = filled_in("--id", batch, input=row.value) if named else f"{batch}-{row.number}"
        line = as_json(await order.place(caller, row.value, id))
    except FolkmootError as error:
        if exit_code(error) != BAD_INPUT:
            raise
        line = {**as_json(Task("", "", "failed", row.value, error=error)), "task": None}
    return {**line, "row": row.number}


@contextlib.contextmanager
def _batch(order: Order, path: Path) -> Iterator[str]:
    """The prefix of the rows' ids. It is kept until the file is finished, so a rerun resumes."""
    if order.id or not path.is_file():
        yield order.id or os.urandom(5).hex()
        return
    stat = path.stat()
    file = repr((order.name, path.resolve(), stat.st_size, stat.st_mtime_ns))
    marker = order.project.state / "batches" / f"{token(file)}.json"
    if saved := files.load(marker):
        say(f"resuming the interrupted run of {path.name}")
    else:
        files.save(marker, saved := {"prefix": os.urandom(5).hex()})
    try:
        yield saved["prefix"]
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            marker.unlink(missing_ok=True)
        raise
    marker.unlink(missing_ok=True)
