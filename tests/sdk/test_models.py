"""Skills that use models, on a real stack: with a scripted server, and with a real model."""

import itertools
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from model_server import HANG_UP, Fault, ModelServer, calling, in_turn
from stack import Stack, until

pytest.importorskip("torch", reason="local models need the extra: pip install 'folkmoot[local]'")

HERE = Path(__file__).parent
CONFIG = """
    version: 1
    models:
      default: {url: "${env:MODEL_URL}", name: plain}
      broken:  {url: "${env:MODEL_URL}", name: broken, fallback: [default]}
      narrow:  {url: "${env:MODEL_URL}", name: narrow, concurrency: 1}
      dear:    {url: "${env:MODEL_URL}", name: dear, price: {input: 2, output: 10}}
      small:   {local: HuggingFaceTB/SmolLM2-135M-Instruct}
    agents:
      thinker: {run: "model_agents:thinker", owner: core}
      wrapper: {run: "framework_agents:wrapper", owner: core}
      clerk:
        owner: office
        skills:
          size:
            description: Say whether an amount is large.
            input: {amount: integer}
            rules:
              - {if: "${input.amount > 100}", then: large}
              - {if: "${input.amount > 0}", then: "only ${input.amount}"}
          refund:
            output: {amount: integer}
            rules: [{if: "${input.paid == 0}", then: {amount: 0}}]
            prompt: "Refund ${input.why}"
            tools: [size]
            ensure: "${output.amount <= input.paid}"
    flows:
      frugal: {budget: {money: 0.00015}, steps: [{ask: spend}]}
      frugal_client: {budget: {money: 0.00015}, steps: [{ask: spend_by_client}]}
      bounded: {budget: {tokens: 500}, steps: [{ask: settle_up}]}
"""


@pytest.fixture(scope="module")
def server():
    with ModelServer(in_turn("Hi")) as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("models")
    for name in ("model_agents.py", "framework_agents.py", "mcp_server.py"):
        shutil.copy(HERE / name, folder)
    with Stack(folder, CONFIG, {"MODEL_URL": server.url}) as stack:
        yield stack


@pytest.fixture
def model(server):
    server.requests.clear()
    return server


@pytest.fixture
async def moot(stack):
    async with stack.connect() as moot:
        yield moot


def last(request):
    return request["messages"][-1]["content"]


async def output(moot, name, input=None):
    task = await moot.run(name, input)
    assert task.state == "done", task
    return task.output


async def test_a_real_model_answers_plainly_streamed_and_typed(moot):
    said = await output(moot, "capital")
    assert "Paris" in said["plain"]
    assert "".join(said["pieces"]) == said["plain"]
    assert len(said["pieces"]) > 1
    assert isinstance(said["typed"], bool)


async def test_a_stream_that_is_left_early_is_still_counted(stack, moot):
    task = await moot.run("first_word")
    assert task.output
    assert "tokens" in stack.cli("explain", task.id).out


async def test_a_failing_model_falls_back(moot, model):
    model.script = lambda body: Fault(401) if body["model"] == "broken" else "Spare"
    assert await output(moot, "say", "broken") == "Spare"
    assert [request["model"] for request in model.requests] == ["broken", "plain"]


async def test_a_model_gets_no_more_calls_at_once_than_its_limit(moot, model):
    alone = threading.Lock()

    def script(body):
        if not alone.acquire(blocking=False):
            return "crowded"
        time.sleep(0.05)  # Long enough for calls that were sent together to meet.
        alone.release()
        return "alone"

    model.script = script
    assert await output(moot, "crowd") == ["alone"] * 3


@pytest.mark.parametrize("flow", ["frugal", "frugal_client"])
async def test_money_is_spent_at_the_models_price_until_it_runs_out(moot, model, flow):
    model.script = in_turn("Hi")  # 10 tokens in and 5 out, so 70 of the 150 millionths.
    assert (await moot.run(flow)).error.code == "over_budget"
    assert [request["max_tokens"] for request in model.requests] == [13, 6]


async def test_tools_answer_and_their_faults_go_back_to_the_model(moot, model):
    model.script = in_turn(
        calling("divide", {"a": "many"}),
        calling("divide", "{oops"),
        calling("divid", {"a": 1}),
        calling("divide", {"a": 1, "b": 0}),
        '<tool_call>{"name": "divide", "arguments": {"a": 8, "b": 2}}</tool_call>',
        calling("clerk__size", {"amount": 4}),
        "It is four.",
        '{"total": 4}',
    )
    assert await output(moot, "work_out") == {"total": 4}
    first, *_, final = model.requests
    told = [each["content"] for each in final["messages"] if each["role"] == "tool"]
    faults = ["a: Input should be", "not a JSON object", "mean 'divide'", "ZeroDivisionError"]
    assert all(fault in said for fault, said in zip(faults, told[:4], strict=True))
    assert told[4:] == ["4", "only 4"]
    divide, size = (tool["function"] for tool in first["tools"])
    assert (divide["description"], divide["parameters"]["required"]) == ("Divide a by b.", ["a"])
    assert size["description"] == "Say whether an amount is large."
    assert size["parameters"]["required"] == ["amount"]
    assert ("response_format" in first, "response_format" in final) == (False, True)


async def test_a_tool_loop_is_bounded(moot, model):
    model.script = in_turn(calling("divide", {"a": 1}))
    assert (await moot.run("work_out")).error.code == "loop_limit"
    assert len(model.requests) == 7


@pytest.fixture(params=["stdio", "http"])
def mcp(request):
    if request.param == "stdio":
        yield {}
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen([sys.executable, HERE / "mcp_server.py", str(address[1])]) as process:
        try:
            until(listening)
            yield {"url": f"http://127.0.0.1:{address[1]}/mcp"}
        finally:
            process.kill()


async def test_an_mcp_servers_tools_are_offered_and_called(moot, model, mcp):
    calls = iter([calling("add", {"a": "x"}), calling("add", {"a": 2, "b": 3})])
    model.script = lambda body: next(calls, None) or last(body)
    assert await output(moot, "use_mcp", mcp) == "5"
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["add"]
    assert last(model.requests[1]).startswith("Error")


async def test_what_an_mcp_tool_returns_cannot_lead_to_a_guarded_call(moot, model):
    calls = iter([calling("add", {"a": 2, "b": 3}), calling("add", {"a": 5, "b": 5})])
    model.script = lambda body: next(calls, None) or last(body)
    server = {"command": [sys.executable, "mcp_server.py"], "guards": {"*": "refuse"}}
    assert "add was stopped: untrusted content" in await output(moot, "use_mcp", server)
    assert last(model.requests[1]) == "5"


async def test_an_mcp_server_that_does_not_start_is_named(moot):
    task = await moot.run("use_mcp", {"command": [sys.executable, "-c", ""]})
    assert f"the MCP server {sys.executable} failed" in task.error.message


async def test_rules_answer_without_a_model(moot, model):
    assert await output(moot, "size", {"amount": 500}) == "large"
    assert await output(moot, "refund", {"paid": 0}) == {"amount": 0}
    assert (await moot.run("size", {"amount": 0})).error.code == "no_choice"
    assert (await moot.run("size", {"amount": "1"})).error.code == "invalid_input"
    assert not model.requests


async def test_an_answer_that_fails_its_schema_or_a_condition_goes_back(moot, model):
    model.script = in_turn('{"amount": "all"}', '{"amount": 90}', '{"amount": 9}')
    assert await output(moot, "refund", {"paid": 10, "why": "${1 + 1}"}) == {"amount": 9}
    asked, mistyped, refused = map(last, model.requests)
    assert asked.startswith("Refund ${1 + 1}")
    assert "'all' is not of type 'integer'" in mistyped
    assert "output.amount <= input.paid" in refused


async def test_skills_resume_after_a_kill_and_repeat_no_recorded_call(stack, moot, model):
    killed, numbers = threading.Event(), itertools.count(1)

    def script(body):
        match last(body):
            case "hold":
                return "held" if killed.is_set() else killed.wait() and HANG_UP
            case "number":
                return f"number {next(numbers)}"
            case "pay":
                return calling("pay", {"order": "A"})
            case "stock":
                return calling("stock", {"item": "nails"})
        return f"after {last(body)}"

    def holds():
        return [request for request in model.requests if last(request) == "hold"]

    model.script = script
    asked = {"bounded": None, "by_pydantic_ai": "stock", "by_langgraph": "draft"}
    tasks = [await moot.submit(name, input) for name, input in asked.items()]
    try:
        until(lambda: len(holds()) == 3)
        before = len(model.requests)
        stack.kill("thinker")
        stack.kill("wrapper")
    finally:
        killed.set()

    outputs = [(await moot.wait(task.id)).output for task in tasks]
    assert outputs == [["number 1", "after number 2", "number 3", "held"], "held", "held"]
    assert (stack.folder / "done.log").read_text() == "paid A\nran A\n"
    # Only the calls that were cut short are made again, and with the same budget left.
    assert sorted(map(json.dumps, model.requests[before:])) == sorted(map(json.dumps, holds()[:3]))
