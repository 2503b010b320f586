"""The A2A and MCP SDKs' own clients, a Node.js service and a remote agent, on one real stack.

The remote agent is the stack's own gateway, so both ends of A2A are ours in that test.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import httpx2
import pytest
from a2a.client import ClientConfig, create_client
from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from stack import Stack, own_ports, until

from folkmoot.project.tokens import make_token

CONFIG = """
version: 1
groups: {leads: [ana]}
agents:
  pricer: {owner: sales, proxy: "${env:PRICER}", skills: {quote: {}}}
  crier: {owner: partner, a2a: "${env:REMOTE}", token: "${env:TOKEN:-none}", skills: {cry: {}}}
flows:
  shout:
    description: Says it louder.
    input: {text: string}
    output: {said: string}
    steps: [{value: {said: "${input.text}!"}}]
  order:
    steps: [{id: price, ask: quote}, {ask: cry, with: "${steps.price.cents} cents"}]
  half:
    input: {$ref: "#/$defs/n", $defs: {n: {type: integer}}}
    steps: [{value: "${10 / input}"}]
  refund: {steps: [{approve: leads, with: "${input}"}]}
  nap: {steps: [{wait: 1d}]}
"""


@pytest.fixture(scope="module")
def node():
    """The service's URL."""
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    command = ["node", str(Path(__file__).with_name("service.js"))]
    with subprocess.Popen(command, env={**os.environ, "PORT": "0"}, stdout=subprocess.PIPE) as it:
        yield f"http://127.0.0.1:{int(it.stdout.readline())}"
        it.kill()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, node):
    port = own_ports("http")["http"]
    url = f"http://127.0.0.1:{port}"
    settings = {"PRICER": node, "REMOTE": f"{url}/a2a/shout"}
    stack = Stack(
        tmp_path_factory.mktemp("peers"),
        CONFIG + f"services: {{gateway: {{http: {port}}}}}",
        settings,
    )
    assert stack.cli("provision", "keys").code == 0
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        stack.url, stack.tokens = url, {}
        for name, scopes in [
            ("shop", ["run"]),
            ("rival", ["run"]),
            ("narrow", ["run:shout"]),
            ("sensor", ["publish"]),
            ("ana", ["run", "approve"]),
        ]:
            stack.tokens[name] = make_token(stack.project, name, scopes)
    stack.env["TOKEN"] = stack.tokens["narrow"]
    with stack:
        yield stack


def http(stack, caller="shop"):
    headers = {"Authorization": f"Bearer {stack.tokens[caller]}"} if caller else {}
    return httpx2.AsyncClient(base_url=stack.url, headers=headers, timeout=60, trust_env=False)


@contextlib.asynccontextmanager
async def a2a(stack, caller="shop", path="", **settings):
    async with http(stack, caller) as client:
        yield await create_client(stack.url + path, ClientConfig(httpx_client=client, **settings))


@contextlib.asynccontextmanager
async def mcp(stack, caller="shop", query="", **settings):
    async with http(stack, caller) as client:
        transport = streamable_http_client(f"{stack.url}/mcp{query}", http_client=client)
        async with Client(transport, **settings) as session:
            yield session


def message(skill, part, **fields):
    said = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [part], **fields}
    return {"message": {**said, "metadata": {"skill": skill}}}


async def send(client, request):
    return [each async for each in client.send_message(ParseDict(request, pb.SendMessageRequest()))]


def output(task):
    return MessageToDict(task.artifacts[0].parts[0].data)


def test_a_flow_uses_a_node_service_and_a_remote_a2a_agent(stack):
    task = stack.run("order", {"sku": "tea", "count": 2})

    assert task["output"] == {"said": "500 cents!"}
    assert stack.cli("verify", task["task"]).code == 0
    assert stack.run("order", {"sku": "unobtainium"})["code"] == "sold_out"


async def test_serve_with_proxy_joins_as_a_replica_in_front_of_that_service(stack, node):
    own = stack.kill("pricer", signal.SIGSTOP)
    stack.env["PRICER"] = f"{node}/nowhere"
    try:
        with stack.spawn("serve", "--proxy", node) as serving:
            try:
                assert any("pricer is ready" in line for line in serving.stderr)
                async with stack.connect() as moot:
                    task = await moot.run("pricer.quote", {"sku": "tea", "count": 1})
            finally:
                serving.terminate()
    finally:
        stack.env["PRICER"] = node
        os.kill(own, signal.SIGCONT)

    assert task.output == {"cents": 250}


async def test_the_a2a_client_runs_a_flow_once_and_finds_it_after_a_restart(stack):
    request = message("shout", {"data": {"text": "hi"}}, contextId="talk 1")
    async with a2a(stack, streaming=False) as client:
        (first,), (again,) = await send(client, request), await send(client, request)
    assert (output(first.task), first.task.context_id) == ({"said": "hi!"}, "talk 1")
    assert again == first

    old = stack.kill("gateway")
    until(lambda: set(stack.pids("gateway", "running")) - {old})
    async with a2a(stack) as client:
        assert await client.get_task(pb.GetTaskRequest(id=first.task.id)) == first.task
        page = await client.list_tasks(pb.ListTasksRequest(context_id="talk 1"))
        assert [task.id for task in page.tasks] == [first.task.id]
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(pb.CancelTaskRequest(id=first.task.id))


async def test_a_stream_gives_the_task_its_artifact_and_its_ending(stack):
    async with a2a(stack, path="/a2a/shout") as client:
        first, *_, made, last = await send(client, message("", {"text": "hi"}))

    assert first.task.id == last.status_update.task_id
    assert MessageToDict(made.artifact_update.artifact.parts[0].data) == {"said": "hi!"}
    assert last.status_update.status.state == pb.TASK_STATE_COMPLETED


async def test_a_subscriber_sees_a_cancel_and_another_caller_sees_nothing(stack):
    async with a2a(stack, streaming=False, polling=True) as client, a2a(stack) as watcher:
        (begun,) = await send(client, message("nap", {"text": "z"}))
        id = begun.task.id
        async with a2a(stack, "rival") as rival:
            assert not (await rival.list_tasks(pb.ListTasksRequest())).tasks
            for attempt in (
                rival.get_task(pb.GetTaskRequest(id=id)),
                rival.cancel_task(pb.CancelTaskRequest(id=id)),
                anext(rival.subscribe(pb.SubscribeToTaskRequest(id=id))),
                send(rival, message("", {"text": "yes"}, taskId=id)),
            ):
                with pytest.raises(errors.TaskNotFoundError):
                    await attempt

        watching = watcher.subscribe(pb.SubscribeToTaskRequest(id=id))
        assert (await anext(watching)).task.id == id
        await client.cancel_task(pb.CancelTaskRequest(id=id))
        *_, last = [each async for each in watching]

    assert last.status_update.status.state == pb.TASK_STATE_CANCELED


async def test_an_approval_that_the_token_can_give_is_input_required(stack):
    async with a2a(stack, "ana", streaming=False) as client:
        (asked,) = await send(client, message("refund", {"data": 40}))
        answers = [
            (await send(client, message("", {"text": text}, taskId=asked.task.id)))[0].task
            for text in ("perhaps", "Yes.")
        ]

    assert asked.task.status.state == answers[0].status.state == pb.TASK_STATE_INPUT_REQUIRED
    assert MessageToDict(asked.task.status.message.parts[1].data)["approvals"][0]["about"] == 40
    assert output(answers[1])["by"] == "ana"


async def test_tasks_are_listed_newest_first_in_pages(stack):
    async with a2a(stack, streaming=False) as client:
        sent = [message("half", {"data": n % 3}, contextId="sums") for n in range(5)]
        ids = [(await send(client, each))[0].task.id for each in sent]
        request, pages = pb.ListTasksRequest(context_id="sums", page_size=2), []
        while not pages or request.page_token:
            pages.append(await client.list_tasks(request))
            request.page_token = pages[-1].next_page_token
        request.status = pb.TASK_STATE_FAILED
        failed = await client.list_tasks(request)

    assert [task.id for page in pages for task in page.tasks] == ids[::-1]
    assert [page.total_size for page in (*pages, failed)] == [5, 5, 5, 2]
    assert [task.id for task in failed.tasks] == [ids[3], ids[0]]


async def test_tokens_and_scopes_apply_to_both(stack):
    for caller, status in [(None, 401), ("sensor", 403)]:
        async with http(stack, caller) as client:
            call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage"}
            call["params"] = message("shout", {"text": "a"})
            assert (await client.get("/.well-known/agent-card.json")).status_code == status
            assert (await client.post("/a2a", json=call)).status_code == status
            assert (await client.post("/mcp", json=call)).status_code == status

    async with http(stack, "narrow") as client, a2a(stack, "narrow") as agent:
        card = (await client.get("/.well-known/agent-card.json")).json()
        assert [skill["id"] for skill in card["skills"]] == ["shout"]
        with pytest.raises(errors.InvalidParamsError, match="names no flow"):
            await send(agent, message("nap", {"text": "z"}))
    async with mcp(stack, "narrow") as client:
        assert [tool.name for tool in (await client.list_tools()).tools][:-2] == ["shout"]
        with pytest.raises(MCPError, match="no tool 'nap'"):
            await client.call_tool("nap", {})


async def test_malformed_a2a_input_is_a_protocol_error_that_names_the_field(stack):
    def call(method, params):
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    def sent(part, **fields):
        return call("SendMessage", message("shout", part, **fields))

    async with http(stack) as client:
        for body, code, words in [
            (b"{", -32700, "not JSON"),
            (b'{"id": "\\ud800"}', -32700, "not JSON"),
            (b"[" * 5000, -32700, "not JSON"),
            ([], -32600, "batches"),
            ({"id": {}}, -32600, "id:"),
            ({"method": "GetTask"}, -32600, "jsonrpc:"),
            (call("Dance", {}), -32601, "method:"),
            (call("message/send", {}), -32009, "A2A-Version"),
            (call("GetTask", []), -32602, "params:"),
            (call("GetTask", {"id": 1}), -32602, "id"),
            (call("GetTask", {"id": "\0 *>" * 999}), -32001, "no task"),
            (call("SendMessage", {}), -32602, "message"),
            (sent({"text": "a"}, messageId=""), -32602, "message_id"),
            (sent({"text": "a"}, contextId="c" * 121), -32602, "contextId"),
            (sent({}), -32602, "parts[0]"),
            (sent({"data": {"text": 1}}), -32602, "text: 1 is not of type"),
            (sent({"raw": "aGk="}), -32005, "takes no files"),
            (call("ListTasks", {"pageSize": 0}), -32602, "pageSize"),
            (call("ListTasks", {"pageToken": "x"}), -32602, "pageToken"),
            (call("ListTasks", {"status": "ASLEEP"}), -32602, "status"),
            (call("CreateTaskPushNotificationConfig", {}), -32003, "not offered"),
        ]:
            form = {"content": body} if isinstance(body, bytes) else {"json": body}
            error = (await client.post("/a2a", **form)).json()["error"]
            assert (error["code"], words in error["message"]) == (code, True), error


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_mcp_client_runs_a_flow_by_its_schemas(stack, mode):
    async with mcp(stack, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        done = await client.call_tool("shout", {"text": "hi"})
        wrong = await client.call_tool("shout", {"text": 1})
        halves = [await client.call_tool("half", {"input": n}) for n in (5, 0)]

    assert tools["shout"].description == "Says it louder."
    assert tools["shout"].input_schema["required"] == ["text"]
    assert tools["shout"].output_schema["properties"]["output"]["required"] == ["said"]
    assert done.structured_content["output"] == {"said": "hi!"}
    assert wrong.is_error and "text: 1 is not of type" in wrong.content[0].text
    assert halves[0].structured_content["output"] == 2
    assert halves[1].is_error and halves[1].structured_content["state"] == "failed"


async def test_a_flow_that_outlasts_its_mcp_call_is_fetched_by_its_id(stack):
    async with mcp(stack, query="?wait=0") as hasty, mcp(stack) as patient:
        begun, again = [
            await hasty.call_tool("refund", {"cents": 40}, meta={"idempotencyKey": "r1"})
            for _ in range(2)
        ]
        task = {"task": begun.structured_content["task"]}
        assert again.structured_content["task"] == task["task"] == "shop:r1"
        assert not begun.is_error and "folkmoot_get_task" in begun.content[1].text
        async with mcp(stack, "rival") as rival:
            assert (
                "unknown_task" in (await rival.call_tool("folkmoot_get_task", task)).content[0].text
            )
        async with stack.connect() as moot:
            while (await moot.wait("shop:r1", timeout=0.05)).state != "waiting":
                pass
            await moot.approve("shop:r1", by="ana")
        done = await patient.call_tool("folkmoot_get_task", task)

        nap = {"task": (await hasty.call_tool("nap", {})).structured_content["task"]}
        cancelled = await patient.call_tool("folkmoot_cancel_task", nap)

    assert done.structured_content["output"]["by"] == "ana"
    assert (cancelled.is_error, cancelled.structured_content["state"]) == (False, "cancelled")


async def test_a_task_goes_on_when_its_caller_hangs_up(stack):
    params = {"name": "nap", "_meta": {"idempotencyKey": "left"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with http(stack) as client:
        calling = asyncio.create_task(client.post("/mcp?wait=60", json=call))
        while (await client.get("/v1/tasks/shop:left")).json().get("state") != "waiting":
            assert not calling.done()
        calling.cancel()
        await asyncio.wait([calling])

        assert (await client.get("/v1/tasks/shop:left")).json()["state"] == "waiting"


async def test_malformed_mcp_input_is_a_protocol_error(stack):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    async with http(stack) as client:
        for form, code, words in [
            ({"content": b'{"id": "\\ud800"}'}, -32700, "not JSON"),
            ({"json": {**call, "params": {"name": "shout", "arguments": 1}}}, -32602, "arguments"),
            ({"json": {**call, "params": {}}}, -32602, "name"),
            ({"json": {**call, "method": "dance"}}, -32601, "not found"),
        ]:
            error = (await client.post("/mcp", **form)).json()["error"]
            assert (error["code"], words in str(error)) == (code, True), error
        refused = await client.post("/mcp?wait=soon", json={**call, "method": "tools/list"})
        assert "wait:" in refused.json()["detail"]
