import asyncio
import json
import signal
import threading

import pytest
from model_server import ModelServer
from stack import Stack, until

CONFIG = """
    version: 1
    services:
      coordinator: {replicas: "${env:REPLICAS:-1}"}
    models:
      default: {url: "${env:MODEL_URL}"}
    agents:
      a: {run: "agents:first", owner: one, replicas: "${env:REPLICAS:-1}"}
      b: {run: "agents:second", owner: two}
    flows:
      both:
        steps:
          - parallel: [{id: vote, vote: square}, {id: bid, ask: square}]
        return: ["${steps.vote.winner}", "${steps.vote.support}", "${steps.bid}"]
      patient:
        steps: [{ask: b.square, timeout: 3s}]
"""

AGENTS = """
    import asyncio, os, pathlib, time
    from pydantic import BaseModel
    from folkmoot import Agent, Context

    first, second = Agent("first"), Agent("second")

    class Number(BaseModel):
        n: int

    @first.skill
    @second.skill
    async def square(number: Number):
        return number.n ** 2

    @first.skill
    async def interview(ctx: Context):
        prompts = ["again", "again", pathlib.Path("question").read_text(), "last"]
        return [await ctx.generate(prompt) for prompt in prompts]

    @first.skill
    async def slow(how: str):
        with open("runs", "a") as runs:
            print(how, file=runs)
        await asyncio.sleep(6) if how == "waiting" else time.sleep(6)

    @first.skill
    async def pay(key: str, ctx: Context):
        def transfer():
            with open("bank", "a") as bank:
                print(key, file=bank)
            while not pathlib.Path(key).exists():
                time.sleep(0.05)
            time.sleep(1)
            return "receipt"
        return await ctx.step("transfer", transfer, once=key)

    @second.skill
    async def fragile(deadly: bool):
        await asyncio.sleep(0.3)
        return os._exit(1) if deadly else "fine"

    @first.skill
    @second.skill(capability=0.1)
    async def stuck(ctx: Context):
        if ctx.agent == "a":
            pathlib.Path("stuck").touch()
            await asyncio.Future()
        return ctx.agent
"""


@pytest.fixture(scope="module")
def model():
    with ModelServer(lambda body: "") as server:
        yield server


def started(folder, model, replicas):
    return Stack(folder, CONFIG, {"MODEL_URL": model.url, "REPLICAS": replicas}, agents=AGENTS)


@pytest.fixture(scope="module")
def single(tmp_path_factory, model):
    with started(tmp_path_factory.mktemp("single"), model, "1") as stack:
        yield stack


@pytest.fixture(scope="module")
def doubled(tmp_path_factory, model):
    with started(tmp_path_factory.mktemp("doubled"), model, "2") as stack:
        yield stack


def settled(stack):
    def well():
        status = stack.status()
        running = all(each["state"] == "running" for each in status["processes"])
        return running and all(each["alive"] for each in status["agents"])

    until(well)
    return stack


@pytest.mark.parametrize("which", ["single", "doubled"])
def test_every_process_can_be_killed_under_load(request, which, full):
    stack, rows = settled(request.getfixturevalue(which)), 480 if full else 240
    victims = ["coordinator", "negotiator", "a", "auditor", "monitor", "nats", "coordinator"]
    stack.write("rows.csv", "n\n" + "".join(f"{n}\n" for n in range(rows)))
    lines = stack.run_each_killing("both", "rows.csv", victims, every=rows // 8)

    assert [line["output"] for line in lines] == [[n * n, 1, n * n] for n in range(rows)]
    stack.await_proof([line["task"] for line in lines])


def test_after_a_kill_no_recorded_call_is_repeated_and_a_new_question_gets_no_old_answer(
    single, model
):
    killed = threading.Event()

    def script(body):
        if body["messages"][0]["content"] == "last":
            killed.wait(60)
        return f"answer {len(model.requests)}"

    model.script, model.requests[:] = script, []
    single.write("question", "old")
    id = settled(single).run("interview", None, "--no-wait")["task"]
    until(lambda: len(model.requests) == 4)
    single.write("question", "new")
    single.kill("a")
    killed.set()

    assert single.run("interview", None, "--id", id)["output"] == [
        "answer 1",
        "answer 2",
        "answer 5",
        "answer 6",
    ]
    prompts = [request["messages"][0]["content"] for request in model.requests]
    assert prompts == ["again", "again", "old", "last", "new", "last"]
    assert single.cli("verify", id, "--json").json["trace"]["spans"] == 7


async def test_long_work_is_not_taken_for_dead(doubled):
    ways = ["holding the loop", "waiting"]
    async with settled(doubled).connect() as moot:
        tasks = await asyncio.gather(*(moot.run("slow", how) for how in ways))
    assert [task.state for task in tasks] == ["done", "done"]
    assert sorted((doubled.folder / "runs").read_text().splitlines()) == ways


@pytest.mark.parametrize(
    ("number", "state"), [(signal.SIGKILL, "in_doubt"), (signal.SIGTERM, "done")]
)
async def test_a_kill_in_an_effect_leaves_a_doubt_and_a_stop_leaves_none(single, number, state):
    key, bank = number.name, single.folder / "bank"
    async with settled(single).connect() as moot:
        await moot.submit("pay", key, id=key)
        until(lambda: bank.exists() and key in bank.read_text())
        single.kill("a", number)
        single.write(key, "The transfer may end.")
        while (task := await moot.wait(key, timeout=0.2)).state == "running":
            pass
        assert task.state == state
        if state == "in_doubt":
            await moot.settle(key, happened=True, result="receipt")
        assert ((await moot.wait(key)).output, bank.read_text().count(key)) == ("receipt", 1)


async def test_an_input_that_kills_the_process_fails_and_its_neighbours_do_not(single):
    async with settled(single).connect() as moot:
        tasks = await asyncio.gather(*(moot.run("fragile", n == 0) for n in range(3)))
    assert "process died each time" in str(tasks[0].error)
    assert [task.output for task in tasks[1:]] == ["fine", "fine"]


def test_a_winner_that_goes_silent_is_replaced_and_changes_nothing_when_it_wakes(single):
    id = settled(single).run("stuck", None, "--no-wait")["task"]
    until((single.folder / "stuck").exists)
    single.kill("a", signal.SIGSTOP)
    try:
        assert single.run("stuck", None, "--id", id)["output"] == "b"
        assert {each["name"]: each["alive"] for each in single.status()["agents"]} == {
            "a": False,
            "b": True,
        }
    finally:
        single.kill("a", signal.SIGCONT)
    record = {each["name"]: each["skills"] for each in settled(single).status()["agents"]}
    assert record["a"]["stuck"] == {"successes": 0, "failures": 1}
    assert single.cli("verify", id).code == 0


async def test_a_timer_outlives_the_coordinator_and_the_server(single):
    id = "patient"
    settled(single).kill("b", signal.SIGSTOP)
    try:
        async with single.connect() as moot:
            await moot.submit("patient", {"n": 1}, id=id)
            while (await moot.get(id)).state == "queued":
                await asyncio.sleep(0.01)
            single.kill("coordinator")
        single.kill("nats")
        ended = until(
            lambda: single.cli("run", "patient", "--input", '{"n":1}', "--id", id, "--json").out
        )
    finally:
        single.kill("b", signal.SIGCONT)
    assert json.loads(ended)["code"] == "timeout"


def test_tasks_outlive_the_whole_stack_and_keep_the_flow_that_they_began_with(single):
    done = settled(single).run("both", {"n": 3})
    assert single.cli("verify", done["task"]).code == 0
    single.kill("negotiator", signal.SIGSTOP)
    id = single.run("both", {"n": 4}, "--no-wait")["task"]
    until(lambda: single.cli("show", id, "--json").json["state"] == "running")
    single.kill("coordinator", signal.SIGSTOP)
    single.kill("negotiator")
    single.kill("coordinator")
    single.cli("down")
    assert single.cli("verify", done["task"]).code == 0

    single.write("folkmoot.yaml", CONFIG.replace("return: [", 'return: ["changed", '))
    single.up()
    assert single.run("both", {"n": 1})["output"] == ["changed", 1, 1, 1]
    assert single.run("both", {"n": 4}, "--id", id)["output"] == [16, 1, 16]
    assert single.cli("show", done["task"], "--json").json == done
