"""The gateway on a real stack, through real HTTP and gRPC clients."""

import asyncio
import contextlib
import http.client
import json
import os
import signal
import socket
import uuid
from dataclasses import dataclass

import grpc
import psutil
import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from stack import Stack, until

from folkmoot.host.caller import Caller
from folkmoot.host.member import join
from folkmoot.project.tokens import make_token
from folkmoot.sdk.client import operator
from folkmoot.v1.gateway_pb2 import GetRequest, SubmitRequest
from folkmoot.v1.gateway_pb2_grpc import GatewayStub
from folkmoot.wire.content import MAX_BYTES
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot_services.gateway.gateway import Gateway

AGENTS = """
    import asyncio
    from pathlib import Path
    from typing import Any

    from folkmoot import Agent

    clerk = Agent("clerk")

    @clerk.skill
    async def echo(value: Any) -> Any:
        return value

    @clerk.skill
    async def await_file(name: str) -> str:
        while not Path(name).exists():
            await asyncio.sleep(0.02)
        return name

    @clerk.skill
    async def refuse(value: Any) -> str:
        raise ValueError("not today")
"""
FLOWS = """
version: 1
agents:
  clerk: {run: "agents:clerk", owner: office}
flows:
  mirror: {steps: [{ask: echo}]}
  note: {input: {text: string}, steps: [{ask: echo}]}
  held: {steps: [{ask: await_file}]}
  vetted: {steps: [{id: inside, value: internal}, {approve: leads}]}
  doomed: {steps: [{ask: refuse}]}
"""
TRIGGERS = [
    {"event": "seen", "flow": "mirror", "with": "${event}"},
    {"event": "noted", "flow": "note"},
    {"event": "filed", "flow": "mirror"},
    {"event": "filed", "flow": "note", "with": {"text": "${event.data.title}"}},
    {"event": "filed", "flow": "note", "with": {"text": "${event.source}"}},
]
STRUCTURED = {"content-type": "application/cloudevents+json"}
TRACE, SPAN = "ab" * 16, "cd" * 8
TRACEPARENT = f"00-{TRACE}-{SPAN}-01"


def config(triggers):
    return f"{FLOWS}triggers: {json.dumps(triggers)}\n"


def attributes(type, **more):
    return {"specversion": "1.0", "id": uuid.uuid4().hex, "source": "/desk", "type": type, **more}


def binary(attributes):
    return {f"ce-{name}": value for name, value in attributes.items()}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    json: dict

    @property
    def problem(self):
        assert self.headers["content-type"] == "application/problem+json"
        assert self.json["status"] == self.status
        return self.status, self.json["code"]


@dataclass
class Client:
    addresses: dict
    token: str

    def request(self, method, path, body=None, headers=()):
        server = http.client.HTTPConnection(self.addresses["http"].removeprefix("http://"))
        with contextlib.closing(server):
            server.request(method, path, body, dict(headers, authorization=f"Bearer {self.token}"))
            answer = server.getresponse()
            return Answer(answer.status, answer.headers, json.load(answer))

    def post(self, body, headers):
        return self.request("POST", "/v1/events", body, headers)

    def publish(self, attributes, data, **headers):
        return self.post(json.dumps({**attributes, "data": data}), STRUCTURED | headers)

    def outputs(self, accepted):
        assert accepted.status == 202, accepted.json
        tasks = accepted.json["tasks"]
        return [self.request("GET", f"/v1/tasks/{id}?wait=20").json["output"] for id in tasks]

    def call(self, method, request, **metadata):
        metadata["authorization"] = f"Bearer {self.token}"
        with grpc.insecure_channel(self.addresses["grpc"]) as channel:
            return getattr(GatewayStub(channel), method)(request, metadata=list(metadata.items()))

    def submit(self, name, input, id="", **metadata):
        request = SubmitRequest(name=name, input_json=json.dumps(input), id=id)
        return self.call("Submit", request, **metadata)

    def get(self, task, wait=0):
        return self.call("Get", GetRequest(task=task, wait_seconds=wait))


def refusal(call, *arguments):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments)
    return raised.value.code().name, dict(raised.value.trailing_metadata()).get("folkmoot-code")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("gateway"), config(TRIGGERS), agents=AGENTS) as stack:
        yield stack


@pytest.fixture(scope="module")
def shop(stack):
    token = stack.cli("keys", "token", "shop", "--json").json["token"]
    return Client(stack.status()["gateway"], token)


@pytest.fixture
def bank(stack, shop):
    return Client(shop.addresses, make_token(stack.project, "bank"))


async def openings(stack):
    async with operator(stack.project) as caller:
        return {each.envelope.task: each.envelope async for each in caller.openings()}


@pytest.mark.parametrize("mode", [to_binary_event, to_structured_event])
@pytest.mark.parametrize(
    ("content_type", "data"),
    [
        ("application/json", {"text": "Grüße ${1 + 1}", "n": 2**53 + 1}),
        ("text/plain; charset=utf-8", "Grüße\n"),
        ("application/xml", b"<note/>"),
    ],
)
def test_an_event_from_the_sdk_arrives_intact(shop, mode, content_type, data):
    sent = attributes("seen", datacontenttype=content_type, subject="100% café", region="north")
    message = mode(CloudEvent(dict(sent), data))
    (event,) = shop.outputs(shop.post(message.body, message.headers))
    assert event.pop("time")
    assert event == {**sent, "data": data.decode() if isinstance(data, bytes) else data}


def test_a_repeated_event_is_one_task_in_either_mode(shop):
    event = attributes("noted")
    first = shop.publish(event, {"text": "hi"})
    assert shop.outputs(first) == [{"text": "hi"}]
    assert shop.post('{"text": "hi"}', binary(event)).json == first.json
    assert shop.publish({**event, "source": "/other"}, {"text": "hi"}).json != first.json
    assert shop.publish(event, {"text": "ho"}).problem == (409, "conflict")


def test_an_event_is_given_no_attribute_that_it_lacked(shop):
    event = attributes("seen")
    assert shop.outputs(shop.publish({**event, "subject": None}, 1)) == [{**event, "data": 1}]


def test_each_matching_trigger_starts_a_task(shop):
    accepted = shop.publish(attributes("filed"), {"title": "tax"})
    assert shop.outputs(accepted) == [{"title": "tax"}, {"text": "tax"}, {"text": "/desk"}]


@pytest.mark.parametrize(
    ("type", "data", "code", "says"),
    [
        ("notd", {}, "unknown_name", "Did you mean 'noted'?"),
        ("filed", {}, "invalid_input", "has no field 'title'"),
        ("filed", {"title": 7}, "invalid_input", "text: 7 is not of type 'string'"),
    ],
)
async def test_a_refused_event_starts_no_task(stack, shop, type, data, code, says):
    before = await openings(stack)
    answer = shop.publish(attributes(type), data)
    assert answer.problem == (422, code)
    assert says in answer.json["detail"]
    assert await openings(stack) == before


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", None),
        ("id", 7),
        ("source", ""),
        ("type", ["seen"]),
        ("specversion", "0.3"),
        ("time", "yesterday"),
        ("time", 7),
        ("datacontenttype", 7),
        ("data_base64", "é"),
        ("Not-Lower", "x"),
    ],
)
def test_a_malformed_attribute_is_named(shop, field, value):
    answer = shop.publish({**attributes("seen"), field: value}, None)
    assert answer.problem == (400, "malformed")
    assert field in answer.json["detail"]


@pytest.mark.parametrize(
    ("body", "headers", "says"),
    [
        (b"[]", STRUCTURED, "body"),
        (b'{"id": NaN}', STRUCTURED, "body"),
        (b"[" * 100_000, STRUCTURED, "body"),
        (b"[]", {"content-type": "application/cloudevents-batch+json"}, "Content-Type"),
        (b"{}", {"content-type": "application/json"}, "no id, source, type, specversion"),
        (b"{", binary(attributes("seen")), "data"),
        (b"\xff", binary(attributes("seen")) | {"content-type": "text/plain"}, "data"),
        (b"{}", binary(attributes("seen", subject="%ff")), "ce-subject"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_request_says_what_is_wrong(shop, body, headers, says):
    answer = shop.post(body, headers)
    assert answer.problem == (400, "malformed")
    assert says in answer.json["detail"]


def test_a_bad_path_or_parameter_is_a_problem_too(shop):
    assert shop.request("GET", "/v1/nothing").problem == (404, "unknown_name")
    assert shop.request("GET", "/v1/events").problem == (405, "unknown_name")
    for wait in ("-1", "nan", "soon"):
        answer = shop.request("GET", f"/v1/tasks/any?wait={wait}")
        assert answer.problem == (400, "malformed")
        assert answer.json["detail"].startswith("wait")


def test_a_large_body_is_refused_before_it_ends(shop):
    declared = shop.post(None, {"content-length": str(MAX_BYTES + 1)})
    endless_chunk = b"fffffff\r\n" + b"x" * (MAX_BYTES + 1)
    chunked = shop.post(endless_chunk, {"transfer-encoding": "chunked"})
    assert declared.problem == chunked.problem == (413, "too_large")


@pytest.mark.parametrize("token", ["", "fm.shop.wrong"])
def test_only_health_needs_no_token(shop, token):
    stranger = Client(shop.addresses, token)
    body_unsent = stranger.post(None, {"content-length": "10"})
    assert body_unsent.problem == (401, "unauthorized")
    assert body_unsent.headers["www-authenticate"] == "Bearer"
    assert stranger.request("GET", "/v1/tasks/any?wait=soon").problem == (401, "unauthorized")
    assert refusal(stranger.submit, "mirror", 1) == ("UNAUTHENTICATED", "unauthorized")
    assert refusal(stranger.get, "any") == ("UNAUTHENTICATED", "unauthorized")
    assert stranger.request("GET", "/healthz").status == 200


def test_a_caller_cannot_tell_that_anothers_task_exists(shop, bank):
    unknown = bank.request("GET", "/v1/tasks/shop:secret")
    assert shop.submit("mirror", 1, "secret").task == "shop:secret"
    assert bank.request("GET", "/v1/tasks/shop:secret").json == unknown.json
    assert unknown.problem == (404, "unknown_task")
    assert refusal(bank.get, "shop:secret") == ("NOT_FOUND", "unknown_task")
    assert bank.submit("mirror", 2, "secret").task == "bank:secret"


async def test_a_task_is_not_a_callers_by_its_name_alone(stack, shop):
    async with stack.connect() as moot:
        await moot.submit("mirror", 1, id="shop:operators")
    assert refusal(shop.get, "shop:operators") == ("NOT_FOUND", "unknown_task")


async def test_a_task_names_its_caller_and_continues_its_trace(stack, shop):
    tasks = [
        *shop.publish(attributes("seen"), 1, traceparent=TRACEPARENT).json["tasks"],
        *shop.publish(attributes("seen", traceparent=TRACEPARENT), 1).json["tasks"],
        shop.submit("mirror", 1, traceparent=TRACEPARENT).task,
    ]
    opened = await openings(stack)
    for task in tasks:
        assert dict(opened[task].labels) == {"caller": "shop", "untrusted": "true"}
        assert (opened[task].trace_id.hex(), opened[task].span_id.hex()) == (TRACE, SPAN)


def test_the_same_id_is_the_same_task(shop):
    task = shop.submit("mirror", [2**53 + 1], "order/7").task
    assert shop.get(task, wait=20).output_json == f"[{2**53 + 1}]"
    assert shop.submit("mirror", [2**53 + 1], "order/7").state == "done"
    assert shop.request("GET", f"/v1/tasks/{task}").json["state"] == "done"
    assert refusal(shop.submit, "mirror", [], "order/7") == ("ALREADY_EXISTS", "conflict")
    assert shop.submit("mirror", 1).task != shop.submit("mirror", 1).task


def test_a_wait_ends_with_its_time_or_with_the_task(stack, shop):
    task = shop.submit("held", "release").task
    assert shop.request("GET", f"/v1/tasks/{task}?wait=0.1").json["state"] in ("queued", "running")
    stack.write("release", "")
    assert shop.get(task, wait=20).state == "done"


def test_a_caller_sees_that_its_task_waits_but_not_for_whom_or_what_it_had_made(stack, shop):
    task = shop.submit("vetted", 1).task
    until(lambda: shop.get(task).state == "waiting")
    assert "waits" not in shop.request("GET", f"/v1/tasks/{task}").json
    assert stack.cli("cancel", task, "--json").json["data"] == {"steps": {"inside": "internal"}}
    seen = shop.request("GET", f"/v1/tasks/{task}?wait=5").json
    assert (seen["state"], "data" in seen) == ("cancelled", False)


def test_a_failed_task_is_an_answer_with_its_reason(shop):
    task = shop.get(shop.submit("doomed", 1).task, wait=20)
    assert (task.state, task.code, task.output_json) == ("failed", "skill_failed", "")
    assert "not today" in task.error


@pytest.mark.parametrize(
    ("fields", "refused"),
    [
        ({"name": "echo"}, ("NOT_FOUND", "unknown_name")),
        ({"name": "clerk.echo"}, ("NOT_FOUND", "unknown_name")),
        ({"name": "🌍" * 10_000}, ("NOT_FOUND", "unknown_name")),
        ({"name": "note"}, ("INVALID_ARGUMENT", "invalid_input")),
        ({"id": "x" * 193}, ("INVALID_ARGUMENT", "invalid_input")),
        ({"input_json": "{"}, ("INVALID_ARGUMENT", "malformed")),
        ({"input_json": f'"{"x" * MAX_BYTES}"'}, ("RESOURCE_EXHAUSTED", "too_large")),
    ],
)
def test_only_a_flow_with_fitting_input_can_be_submitted(shop, fields, refused):
    request = SubmitRequest(**{"name": "mirror", "input_json": "{}", **fields})
    assert refusal(shop.call, "Submit", request) == refused


async def test_a_request_gives_up_while_nats_is_down(stack, monkeypatch):
    monkeypatch.setattr("folkmoot_services.gateway.gateway.PATIENCE_SECONDS", 0.1)
    async with join(stack.project, "gateway") as member, Caller.open(member) as caller:
        gateway = Gateway(stack.project, caller)
        nats = stack.kill("nats", signal.SIGSTOP)
        try:
            errors = await asyncio.gather(
                gateway.submit("shop", "mirror", 1, "", ""),
                gateway.get("shop", "shop:any", 60),
                return_exceptions=True,
            )
        finally:
            os.kill(nats, signal.SIGCONT)
    assert [(type(each), each.code) for each in errors] == [(FolkmootError, Code.UNREACHABLE)] * 2


@pytest.mark.parametrize(("taken", "free"), [("http", "grpc"), ("grpc", "http")])
def test_a_port_in_use_is_one_message(stack, taken, free):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        env = {f"FOLKMOOT_{free.upper()}_PORT": str(spare.getsockname()[1])}
    result = Stack(stack.folder, env=env).cli("serve", "gateway")
    assert result.code == 2
    (line,) = result.err.splitlines()
    assert f"cannot listen on 127.0.0.1:{stack.project.port(taken)}" in line


def test_the_gateway_stays_small_and_writes_no_token(stack, shop):
    shop.outputs(shop.publish(attributes("noted"), {"text": "hi"}))
    assert psutil.Process(stack.pids("gateway")[0]).memory_info().rss < 150 * 2**20
    files = [path for path in stack.project.state.rglob("*") if path.is_file()]
    assert not [path for path in files if shop.token.encode() in path.read_bytes()]


def test_an_event_keeps_its_tasks_when_triggers_are_added_and_reordered(stack, shop):
    event = attributes("filed")
    first = shop.publish(event, {"title": "tax"}).json["tasks"]
    stack.write("folkmoot.yaml", config([{"event": "new", "flow": "note"}, *reversed(TRIGGERS)]))
    assert stack.cli("apply").code == 0
    assert shop.publish(event, {"title": "tax"}).json["tasks"] == first[::-1]
