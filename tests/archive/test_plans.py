"""What is asked about one task, or for one page, must not grow with the archive."""

import re

import pytest
from sqlalchemy import event

from folkmoot.archive import overview
from folkmoot.archive.search import Query, search, summary
from folkmoot.audit import merkle

WORK = {
    "record": lambda archive: archive.record("hung"),
    "summary": lambda archive: summary(archive, "hung"),
    "proof": lambda archive: archive.hashes(merkle.inclusion([3], 50)),
    "agent": lambda archive: search(archive, Query(agents=("clerk",), since=1), after="asked"),
    "terms": lambda archive: search(archive, Query(owners=("shop",), labels=(("k", "v"),))),
    "flow": lambda archive: search(archive, Query(flow="week")),
    "outcome": lambda archive: search(archive, Query(states=("failed",))),
    "time": lambda archive: search(archive, Query(since=1, until=2)),
    "refusals": lambda archive: overview.latest_refusals(archive, before=9),
}
_SCAN = re.compile(r"(?:SCAN|Seq Scan on) (leaves|nodes|spans|refusals|tasks|terms)")


@pytest.mark.parametrize("work", WORK)
def test_no_large_table_is_scanned(archive, work):
    engine, asked = archive.database.engine, []

    def note(_db, _cursor, sql, parameters, *_):
        asked.extend([(sql, parameters)] if sql.startswith("SELECT") else [])

    event.listen(engine, "before_cursor_execute", note)
    WORK[work](archive)
    event.remove(engine, "before_cursor_execute", note)

    assert asked
    with archive.database.reading() as db:
        explain = "EXPLAIN QUERY PLAN"
        if engine.name == "postgresql":  # It would rather scan tables as small as these.
            explain = "EXPLAIN"
            db.exec_driver_sql("SET LOCAL enable_seqscan = off")
        for sql, parameters in asked:
            plan = "\n".join(row[-1] for row in db.exec_driver_sql(f"{explain} {sql}", parameters))
            assert not _SCAN.search(plan), f"{sql}\n{plan}"
