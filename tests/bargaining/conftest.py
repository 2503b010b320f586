from pathlib import Path

import pytest

from folkmoot.archive.store import Archive
from folkmoot.project.keys import load_root, root_file

MARKET = Path(__file__).with_name("market")


@pytest.fixture
def market():
    return MARKET


@pytest.fixture
def record_of():
    """A Sandbox's record of a task, and the root's key."""

    async def record_of(moot, task):
        assert (await moot.verify(task.id)).verdict == "verified"
        project = moot._stack.project
        with Archive.open(project.archive) as archive:
            return archive.record(task.id), load_root(root_file(project))

    return record_of
