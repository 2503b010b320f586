"""One suite, which the real stack and the Sandbox must both pass."""

import asyncio
import shutil
from pathlib import Path

import pytest
from pydantic import RootModel
from stack import Stack

from folkmoot import FolkmootError
from folkmoot.testing import Sandbox

PROJECT = Path(__file__).with_name("project")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = shutil.copytree(PROJECT, tmp_path_factory.mktemp("suite") / "project")
    with Stack(folder, env={"NOTES": str(folder / "notes")}) as stack:
        yield stack
        verdicts = stack.cli("verify", "--all", "--json").lines
    assert [line for line in verdicts if line["verdict"] != "verified"] == []


@pytest.fixture(params=["real", "sandbox"])
async def moot(request, tmp_path):
    if request.param == "real":
        stack = request.getfixturevalue("stack")
        notes, opening = Path(stack.env["NOTES"]), stack.connect()
    else:
        notes = tmp_path / "notes"
        opening = Sandbox(PROJECT, env={"NOTES": str(notes)})
    notes.write_text("")
    async with opening as moot:
        moot.notes = lambda: notes.read_text().splitlines()
        yield moot


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def once(moot, id, state):
    async with asyncio.timeout(20):
        while (task := await moot.get(id)).state != state:
            await asyncio.sleep(0.01)
    return task


async def refused(call):
    with pytest.raises(FolkmootError) as raised:
        await call
    return raised.value


async def test_a_typed_error_reaches_the_caller_and_is_neither_retried_nor_put_to_a_rival(moot):
    task = await moot.run("ask_again", "kettle")
    assert (task.error.code, task.error.data) == ("out_of_stock", {"left": 0})
    assert moot.notes() == ["kettle"]


async def test_an_answer_that_fails_a_condition_goes_back_with_the_reason_twice_at_most(moot):
    assert (await moot.run("offer", 3)).output == 3
    assert "refused: 3 is under 4" in str((await moot.run("offer", 4)).error)


async def test_an_input_may_hold_models_at_any_depth_and_what_is_no_json_is_refused(moot):
    assert (await moot.run("grow", [RootModel[int](7)])).input == [7]
    assert (await refused(moot.run("grow", [object()]))).code == "invalid_input"


async def test_progress_reaches_the_caller(moot):
    heard = []
    await moot.run("count", progress=heard.append)
    assert [(each.agent, each.value["done"]) for each in heard] == [("clerk", n) for n in range(3)]


async def test_an_agent_runs_no_more_at_once_than_its_concurrency(moot):
    await asyncio.gather(*(moot.run("alone", name) for name in "abc"))
    assert [line.split()[1] for line in moot.notes()] == ["in", "out"] * 3


async def test_an_agent_with_one_slot_can_wait_on_itself(moot):
    tasks = await asyncio.gather(*(moot.run("factorial", n) for n in (3, 4)))
    assert [task.output for task in tasks] == [6, 24]


async def test_agents_that_delegate_to_each_other_run_out_of_depth_or_hops(moot):
    assert (await moot.run("ping", id="deep")).error.code == "over_budget"
    assert (await moot.run("limited", id="brief")).error.code == "over_budget"
    assert moot.notes() == ["deep ping"] * 8 + ["brief ping"]


async def test_parallel_branches_share_nothing(moot):
    assert (await moot.run("branches")).output == [[1, 1], [1, 1]]


async def test_callers_says_who_may_use_a_skill(moot):
    allowed = [await moot.run(name) for name in ("inner", "confide")]
    barred = [await moot.run(name) for name in ("secret", "clerk.secret", "pry")]
    assert [task.output for task in allowed] == ["kept"] * 2
    assert [task.error.code for task in barred] == ["forbidden"] * 3


async def test_a_teams_own_coordinator_runs_its_flows_which_nest_like_any_other(moot):
    assert (await moot.run("invoice", {"n": 2})).output == 4
    assert (await moot.run("outer", 3)).output == 6
    assert (await refused(moot.run("invoice", {}))).code == "invalid_input"


async def test_an_event_reaches_every_subscriber_even_if_one_fails(moot):
    assert (await moot.run("announce", "news")).state == "done"
    await until(lambda: len(moot.notes()) == 3)
    assert sorted(moot.notes()) == ["narrow heard news", "rival heard news", "trigger heard news"]


async def test_a_key_is_paid_once_across_tasks_that_race(moot):
    tasks = await asyncio.gather(*(moot.run("pay", "order-1") for _ in range(5)))
    assert [task.output for task in tasks] == moot.notes() * 5


async def test_a_retry_repeats_no_payment_and_never_goes_to_a_rival(moot):
    task = await moot.run("persistent", "order-2")
    again = await moot.wait((await moot.retry(task.id)).id)
    assert (task.state, again.state, again.id) == ("failed", "failed", f"{task.id}-retry-1")
    paid, *tripped = moot.notes()
    assert (paid, len(tripped), len(set(tripped))) == ("order-2 paid", 6, 1)


async def test_a_key_cannot_stand_for_two_effects(moot):
    await moot.run("pay", "order-3")
    assert (await moot.run("checked", "order-3")).error.code == "conflict"


async def test_each_of_several_doubts_can_be_named_and_an_empty_check_settles_none(moot):
    id = (await moot.submit("batch", ["x", "y"])).id
    async with asyncio.timeout(20):
        while len((await moot.get(id)).waits) < 2:
            await asyncio.sleep(0.01)
    for key in "yx":
        await moot.settle(id, happened=True, result=key * 2, step=f"send[{key}]")
    assert (await moot.wait(id)).output == ["xx", "yy"]


async def test_an_approval_that_an_event_leads_to_outlives_the_task(moot):
    id = (await moot.run("petition", "granted")).id
    async with asyncio.timeout(20):
        while not (await moot.get(id)).waits:
            await asyncio.sleep(0.01)
    await moot.approve(id, by="ana")
    await until(lambda: moot.notes() == ["granted"])


@pytest.mark.parametrize(
    ("happened", "output", "sent"), [(True, "first receipt", 1), (False, "second receipt", 2)]
)
async def test_an_effect_in_doubt_outlasts_its_timeout_until_a_person_settles_it(
    moot, happened, output, sent
):
    key = f"doubt-{happened}"
    await moot.submit("hurried", key, id=key)
    (wait,) = (await once(moot, key, "in_doubt")).waits
    assert (wait.kind, wait.step, wait.about["key"]) == ("doubt", f"hurried/1/send[{key}]", key)
    assert (await moot.wait(key, timeout=1.2)).state == "in_doubt"

    await moot.settle(key, happened=happened, result="first receipt")
    assert ((await moot.wait(key)).output, len(moot.notes())) == (output, sent)


async def test_a_doubt_outlives_its_cancelled_task(moot):
    await moot.submit("doubtful", "orphan", id="first")
    await once(moot, "first", "in_doubt")
    await moot.cancel("first")
    await moot.submit("checked", "orphan", id="second")
    await once(moot, "second", "in_doubt")
    await moot.settle("second", happened=True, result="seen")
    assert ((await moot.wait("second")).output, moot.notes()) == ("seen", ["orphan sent"])


async def test_a_check_settles_a_doubt_with_no_person(moot):
    assert ((await moot.run("checked", "k1")).output, moot.notes()) == ("found", ["k1 sent"])


async def test_an_effect_that_its_skill_does_not_declare_does_not_happen(moot):
    assert "effects=True" in str((await moot.run("undeclared")).error)
    assert moot.notes() == []


async def test_several_approvals_are_answered_in_any_order_and_none_is_lost(moot):
    id = (await moot.submit("three_approvals")).id
    waits = (await once(moot, id, "waiting")).waits
    assert [(wait.about, wait.who) for wait in waits] == [
        (about, ("ana", "ben")) for about in ("one", "two", "three")
    ]
    for step in (None, "fourth"):
        error = await refused(moot.approve(id, by="ana", step=step))
        assert (error.code, "Name a step" in str(error)) == ("conflict", True)
    assert "not for operator" in str(await refused(moot.approve(id, step="first")))

    await moot.approve(id, by="ben", step="third", note="fine")
    await asyncio.gather(*(moot.approve(id, by="ana", step=step) for step in ("second", "first")))
    by_ana = {"by": "ana", "note": ""}
    assert (await moot.wait(id)).output == [by_ana, by_ana, {"by": "ben", "note": "fine"}, 2]


async def test_a_no_ends_the_flow(moot):
    id = (await moot.submit("two_steps", "never")).id
    await once(moot, id, "waiting")
    await moot.approve(id, yes=False, by="ben", note="too dear")
    error = (await moot.wait(id)).error
    assert (error.code, error.data) == ("rejected", {"by": "ben", "note": "too dear"})
    assert (moot.notes(), (await refused(moot.approve(id, by="ana"))).code) == ([], "conflict")


async def test_a_paused_task_starts_no_step_even_in_a_flow_below_until_it_is_resumed(moot):
    id = (await moot.submit("around", "went on")).id
    await once(moot, id, "waiting")
    assert (await moot.pause(id)).state == "parked"
    async with asyncio.timeout(20):
        while [wait.kind for wait in (await moot.get(id)).waits].count("resume") < 2:
            await asyncio.sleep(0.01)
    await moot.approve(id, by="ana")
    assert ((await moot.wait(id, timeout=0.2)).state, moot.notes()) == ("parked", [])
    await moot.resume(id)
    assert (await moot.wait(id)).output == "went on"


async def test_a_cancel_reaches_running_code_below_keeps_what_was_made_and_tidies_up(moot):
    id = (await moot.submit("long", "job")).id
    await until(lambda: "job began" in moot.notes())
    assert [(w.kind, w.who, w.about) for w in (await moot.get(id)).waits] == [
        ("agent", ("clerk",), "linger")
    ]
    await moot.cancel(id)
    task = await moot.wait(id)
    assert (task.state, task.error.data) == ("cancelled", {"steps": {"made": 42}})
    await until(lambda: {"job stopped", "job tidied after cancelled"} <= set(moot.notes()))


def test_the_commands_steer_a_task_and_say_what_it_waits_for(stack):
    def state(*command):
        return stack.cli(*command, "--json").json["state"]

    with stack.spawn("run", "two_steps", "--input", '"x"', "--id", "cli") as running:
        assert "waits at two_steps/1, for ana or ben to approve" in running.stderr.readline()
        assert [state(word, "cli") for word in ("pause", "resume")] == ["parked", "waiting"]
        assert state("cancel", "cli") == "cancelled"
        assert running.wait() == 1
    stack.cli("retry", "cli")
    assert "for ana or ben to approve" in stack.cli("show", "cli-retry-1").out
    approved = stack.cli("approve", "cli-retry-1", "--as", "ana", "--note", "ok")
    assert (approved.code, approved.err) == (0, "signing as ana\n")
    assert (
        'ana (people) answered: {"note":"ok","yes":true}' in stack.cli("explain", "cli-retry-1").out
    )

    stack.write("rows.jsonl", '"x"\n')
    with stack.spawn("run", "two_steps", "--each", "rows.jsonl", "--id", "row") as running:
        assert "task row-1 waits at two_steps/1" in running.stderr.readline()
        assert state("cancel", "row-1") == "cancelled"
        assert running.wait() == 1

    with stack.spawn("run", "doubtful", "--input", '"by hand"', "--id", "unsure") as running:
        assert "folkmoot settle unsure --happened" in running.stderr.readline()
        stack.cli("settle", "unsure", "--happened", "--result", "7")
        assert running.communicate()[0] == "7\n"
