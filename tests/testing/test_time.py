import asyncio
from datetime import timedelta

import pytest

from folkmoot import FolkmootError, Moot
from folkmoot.host.member import now
from folkmoot.testing import Sandbox


async def test_a_week_passes_at_once_and_its_record_verifies(moot: Sandbox) -> None:
    began = moot.now
    task = await moot.run("week")

    assert isinstance(moot, Moot)
    assert (task.state, task.output) == ("done", "rested")
    assert timedelta(days=7) <= moot.now - began < timedelta(days=7, minutes=1)
    assert (await moot.verify(task.id)).verdict == "verified"


async def test_time_passes_only_as_far_as_it_is_advanced(moot: Sandbox) -> None:
    task = await moot.submit("week")
    await moot.advance("6d")
    assert (await moot.get(task.id)).state == "waiting"
    await moot.advance("1d")
    assert (await moot.get(task.id)).state == "done"


async def test_a_timeout_counts_skipped_time(moot: Sandbox) -> None:
    task = await moot.submit("hour")
    assert (await moot.wait(task.id, timeout=3000)).state == "waiting"
    assert (await moot.wait(task.id, timeout=3000)).state == "done"


async def test_the_clock_does_not_jump_over_a_running_skill(moot: Sandbox) -> None:
    assert (await moot.run("nap_or_hour")).state == "done"


async def test_the_clock_stands_still_while_the_loop_is_held_up(
    moot: Sandbox, monkeypatch: pytest.MonkeyPatch
) -> None:
    task, began = await moot.run("expiring"), moot.now
    monkeypatch.setattr("folkmoot.testing.clock.now", lambda: now() + 4 * 86_400_000)
    assert moot.now - began < timedelta(minutes=1)
    assert (await moot.approve(task.id)).state == "done"


async def test_the_clock_jumps_while_a_skill_waits_for_what_it_asked(moot: Sandbox) -> None:
    assert (await moot.run("relayed")).output == "rested"


async def test_skipped_time_counts_against_a_waiting_skills_deadline(moot: Sandbox) -> None:
    began = moot.now
    error = (await moot.run("clerk.relay", "hour")).error
    assert error and error.code == "timeout"
    assert moot.now - began < timedelta(minutes=6)


async def test_a_skill_that_hangs_times_out_in_real_time(moot: Sandbox) -> None:
    error = (await moot.run("hang")).error
    assert error and error.code == "timeout"


async def test_a_task_ends_while_another_hangs_and_a_cancel_reaches_that(moot: Sandbox) -> None:
    hanging = await moot.submit("nap", 600)
    assert (await moot.run("nap", 0)).state == "done"
    await moot.cancel(hanging.id)
    await moot.idle()
    assert (await moot.get(hanging.id)).state == "cancelled"


async def test_tasks_that_wait_together_all_end(moot: Sandbox) -> None:
    tasks = await asyncio.gather(*(moot.run(flow) for flow in ["week", "hour", "relayed"] * 2))
    assert {task.state for task in tasks} == {"done"}


async def test_a_run_that_needs_a_person_returns_as_it_stands(moot: Sandbox) -> None:
    task = await moot.run("signed")
    assert (task.state, task.waits[0].who) == ("waiting", ("ann",))
    assert (await moot.approve(task.id)).output == "receipt"


async def test_an_approval_expires_only_once_its_time_is_let_pass(moot: Sandbox) -> None:
    task = await moot.run("expiring")
    assert task.state == "waiting"
    await moot.advance("3d")
    error = (await moot.get(task.id)).error
    assert error and error.code == "expired"


async def test_a_length_of_time_is_checked(moot: Sandbox) -> None:
    with pytest.raises(FolkmootError, match="no duration"):
        await moot.advance("soon")
