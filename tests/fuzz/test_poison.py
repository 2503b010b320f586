"""A delivery that its recipient fails on, every time."""

import asyncio

import pytest

from folkmoot.archive.store import Archive
from folkmoot.bus.connection import ADMIN
from folkmoot.host.loop import IN_FLIGHT
from folkmoot.protocols.job import Job
from folkmoot.testing import Sandbox
from folkmoot.testing.link import Link
from folkmoot.wire import subjects

CONFIG = """
version: 1
agents:
  clerk: {owner: office, skills: {price: {rules: [{then: 9}]}}}
flows:
  buy: {steps: {ask: price}}
"""


@pytest.fixture
async def moot(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    async with Sandbox(tmp_path) as sandbox:
        yield sandbox


async def parked(moot):
    await moot.advance("2m")
    with Archive.open(moot._stack.project.archive) as archive:
        return [each for each in archive.refusals() if each.kind == "parked"]


async def test_poison_is_parked_blocks_nobody_and_is_not_lost(moot, monkeypatch, full):
    step = Job.step

    def faulty(job, input, *rest):
        if getattr(input, "value", None) == "a secret":
            raise KeyError(input.value)
        return step(job, input, *rest)

    monkeypatch.setattr(Job, "step", faulty)
    count = IN_FLIGHT + 6 if full else 2
    poison = await asyncio.gather(*(moot.submit("buy", "a secret") for _ in range(count)))
    alerts = await parked(moot)

    assert sorted(each.claimed_task for each in alerts) == sorted(each.id for each in poison)
    assert alerts[0].reason.startswith("coordinator fails on it: KeyError at test_poison.py:")
    assert "secret" not in alerts[0].reason
    assert (await moot.run("buy", "bread")).output == 9

    monkeypatch.undo()
    await moot.advance("30s")
    assert {(await moot.get(each.id)).state for each in poison} == {"done"}
    assert (await moot.verify(poison[0].id)).verdict == "verified"


@pytest.mark.parametrize(
    ("subject", "reporter"), [(subjects.timer("clerk"), "clerk"), (subjects.event("x"), "gateway")]
)
async def test_a_timer_or_an_event_that_cannot_be_read_is_parked(moot, subject, reporter):
    await Link(moot._stack.broker, ADMIN).store(subject, b"\xff")
    (alert,) = await parked(moot)

    assert alert.reason.startswith(f"{reporter} fails on item 1 on {subject}: ")
    assert (await moot.run("buy")).output == 9
