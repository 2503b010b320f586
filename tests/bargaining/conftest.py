from pathlib import Path

import hall
import pytest

MARKET = Path(__file__).with_name("market")


@pytest.fixture
def market():
    return MARKET


@pytest.fixture
def record_of():
    """A Sandbox's record of a task, and the root's key."""

    async def record_of(moot, task):
        assert (await moot.verify(task.id)).verdict == "verified"
        return hall.record_of(moot, task.id)

    return record_of
