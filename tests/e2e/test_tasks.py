import asyncio
import signal

import pytest
from stack import until

from folkmoot import FolkmootError


def standing(stack, agent, skill):
    return next(each for each in stack.status()["agents"] if each["name"] == agent)["skills"][skill]


def test_a_flow_runs_and_can_be_shown_and_listed(stack):
    line = stack.run("sums", {"n": 2}, "--id", "sum-1")
    assert line == {
        "task": "sum-1",
        "state": "done",
        "input": {"n": 2},
        "output": {"twice": 4, "big": 400},
        "error": None,
        "code": None,
    }
    assert stack.cli("show", "sum-1", "--json").json == line
    assert line in stack.cli("tasks", "--json").lines


async def test_a_skill_runs_by_its_name_or_its_agents(stack):
    async with stack.connect() as moot:
        assert (await moot.run("double", {"n": 4})).output == 8
        assert (await moot.run("basic.about", id="me")).output == ["basic", "me", "shared", True]
    assert stack.cli("verify", "me", "--json").json["agents"] == 1


async def test_one_id_is_one_task(stack):
    async with stack.connect() as moot:
        tasks = await asyncio.gather(*(moot.run("sums", {"n": 1}, id="once") for _ in range(10)))
        assert [task.output for task in tasks] == [{"twice": 2, "big": None}] * 10
        for name, input in (("sums", {"n": 2}), ("basic.double", {"n": 1})):
            with pytest.raises(FolkmootError) as refused:
                await moot.run(name, input, id="once")
            assert refused.value.code == "conflict"
    account = stack.cli("explain", "once", "--json").json
    assert [event["act"] for event in account["events"]] == ["request"] * 2 + ["inform"] * 2


async def test_any_printable_id_stays_text(stack):
    id = "a.b > * é'; DROP TABLE messages;--"
    async with stack.connect() as moot:
        await moot.submit("echo", 1, id=id)
        assert (await moot.wait(id)).output == 1
    assert stack.cli("verify", id).code == 0


async def test_a_task_waits_in_the_queue_while_the_coordinator_is_away(stack):
    stack.kill("coordinator", signal.SIGSTOP)
    try:
        id = stack.run("echo", "later", "--no-wait")["task"]
        async with stack.connect() as moot:
            assert (await moot.wait(id, timeout=0.1)).state == "queued"
            assert (await moot.run("basic.echo", "direct")).output == "direct"
    finally:
        stack.kill("coordinator", signal.SIGCONT)
    async with stack.connect() as moot:
        assert (await moot.wait(id)).output == "later"


async def test_a_skill_that_goes_wrong_fails_its_own_task_and_no_other(stack):
    before = stack.pids("basic")
    async with stack.connect() as moot:
        raised, exited, stopped, lied, fine = await asyncio.gather(
            *(moot.run("misbehave", how) for how in ("raise", "exit", "stop", "lie")),
            moot.run("double", {"n": 1}),
        )
    assert "basic.misbehave raised ZeroDivisionError" in str(raised.error)
    assert "(agents.py:" in str(raised.error)
    assert {task.error.code for task in (raised, exited, stopped)} == {"skill_failed"}
    assert (lied.state, lied.error.code) == ("failed", "invalid_output")
    assert (fine.output, stack.pids("basic")) == (2, before)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["run", "sumz", "--input", "1"], 2, "no flow or skill 'sumz'. Did you mean 'sums'?"),
        (["run", "keen.double", "--input", "1"], 2, "no flow or skill 'keen.double'"),
        (["run", "sums", "--input", "{n: 1}"], 2, "--input is not JSON"),
        (["run", "sums", "--input", '{"m": 1}'], 2, "'n' is a required property"),
        (["run", "double", "--input", '{"n": "x"}'], 2, "the input does not fit double: n:"),
        (["run", "echo", "--input", "[" * 65 + "]" * 65], 2, "nested more than 64 deep"),
        (["run", "echo", "--input", "1", "--id", "a\nb"], 2, "printable characters"),
        (["run", "sums", "--each", "nowhere.csv"], 2, "nowhere.csv"),
        (["run", "misbehave", "--input", '"raise"'], 1, "ZeroDivisionError"),
        (["show", "nothing"], 2, "there is no task 'nothing'"),
        (["explain", "nothing"], 2, "there is no task 'nothing'"),
        (["verify", "nothing"], 2, "there is no task 'nothing'"),
        (["serve", "basik"], 2, "Did you mean 'basic'?"),
    ],
)
def test_a_mistake_gets_one_message_and_the_right_exit_code(stack, arguments, code, message):
    result = stack.cli(*arguments)
    assert (result.code, result.out, len(result.err.splitlines())) == (code, "", 1)
    assert message in result.err


def test_each_row_is_a_task_and_a_bad_row_stops_no_other(stack):
    stack.write("rows.csv", "Note;N\nfirst;1\n\nsecond;many\nthird;3\n")
    result = stack.cli("run", "double", "--each", "rows.csv", "--json")
    outcomes = [(line["row"], line["state"], line["output"]) for line in result.lines]
    assert outcomes == [(1, "done", 2), (2, "failed", None), (3, "done", 6)]
    assert (result.code, result.err) == (1, "2 done, 1 failed\n")


def test_rows_can_name_their_own_tasks(stack):
    stack.write("named.csv", "n\n41\n7\n")
    result = stack.cli("run", "double", "--each", "named.csv", "--id", "of-${input.n}", "--json")
    assert [(line["task"], line["output"]) for line in result.lines] == [
        ("of-41", 82),
        ("of-7", 14),
    ]


def test_an_interrupted_file_resumes_with_the_same_tasks(stack):
    stack.write("long.csv", "n\n" + "".join(f"{n}\n" for n in range(400)))
    with stack.spawn("run", "double", "--each", "long.csv", "--json") as interrupted:
        first = interrupted.stdout.readline()
        interrupted.send_signal(signal.SIGINT)
        assert "Traceback" not in interrupted.communicate()[1]
    again = stack.cli("run", "double", "--each", "long.csv", "--json")
    assert "resuming" in again.err
    assert again.out.startswith(first)
    assert [line["output"] for line in again.lines] == [n * 2 for n in range(400)]


def test_a_failed_winner_is_replaced_and_its_record_loses_it_the_next_bid(stack):
    def awards(id):
        task = stack.run("risky", None, "--id", id)  # The id seeds the draws.
        assert task["output"] == "steady"
        events = stack.cli("explain", task["task"], "--json").json["events"]
        return [event["to"] for event in events if event["act"] == "accept-proposal"]

    assert awards("risky-1") == ["keen"]
    until(lambda: standing(stack, "keen", "risky") == {"successes": 0, "failures": 1})
    assert awards("risky-2") == ["steady"]
    until(lambda: standing(stack, "steady", "risky") == {"successes": 2, "failures": 0})


def test_three_keys_of_one_owner_lose_to_two_owners(stack):
    output = stack.run("poll", None)["output"]
    assert (output["poll"]["winner"], output["poll"]["support"]) == ("yes", 2 / 3)
    assert (output["words"], output["by"]) == ("SAY YES", "keen")


def test_an_answer_of_the_wrong_type_goes_back_to_the_model_with_the_reason(stack, model):
    assert stack.run("count", None)["output"] == {"n": 3}
    assert "n: Input should be a valid integer" in model.requests[-1]["messages"][-1]["content"]


def test_a_token_budget_holds_across_steps(stack, model):
    before = len(model.requests)
    assert stack.run("thrifty", "a long word")["code"] == "over_budget"
    assert [request["max_tokens"] for request in model.requests[before:]] == [30, 15]


def test_a_timeout_reaches_the_running_code(stack):
    assert stack.run("impatient", None)["code"] == "timeout"
    until((stack.folder / "woken").exists)


def test_agents_text_cannot_drive_the_terminal(stack):
    text = "\x1b[2J\x9b\u202e"
    task = stack.run("echo", text)
    assert task["output"] == text
    for command in ("show", "explain"):
        assert not set(stack.cli(command, task["task"]).out) & set("\x1b\x9b\u202e")
