import asyncio
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pytest
from postgres import postgres_server

from folkmoot.archive import log, tables
from folkmoot.archive.index import Said
from folkmoot.archive.store import Archive
from folkmoot.archive.writer import Item, Writer
from folkmoot.audit.leaf import Kind
from folkmoot.identity.trust import Trust
from folkmoot.project.keys import Keys, load_keys
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.subjects import AUDITOR

SHOP = Path(__file__).parents[1] / "testing" / "shop"


@dataclass
class Past:
    """What the shop's auditor took in, ready to be written to another archive."""

    keys: Keys
    rows: list
    records: dict
    states: dict
    """Of each task, as its caller saw it. Oldest first."""

    def open(self, location):
        return Writer.open(location, self.keys.root, self.keys.signer.key)

    def batches(self, size):
        """Each as its stream, its items and its messages."""
        trust = Trust(self.keys.root)
        for stream, run in groupby(self.rows, lambda row: row.stream):
            items = [Item(Kind(r.kind), r.position, r.subject, r.task, r.data) for r in run]
            for start in range(0, len(items), size):
                part, said = items[start : start + size], []
                for item in part:
                    if item.kind == Kind.CERTIFICATE:
                        trust.admit(Chain.FromString(item.data))
                    elif item.kind == Kind.MESSAGE:
                        m = trust.message(Signed.FromString(item.data))
                        said.append(Said(item.position, m.signed, m.envelope, m.owner))
                yield stream, part, said

    def write(self, writer, batches=None):
        for stream, items, said in self.batches(1000) if batches is None else batches:
            with writer.advancing(stream, items[-1].position) as batch:
                batch.add_leaves(items)
                batch.index(said)


async def _trade():
    async with Sandbox(SHOP, models={"default": "Sorry"}) as moot:
        await moot.run("reply", "Why?", id="Reply-1", subject="Ada@example.com")
        await moot.run("refund", "order", id="refund_100%", subject="ada@example.com")
        await moot.run("hang", id="hung", subject="bob@example.com")
        await moot.run("signed", id="approved")
        await moot.approve("approved")
        await moot.run("signed", id="withdrawn")
        await moot.cancel("withdrawn")
        await moot.run("signed", id="asked")
        await moot.crash(AUDITOR)
        await moot.submit("week", id="paused")
        await moot.idle()
        await moot.pause("paused")
        await moot.submit("week", id="asleep")
        await moot.submit("pay_slowly", "other", id="doubted")
        await sys.modules["agents"].paying.wait()
        await moot.crash("payer")
        await moot.wait("doubted")
        await moot.idle()

        project = moot._stack.project
        with Archive.open(project.archive) as archive, archive.database.reading() as db:
            rows = db.execute(tables.leaves.select().order_by("leaf")).all()
            assert len(rows) == log.size(db)
            records = {task: archive.record(task) for task in archive.tasks()}
        states = {task: (await moot.get(task)).state for task in records}
        return Past(load_keys(project, AUDITOR), rows, records, states)


@pytest.fixture(scope="session")
def past():
    return asyncio.run(_trade())


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_location(request, tmp_path_factory):
    if request.param == "sqlite":
        return lambda: tmp_path_factory.mktemp("archive") / "archive.db"
    return request.getfixturevalue("postgres").new_database


@pytest.fixture(scope="session")
def archive(past, new_location):
    """It holds the past. Only to be read."""
    with past.open(new_location()) as writer:
        past.write(writer)
        yield writer.archive
