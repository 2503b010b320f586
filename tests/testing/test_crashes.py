import sys
from pathlib import Path

import pytest

from folkmoot import FolkmootError
from folkmoot.testing import Sandbox


@pytest.mark.parametrize("crash", [Sandbox.crash_before, Sandbox.crash_after])
async def test_a_crash_at_any_append_pays_once_and_loses_nothing(
    moot: Sandbox, crash: object
) -> None:
    await moot.run("refund", "undisturbed")
    await moot.idle()
    appends = moot.appends

    for position in range(1, appends + 1):
        crash(moot, moot.appends + position)
        task = await moot.run("refund", f"order {position}")
        await moot.idle()

        assert (task.output, len(moot.crashed)) == ("receipt", position)
        assert sys.modules["agents"].paid.count(f"order {position}") == 1
        assert (await moot.verify(task.id)).verdict == "verified"
    assert set(moot.crashed) == {"coordinator", "clerk", "payer"}


async def test_a_crash_cuts_an_effect_short_and_leaves_it_in_doubt(moot: Sandbox) -> None:
    agents = sys.modules["agents"]
    task = await moot.submit("pay_slowly", "order")
    await agents.paying.wait()
    await moot.crash("payer")
    agents.may_pay.set()

    assert (await moot.wait(task.id)).state == "in_doubt"
    assert agents.paid == []
    assert (await moot.settle(task.id, happened=False)).output == "receipt"
    assert agents.paid == ["order"]


async def test_a_second_task_with_the_same_key_gets_the_first_ones_result(moot: Sandbox) -> None:
    agents = sys.modules["agents"]
    tasks = [await moot.submit("pay_slowly", "order") for _ in range(2)]
    await agents.paying.wait()
    agents.may_pay.set()
    await moot.idle()

    assert [(await moot.get(task.id)).output for task in tasks] == ["receipt"] * 2
    assert agents.paid == ["order"]


@pytest.mark.parametrize("name", ["coordinator", "monitor", "auditor", "clerk"])
async def test_a_waiting_task_outlives_any_service(moot: Sandbox, name: str) -> None:
    task = await moot.submit("relayed")
    await moot.advance("30m")
    await moot.crash(name)

    assert (await moot.wait(task.id)).output == "rested"
    assert (await moot.verify(task.id)).verdict == "verified"
    assert moot.crashed == [name]


async def test_a_delivery_that_always_fails_fails_the_test(
    moot: Sandbox, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delattr("folkmoot.host.journal.Journal.commit")
    with pytest.raises(FolkmootError, match="coordinator fails each time"):
        await moot.run("hour")


async def test_a_crash_that_cannot_happen_is_refused(shop: Path) -> None:
    async with Sandbox(shop) as moot:
        with pytest.raises(FolkmootError, match="Did you mean 'payer'"):
            await moot.crash("payr")
        with pytest.raises(FolkmootError, match="the next is 1"):
            moot.crash_after(0)


async def test_a_call_made_inside_a_step_is_not_taken_for_a_later_one(tmp_path: Path) -> None:
    (tmp_path / "folkmoot.yaml").write_text("version: 1\nagents: {a: {run: 'nest:a', owner: o}}")
    (tmp_path / "nest.py").write_text(
        "import itertools, folkmoot\n"
        "a, tickets = folkmoot.Agent('a'), itertools.count(1)\n"
        "@a.skill\n"
        "async def draw(ctx):\n"
        "    ticket = lambda: ctx.step('ticket', tickets.__next__)\n"
        "    return [await ctx.step('outer', ticket), await ticket()]\n"
    )
    async with Sandbox(tmp_path) as moot:
        moot.crash_after(3)  # The order, the inner step, and the outer one.
        assert ((await moot.run("a.draw")).output, moot.crashed) == ([1, 2], ["a"])
