import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

import pytest

from folkmoot.testing import Sandbox

SHOP = Path(__file__).parent / "shop"


@pytest.fixture
def shop() -> Path:
    return SHOP


@pytest.fixture
async def moot() -> AsyncIterator[Sandbox]:
    before = asyncio.all_tasks()
    async with Sandbox(SHOP) as sandbox:
        yield sandbox
    assert asyncio.all_tasks() <= {*before, asyncio.current_task()}
