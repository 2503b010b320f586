"""A project that begins on SQLite and goes on with two auditors on PostgreSQL."""

import asyncio

from postgres import postgres_server
from stack import Stack, own_ports, until

from folkmoot.archive import tables
from folkmoot.archive.store import Archive
from folkmoot.audit import merkle
from folkmoot.audit.checkpoint import Checkpoint

CONFIG = """
    version: 1
    agents:
      clerk: {run: "agents:clerk", owner: shop}
    services:
      auditor: {archive: "${env:ARCHIVE_URL:-}"}
"""
AGENTS = """
    from folkmoot import Agent

    clerk = Agent("clerk")

    @clerk.skill
    def share(people: int) -> int:
        return 12 // people
"""


async def share(stack, numbers):
    async with stack.connect() as moot:
        await asyncio.gather(*(moot.run("clerk.share", n, id=f"share-{n}") for n in numbers))


def test_the_record_outlives_a_move_an_outage_and_a_second_auditor(tmp_path):
    stack = Stack(tmp_path, CONFIG, {"ARCHIVE_URL": ""}, agents=AGENTS)

    def audit(*flags):
        result = stack.cli("audit", "--json", *flags)
        assert result.code == 0, result.err
        return [line["task"] for line in result.lines], result.err

    with stack:
        stack.run("clerk.share", 1, "--id", "early", "--subject", "Ada@example.com")
        assert audit("--owner", "Shop", "--since", "1h", "--until", "today") == (["early"], "")
    with Archive.open(stack.project.archive) as archive:
        old = Checkpoint.claimed(archive.checkpoint())

    with postgres_server() as postgres:  # Its own, as it is stopped.
        url = stack.env["ARCHIVE_URL"] = postgres.new_database()
        ports = own_ports("FOLKMOOT_OTLP_HTTP_PORT", "FOLKMOOT_OTLP_GRPC_PORT")
        beside = Stack(tmp_path, env=stack.env | {name: str(port) for name, port in ports.items()})
        with stack, beside.spawn("serve", "auditor") as second:
            try:
                assert "is ready" in second.stderr.readline()
                asyncio.run(share(stack, range(10)))
                postgres.stop()
                asyncio.run(share(stack, range(10, 20)))
                away = stack.cli("audit")
                until(lambda: "trying again" in (stack.project.logs / "auditor.log").read_text())
                postgres.start()
                asyncio.run(share(stack, range(20, 30)))

                page, more = audit("share-", "--limit", "20")
                rest, _ = audit("share-", "--limit", "0", "--after", page[-1])
                verdicts = stack.cli("verify", "--all", "--json").lines
                assert second.poll() is None
            finally:
                second.terminate()
            said = second.stderr.read()

        assert away.code == 3 and "PostgreSQL" in away.err
        assert sorted(page + rest) == sorted(f"share-{n}" for n in range(30))
        assert f"--after {page[-1]}" in more
        assert [line["verdict"] for line in verdicts] == ["verified"] * 31
        assert audit("--subject", "ada@example.com")[0] == ["early"]
        table = stack.cli("audit", "--outcome", "failed,cancelled").out.splitlines()
        assert [line.split()[2:5] for line in table[1:]] == [["share-0", "share", "failed"]]

        with Archive.open(url) as archive, archive.database.reading() as db:
            new = Checkpoint.claimed(archive.checkpoint())
            proof = archive.hashes(merkle.consistency(old.size, new.size))
            merkle.check_consistency(old.size, old.root, new.size, new.root, proof)
            places = [(row.stream, row.position) for row in db.execute(tables.leaves.select())]
        assert len(places) == len(set(places)) == new.size
        assert not stack.project.archive.exists()
        written = (file.read_bytes() for file in stack.project.state.rglob("*") if file.is_file())
        for text in (said.encode(), away.err.encode(), *written):
            assert postgres.password.encode() not in text
