import asyncio
import itertools
import shutil
from collections import Counter
from pathlib import Path

import pytest
from model_server import ModelServer
from stack import Stack, until

from folkmoot.archive.store import Archive
from folkmoot.testing import Sandbox

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund"
BROKEN = '{"problem": "broken"}'


def claim(order):
    return {"order": str(order), "complaint": "It arrived broken."}


def lines(folder, name):
    return (folder / name).read_text().splitlines() if (folder / name).exists() else []


def paid(order):
    return f"refund of order {order}: {order} cents"


async def approved(moot, order, id):
    """A refund large enough to need a lead's yes, from start to end."""
    task = await moot.submit("refund", claim(order), id=id)
    while not task.ended:
        if any(wait.kind == "approval" for wait in task.waits):
            await moot.approve(id, by="lead")
            return await moot.wait(id)
        task = await moot.wait(id, timeout=0.3)
    return task


def sandbox(folder, answer=BROKEN):
    return Sandbox(EXAMPLE, env={"REFUND_FOLDER": str(folder)}, models={"default": answer})


@pytest.mark.parametrize(
    ("order", "answer", "outcome", "payments"),
    [
        (1234, BROKEN, "done", [paid(1234)]),
        (1234, '{"problem": "unwanted"}', "done", []),
        (1234, "I would rather not say.", "invalid_output", []),
        ("abc", BROKEN, "no_such_order", []),
        (25_000, BROKEN, "expired", []),
    ],
)
async def test_only_a_sound_claim_is_paid(tmp_path, order, answer, outcome, payments):
    async with sandbox(tmp_path, answer) as moot:
        task = await moot.wait((await moot.submit("refund", claim(order))).id, timeout=10**7)
        assert (
            await moot.run("pay", {"id": "1", "item": "x", "cents": 1})
        ).error.code == "forbidden"
    assert (task.error.code if task.error else task.state) == outcome
    assert lines(tmp_path, "bank.txt") == payments


async def test_in_the_sandbox_a_crash_at_any_position_changes_nothing(tmp_path):
    orders, asked = itertools.count(20_000), []

    async def refund(moot):
        order = next(orders)
        await moot.submit("refund", claim(order), id=str(order))
        while (await moot.get(str(order))).state != "waiting":
            await moot.advance("5s")
        await moot.approve(str(order), by="lead")
        assert (await moot.wait(str(order))).output["payment"] == paid(order)
        await moot.advance("1m")
        assert (await moot.verify(str(order))).verdict == "verified"
        return paid(order)

    async with sandbox(tmp_path, lambda body: asked.append(body) or BROKEN) as moot:
        payments = [await refund(moot)]
        positions = moot.appends
        for crash, nth in itertools.product(
            (moot.crash_before, moot.crash_after), range(positions)
        ):
            crash(moot.appends + nth + 1)
            payments.append(await refund(moot))
        assert len(moot.crashed) == 2 * positions
    assert lines(tmp_path, "bank.txt") == payments
    assert len(lines(tmp_path, "mail.txt")) == len(payments)
    assert (
        len(asked) == len(payments) + 1
    )  # Only the answer that was lost unrecorded is asked again.


@pytest.mark.timeout(600)
async def test_killed_at_every_journal_position_it_pays_once_and_loses_no_refund(tmp_path, full):
    shutil.copytree(
        EXAMPLE, tmp_path, ignore=shutil.ignore_patterns(".*", "*.txt"), dirs_exist_ok=True
    )
    env = {
        "REFUND_FOLDER": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).with_name("crash_points")),
    }
    orders, tasks = itertools.count(20_000), {}

    def crash_points(agent, entries):
        """All of the payer's. Of the others', every third, which is by turns before and after."""
        points = list(itertools.product(range(1, entries + 1), ("before", "after")))
        return points if full or agent == "payer" else points[::3]

    async def kill_in_turn(moot, agent, entries):
        for nth, when in crash_points(agent, entries):
            order = next(orders)
            tasks[order] = await approved(moot, order, f"{agent}.{nth}.{when}")
            while not any(f" {order} " in line for line in lines(tmp_path, "mail.txt")):
                await asyncio.sleep(0.1)

    with (
        ModelServer(lambda body: BROKEN) as model,
        Stack(tmp_path, env={**env, "MODEL_URL": model.url}) as stack,
    ):
        async with stack.connect() as moot:
            tasks[19_999] = await approved(moot, 19_999, "calm")
            until(lambda: lines(tmp_path, "mail.txt"))
            assert stack.cli("verify", "calm").code == 0
            with Archive.open(stack.project.archive) as archive:
                positions = Counter(agent for agent, _ in archive.record("calm").entries)
            assert positions.keys() == {"coordinator", "clerk", "payer", "mailer"}
            await asyncio.gather(*(kill_in_turn(moot, *each) for each in positions.items()))

        def kills():
            return (stack.project.state / "logs" / "supervisor.log").read_text().count("signal 9")

        until(lambda: kills() == sum(len(crash_points(*each)) for each in positions.items()))
        until(lambda: stack.cli("verify", "--all").code == 0)

    assert {order: task.output["payment"] for order, task in tasks.items()} == {
        order: paid(order) for order in tasks
    }
    assert sorted(lines(tmp_path, "bank.txt")) == [paid(order) for order in sorted(tasks)]
    assert len(lines(tmp_path, "mail.txt")) == len(tasks)
