from folkmoot.archive import tables
from folkmoot.archive.store import Archive
from folkmoot.testing import Sandbox
from folkmoot.wire.subjects import AUDITOR, MESSAGES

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
