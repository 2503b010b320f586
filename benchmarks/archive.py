"""How `explain`, a search and a bundle fare as the archive grows to a million messages.

A real stack runs a task, which is measured. Copies of its messages and entries, under other ids and
not signed anew, then go through the auditor's writer, and the same task is measured again.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import event

from folkmoot.archive.index import Said
from folkmoot.archive.search import Query, search
from folkmoot.archive.store import Archive
from folkmoot.archive.writer import Item, Writer
from folkmoot.audit import merkle
from folkmoot.audit.account import explain
from folkmoot.audit.checkpoint import Checkpoint
from folkmoot.audit.leaf import Kind
from folkmoot.audit.record import Record
from folkmoot.identity.trust import Trust
from folkmoot.project.archive import archive_location, open_archive
from folkmoot.project.folder import Project
from folkmoot.project.keys import Keys, load_keys
from folkmoot.v1.envelope_pb2 import FAILURE, Envelope, Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.content import pack, token
from folkmoot.wire.envelope import SUBJECT, Message
from folkmoot.wire.subjects import AUDITOR, OPERATOR

TASK = "measured"
PERSON = "ada@example.com"
SETTINGS = 'services: {auditor: {archive: "${env:ARCHIVE_URL:-}", trim_after: 3650d}}\n'
COPIES = "copies"
"""Their stream. Its positions begin beyond any that the real one reaches."""
FIRST_POSITION = 10**9
TASKS_A_BATCH = 500
YEAR_MS = 365 * 86_400_000
ROUNDS = 5


def copy_of(messages: list[Message], number: int, shift: int) -> Iterator[tuple[Envelope, Signed]]:
    """The task again, with the keys that its jobs would have. One in a hundred fails."""
    task, keys = f"copy-{token(str(number))[:16]}", {}
    for message in messages:
        envelope, signed = Envelope(), Signed()
        envelope.CopyFrom(message.envelope)
        signed.CopyFrom(message.signed)
        asker, old = (
            envelope.recipient if envelope.reply else envelope.sender,
            envelope.conversation,
        )
        key, dot, rest = old.partition(".")
        envelope.task, envelope.conversation = task, keys.get(key, key) + dot + rest
        keys[token(asker, TASK, old)] = token(asker, task, envelope.conversation)
        envelope.sent_at -= shift
        envelope.labels[SUBJECT] = token("person", str(number // 3))
        if number % 100 == 0 and envelope.recipient == OPERATOR:
            envelope.performative, signed.content = FAILURE, pack({"code": "skill_failed"})
        signed.body = envelope.SerializeToString()
        yield envelope, signed


def fill(writer: Writer, record: Record, root: bytes, wanted: int) -> None:
    trust = Trust(root)
    for leaf in record.leaves:
        if leaf.kind == Kind.CERTIFICATE:
            trust.admit(Chain.FromString(leaf.data))
    messages = [trust.message(Signed.FromString(data)) for _, data in record.messages]
    tasks, position = -(-wanted // len(messages)), FIRST_POSITION
    for start in range(0, tasks, TASKS_A_BATCH):
        items, said = [], []
        for number in range(start, min(start + TASKS_A_BATCH, tasks)):
            copies = copy_of(messages, number, YEAR_MS * (tasks - number) // tasks)
            for original, (envelope, signed) in zip(messages, copies, strict=True):
                position += 1
                data = signed.SerializeToString()
                items.append(Item(Kind.MESSAGE, position, "", envelope.task, data))
                said.append(Said(position, signed, envelope, original.owner))
            for _, data in record.entries:
                position += 1
                items.append(Item(Kind.ENTRY, position, "", envelope.task, data))
        with writer.advancing(COPIES, position) as batch:
            batch.add_leaves(items)
            batch.index(said)
    with writer.archive.database.writing() as db:
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("ANALYZE")  # As autovacuum would, within a minute.
    print(f"added {tasks:,} tasks of {len(messages)} messages and {len(record.entries)} entries")


def searches(keys: Keys) -> dict[str, Query]:
    half_a_year_ago = time.time_ns() // 10**6 - YEAR_MS // 2
    return {
        "--agent a": Query(agents=("a",)),
        f"--subject {PERSON}": Query(labels=((SUBJECT, keys.subject_label(PERSON)),)),
        "--outcome failed --owner two": Query(states=("failed",), owners=("two",)),
        "--flow fan_out --until 182d": Query(flow="fan_out", until=half_a_year_ago),
        # These match nothing, and no index can tell: they pass over every task.
        "--agent a --owner nobody": Query(agents=("a",), owners=("nobody",)),
        "nowhere": Query(text="nowhere"),
    }


def measure(project: Project, keys: Keys, *, plans: bool) -> dict[str, str]:
    run = partial(command, project.folder)
    figures = {"folkmoot --help": timed(lambda: run("--help"))}
    with open_archive(project) as archive:
        works: dict[str, Callable[[], object]] = {
            f"explain {TASK}": lambda: explain(archive.record(TASK), keys.root),
            **{
                f"audit {flags}": partial(search, archive, q) for flags, q in searches(keys).items()
            },
        }
        for line, work in works.items():
            figures[f"folkmoot {line}"] = timed(partial(run, *line.split()))
            figures[f"  of which, reading the archive ({len(figures) // 2})"] = timed(work)
        size = Checkpoint.claimed(archive.checkpoint() or "").size
        places = [leaf.index for leaf in archive.record(TASK).leaves]
        works["proof"] = lambda: archive.hashes(merkle.inclusion(places, size))
        figures["a proof of the task's leaves"] = timed(works["proof"])
        figures["hashes in that proof"] = str(len(merkle.inclusion(places, size)))
        for line, work in works.items() if plans else ():
            print(line, *plans_of(archive, work), sep="\n    ")
    run("export", TASK, "-o", f"{size}.zip")
    run("verify", f"{size}.zip")
    figures["bytes in its bundle"] = f"{(project.folder / f'{size}.zip').stat().st_size:,}"
    return {"leaves in the log": f"{size:,}", **figures}


def plans_of(archive: Archive, work: Callable[[], object]) -> Iterator[str]:
    engine, statements = archive.database.engine, []

    def note(_db: object, _cursor: object, sql: str, parameters: object, *_: object) -> None:
        statements.append((sql, parameters))

    event.listen(engine, "before_cursor_execute", note)
    work()
    event.remove(engine, "before_cursor_execute", note)
    ask = "EXPLAIN QUERY PLAN" if engine.name == "sqlite" else "EXPLAIN (COSTS OFF)"
    with archive.database.reading() as db:
        for sql, parameters in statements:
            if sql.startswith("SELECT"):
                yield from (row[-1][:120] for row in db.exec_driver_sql(f"{ask} {sql}", parameters))


def timed(work: Callable[[], object]) -> str:
    took = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        took.append(time.perf_counter() - began)
    return f"{statistics.median(took) * 1000:,.0f} ms"


def command(folder: Path, *arguments: str) -> str:
    line = [sys.executable, "-m", "folkmoot", *arguments]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"folkmoot {' '.join(arguments)}: {done.stdout}{done.stderr}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--plans", action="store_true", help="print each query's plan")
    parser.epilog = "Set ARCHIVE_URL to an empty PostgreSQL database to measure that."
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        project = Project(folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        project.file.write_text(project.file.read_text() + SETTINGS)
        command(folder, "up", "--detach")
        try:
            flags = "--id", TASK, "--subject", PERSON, "--input", json.dumps("x" * 100)
            command(folder, "run", "fan_out", *flags)
            command(folder, "verify", TASK)
            keys = load_keys(project, AUDITOR)
            before = measure(project, keys, plans=False)
            began = time.perf_counter()
            with Writer.open(archive_location(project), keys.root, keys.signer.key) as writer:
                fill(writer, writer.archive.record(TASK), keys.root, options.messages)
            print(f"in {time.perf_counter() - began:.0f} s")
            if not os.environ.get("ARCHIVE_URL"):
                print(f"the file has {project.archive.stat().st_size / 2**20:,.0f} MiB")
            after = measure(project, keys, plans=options.plans)
        finally:
            command(folder, "down")

    print(f"\n{'':46} {'one task':>12} {'filled':>12}")
    for name, figure in before.items():
        print(f"{name.partition(' (')[0]:46} {figure:>12} {after[name]:>12}")


if __name__ == "__main__":
    main()
