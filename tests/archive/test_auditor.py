from nacl.signing import SigningKey

from folkmoot.archive import tables
from folkmoot.archive.store import Archive
from folkmoot.host.origin import Origin
from folkmoot.identity.signing import revoke
from folkmoot.project import files
from folkmoot.testing import Sandbox
from folkmoot.testing.link import Link
from folkmoot.wire import subjects
from folkmoot.wire.subjects import AUDITOR, COORDINATOR, MESSAGES

FLOWS = "flows: {nap: {steps: [{wait: 1s}]}}\n"


async def test_a_sandbox_leaves_the_projects_database_alone(tmp_path):
    services = "services: {auditor: {archive: no URL at all}}\n"
    (tmp_path / "folkmoot.yaml").write_text(f"version: 1\n{FLOWS}{services}")
    async with Sandbox(tmp_path) as moot:
        task = await moot.run("nap")
        assert (await moot.verify(task.id)).verdict == "verified"


async def test_a_stream_that_is_shorter_than_the_archive_is_reported(tmp_path, caplog):
    (tmp_path / "folkmoot.yaml").write_text(f"version: 1\n{FLOWS}")
    async with Sandbox(tmp_path) as moot:
        await moot.crash(AUDITOR)
        await moot.idle()
        assert "before the archive does" not in caplog.text
        with Archive.open(moot._stack.project.archive) as archive, archive.database.writing() as db:
            ahead = tables.cursors.update().values(position=1000)
            db.execute(ahead.where(tables.cursors.c.name == MESSAGES))
        await moot.crash(AUDITOR)
        await moot.idle()
        assert "MESSAGES ends" in caplog.text


async def test_a_message_that_a_revoked_key_signed_is_listed_as_refused(tmp_path):
    agents = "agents: {sage: {owner: north, skills: {guess: {rules: [{then: 1}]}}}}\n"
    (tmp_path / "folkmoot.yaml").write_text(f"version: 1\n{FLOWS}{agents}")
    async with Sandbox(tmp_path) as moot:
        project, sage = moot._stack.project, moot._stack.member(Link(moot._stack.broker, "sage"))
        root = files.load(project.state / "authority" / "root.json")["secret"]
        key = bytes(sage.signer.key.verify_key)
        revocation = revoke(key, SigningKey(bytes.fromhex(root))).SerializeToString()
        await moot._caller.member.bus.store(subjects.revocation(key.hex()), revocation)
        await sage.send(sage.sign(Origin().request("t", COORDINATOR, "nap", None, sage.now())))
        await moot.idle()
        with Archive.open(project.archive) as archive:
            refused = [(each.kind, each.agent, each.reporter) for each in archive.refusals()]
    assert refused == [("revoked", "sage", COORDINATOR)]
