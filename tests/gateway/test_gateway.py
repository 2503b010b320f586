"""The gateway on a real stack, through real HTTP and gRPC clients."""

import asyncio
import contextlib
import json
import os
import signal
import socket
from base64 import b64decode, b64encode
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
import yaml
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from disk import contents
from outsider import BATCH, STRUCTURED, Client, attributes, binary, refusal
from stack import Stack, own_ports, until
from yaml import BaseLoader

from folkmoot.host.caller import Caller
from folkmoot.host.directory import Directory
from folkmoot.host.member import join
from folkmoot.project.folder import Project
from folkmoot.project.tokens import Bearer, make_token
from folkmoot.sdk.client import operator
from folkmoot.v1.gateway_pb2 import (
    ApproveRequest,
    CancelRequest,
    ListRequest,
    PublishRequest,
    SubmitRequest,
    WatchRequest,
)
from folkmoot.wire.content import MAX_BYTES
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot_services.gateway.gateway import Gateway
from folkmoot_services.gateway.limits import MAX_HELD_BYTES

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
groups:
  leads: [lead]
  others: [other]
flows:
  private: {callers: [bank], steps: [{value: 1}]}
  tidy: {steps: [{wait: 1d}], finally: [{approve: leads}]}
  mirror: {steps: [{ask: echo}]}
  note: {input: {text: string}, steps: [{ask: echo}]}
  held: {steps: [{ask: await_file}]}
  vetted: {steps: [{id: inside, value: internal}, {approve: leads, with: "fine?"}]}
  doomed: {steps: [{ask: refuse}]}
"""
SHARED = Path(__file__).parents[3] / "shared" / "data" / "cloudevents"
TRIGGERS = [
    {"event": "com.example.someevent", "flow": "mirror", "with": "${event}"},
    {"event": "io.cloudevents.minimum", "flow": "mirror", "with": "${event}"},
    {"event": "seen", "flow": "mirror", "with": "${event}"},
    {"event": "noted", "flow": "note"},
    {"event": "filed", "flow": "mirror"},
    {"event": "filed", "flow": "note", "with": {"text": "${event.data.title}"}},
    {"event": "filed", "flow": "note", "with": {"text": "${event.source}"}},
]
TRACE, SPAN = "ab" * 16, "cd" * 8
TRACEPARENT = f"00-{TRACE}-{SPAN}-01"


def config(triggers):
    return f"{FLOWS}triggers: {json.dumps(triggers)}\n"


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


def test_an_offer_to_upgrade_does_not_cost_an_event_its_data(shop):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAEA"}
    for body in (b'"kept"', [b'"ke', b'pt"'], json.dumps("kept" * 50_000)):
        (event,) = shop.outputs(shop.post(body, binary(attributes("seen")) | offer))
        assert event["data"].startswith("kept")


@pytest.mark.parametrize(
    ("parameters", "text"),
    [('; a=b;  CharSet="Latin-1"', "Ã©"), ("; charset*=a''b; charset*0=c", "é")],
)
def test_text_is_read_in_the_charset_that_is_plainly_named(shop, parameters, text):
    headers = binary(attributes("seen")) | {"content-type": f"text/plain{parameters}"}
    assert shop.outputs(shop.post("é".encode(), headers))[0]["data"] == text


def test_bodies_that_never_come_without_a_token_keep_no_caller_out(shop):
    host, _, port = shop.addresses["http"].removeprefix("http://").partition(":")
    with contextlib.ExitStack() as held:
        for _ in range(MAX_HELD_BYTES // MAX_BYTES + 1):
            slow = held.enter_context(socket.create_connection((host, int(port)), timeout=30))
            slow.sendall(b"POST /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
        assert slow.recv(12).endswith(b"429")
        assert shop.publish(attributes("seen"), 1).status == 202


def test_a_repeated_event_is_one_task_in_either_mode(shop):
    event = attributes("noted")
    first = shop.publish(event, {"text": "hi"})
    assert shop.outputs(first) == [{"text": "hi"}]
    assert shop.post('{"text": "hi"}', binary(event)).json == {**first.json, "repeat": True}
    assert not shop.publish({**event, "source": "/other"}, {"text": "hi"}).json["repeat"]
    assert shop.publish(event, {"text": "ho"}).problem == (409, "conflict")


def test_an_event_is_given_no_attribute_that_it_lacked(shop):
    event = attributes("seen")
    assert shop.outputs(shop.publish({**event, "subject": None}, 1)) == [{**event, "data": 1}]


def test_each_matching_trigger_starts_a_task(shop):
    accepted = shop.publish(attributes("filed"), {"title": "tax"})
    assert shop.outputs(accepted) == [{"title": "tax"}, {"text": "tax"}, {"text": "/desk"}]


def conformance_events():
    files = sorted(SHARED.glob("*.yaml"))
    if not files:
        pytest.skip("the CloudEvents conformance data is not beside the project")
    for sample in (each for file in files for each in yaml.load_all(file.read_text(), BaseLoader)):
        context = dict(sample["ContextAttributes"])
        yield context | context.pop("Extensions", {}), sample["Data"]


@pytest.mark.parametrize("mode", ["binary", "structured", "base64", "batch"])
def test_the_conformance_events_arrive_intact(stack, shop, mode):
    caller = Client(shop.addresses, make_token(stack.project, mode))
    for sent, text in conformance_events():
        kind = sent.get("datacontenttype", "application/json")
        whole = {**sent, "data": json.loads(text) if "json" in kind else text}
        if mode == "binary":
            headers = binary({k: quote(v, safe=" /:;={}") for k, v in sent.items()})
            headers.pop("ce-datacontenttype", None)
            accepted = caller.post(text.encode(), headers | {"content-type": kind})
            whole["datacontenttype"] = kind
        elif mode == "base64":
            whole["datacontenttype"] = kind
            encoded = {"datacontenttype": kind, "data_base64": b64encode(text.encode()).decode()}
            accepted = caller.post(json.dumps(sent | encoded), STRUCTURED)
        elif mode == "batch":
            accepted = caller.post(json.dumps([whole]), BATCH)
            (accepted.json,) = accepted.json
        else:
            accepted = caller.post(json.dumps(whole), STRUCTURED)
        assert caller.outputs(accepted) == [whole]


def test_data_that_is_no_text_arrives_as_base64(shop):
    headers = binary(attributes("seen")) | {"content-type": "image/png"}
    (event,) = shop.outputs(shop.post(b"\x89PNG\xff", headers))
    assert (event["data"], b64decode(event["data_base64"])) == (None, b"\x89PNG\xff")


def test_a_batch_gets_a_receipt_for_each_event(shop):
    one, other = attributes("noted", data={"text": "hi"}), attributes("seen")
    first, second, again = shop.post(json.dumps([one, other, one]), BATCH).json
    assert (first["tasks"], first["repeat"], again["repeat"]) == (again["tasks"], False, True)
    assert first["tasks"] != second["tasks"]
    changed = shop.post(json.dumps([other, {**one, "data": 1}]), BATCH)
    assert (changed.problem, changed.json["detail"][:7]) == ((409, "conflict"), "event 1")
    assert shop.post(json.dumps([other] * 1001), BATCH).problem == (400, "malformed")


def test_an_event_comes_by_grpc_too(shop):
    event = json.dumps(attributes("noted", data={"text": "hi"}))
    (task,) = shop.call("Publish", PublishRequest(event_json=event)).tasks
    assert shop.get(task, wait=20).output_json == '{"text":"hi"}'
    assert refusal(shop.call, "Publish", PublishRequest()) == ("INVALID_ARGUMENT", "malformed")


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
        (b"[]", {"content-type": "application/cloudevents+avro"}, "Content-Type"),
        (b"{}", BATCH, "array"),
        (json.dumps([attributes("seen"), {"id": "1"}]), BATCH, "event 1: the event has no source"),
        (b"{}", {"content-encoding": "gzip"}, "Content-Encoding"),
        (b"{}", {"content-type": "application/json"}, "no id, source, type, specversion"),
        (b"{", binary(attributes("seen")), "data"),
        (b"\xff", binary(attributes("seen")) | {"content-type": "text/plain"}, "data"),
        (b"{}", binary(attributes("seen", subject="%ff")), "ce-subject"),
    ],
    ids=lambda value: value if isinstance(value, str) and "{" not in value else "",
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
    async with operator(stack.project) as caller:
        opened = {task: (await caller.opening(task)).envelope for task in tasks}
    for task in tasks:
        assert dict(opened[task].labels) == {"caller": "shop", "untrusted": "true"}
        assert (opened[task].trace_id.hex(), opened[task].span_id.hex()) == (TRACE, SPAN)


def test_the_same_id_is_the_same_task(shop):
    task = shop.submit("mirror", [2**53 + 1], "order/7").task
    assert shop.get(task, wait=20).output_json == f"[{2**53 + 1}]"
    assert shop.submit("mirror", [2**53 + 1], "order/7").state == "done"
    assert shop.request("GET", "/v1/tasks/shop:order%2F7").json["state"] == "done"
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
        ({"name": "private"}, ("NOT_FOUND", "unknown_name")),
        ({"id": f"event-{'a' * 32}-mirror"}, ("INVALID_ARGUMENT", "invalid_input")),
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
        gateway = Gateway(stack.project, caller, Directory(member, ()))
        shop = Bearer("shop", ("run",))
        nats = stack.kill("nats", signal.SIGSTOP)
        try:
            errors = await asyncio.gather(
                gateway.submit(shop, "mirror", 1),
                gateway.get(shop, "shop:any", 60),
                return_exceptions=True,
            )
        finally:
            os.kill(nats, signal.SIGCONT)
    assert [(type(each), each.code) for each in errors] == [(FolkmootError, Code.UNREACHABLE)] * 2


@pytest.mark.parametrize(("taken", "free"), [("http", "grpc"), ("grpc", "http")])
def test_a_port_in_use_is_one_message(stack, taken, free):
    env = {f"FOLKMOOT_{free.upper()}_PORT": str(own_ports(free)[free])}
    result = Stack(stack.folder, env=env).cli("serve", "gateway")
    assert result.code == 2
    (line,) = result.err.splitlines()
    assert f"cannot listen on 127.0.0.1:{stack.project.port(taken)}" in line


def test_the_gateway_stays_small_and_writes_no_token(stack, shop):
    shop.outputs(shop.publish(attributes("noted"), {"text": "hi"}))
    assert psutil.Process(stack.pids("gateway")[0]).memory_info().rss < 150 * 2**20
    files = contents(stack.project.state)
    assert files and not [path for path, data in files.items() if shop.token.encode() in data]


def test_an_idempotency_key_names_a_task(shop):
    key, asked = {"Idempotency-Key": '"order/8"'}, {"name": "note", "input": {"text": "hi"}}
    first = shop.send("/v1/tasks?wait=20", asked, **key)
    assert (first.status, first.json["output"]) == (202, {"text": "hi"})
    assert shop.request("GET", first.headers["location"]).json == first.json
    assert shop.send("/v1/tasks", asked, **key).json == first.json
    assert shop.send("/v1/tasks", {"name": "mirror"}, **key).problem == (409, "conflict")
    for wrong, field in [({}, "name"), ({**asked, "inptu": 1}, "inptu"), ([], "body")]:
        answer = shop.send("/v1/tasks", wrong)
        assert (answer.status, answer.json["detail"].partition(":")[0]) == (400, field)


def test_a_caller_lists_its_own_tasks_in_pages(stack, shop):
    till = Client(shop.addresses, make_token(stack.project, "till"))
    ids = [till.submit(name, 1).task for name in ("mirror", "doomed", "mirror")]
    assert [till.get(id, wait=20).state for id in ids] == ["done", "failed", "done"]
    first = till.request("GET", "/v1/tasks?limit=2").json
    rest = till.call("List", ListRequest(after=first["next"]))
    assert [each["task"] for each in first["tasks"]] + [each.task for each in rest.tasks] == ids
    assert not rest.next
    assert [each.task for each in till.call("List", ListRequest(state="failed")).tasks] == [ids[1]]
    assert till.request("GET", "/v1/tasks?after=x").problem == (400, "malformed")


def test_watching_all_tasks_resumes_where_it_stopped(stack, shop):
    till = Client(shop.addresses, make_token(stack.project, "watcher"))
    with till.watching() as (_, events):
        assert next(events)[1] is None
        shop.get(shop.submit("mirror", 0).task, wait=20)
        first = till.submit("mirror", 1).task
        cursor, task = next(events)
        assert (task["task"], task["output"]) == (first, 1)
    missed = till.get(till.submit("doomed", 2).task, wait=20).task
    with till.watching(**{"Last-Event-ID": cursor}) as (_, events):
        assert next(events) == (cursor, None)
        assert next(events)[1]["task"] == missed
        assert stack.cli("keys", "revoke", "watcher").code == 0
        assert list(events) == []
    assert till.request("GET", "/v1/tasks").problem == (401, "unauthorized")


def test_watching_one_task_ends_with_it(shop, bank):
    task = shop.submit("vetted", 1).task
    with shop.watching(f"task={task}") as (_, events):
        cursor = next(id for id, seen in events if seen["state"] == "waiting")
    assert refusal(bank.call, "Cancel", CancelRequest(task=task)) == ("NOT_FOUND", "unknown_task")
    assert refusal(bank.call, "Watch", WatchRequest(task=task)) == ("NOT_FOUND", "unknown_task")
    shop.call("Cancel", CancelRequest(task=task))
    (last,) = shop.call("Watch", WatchRequest(task=task, after=cursor))
    assert last.task.state == "cancelled"
    with shop.watching(f"task={task}&after={last.cursor}") as (answer, _):
        assert answer.status == 204
    assert shop.send(f"/v1/tasks/{task}/cancel", None).json["state"] == "cancelled"


def test_a_repeated_cancel_lets_a_flow_tidy_up(shop):
    task = shop.submit("tidy", 1).task
    until(lambda: shop.get(task).state == "waiting")
    states = [shop.send(f"/v1/tasks/{task}/cancel", None).json["state"] for _ in range(2)]
    assert states == ["waiting", "waiting"]


def test_only_the_person_asked_approves(stack, shop):
    made = stack.cli("keys", "token", "desk", "--scope", "approve", "--as", "lead", "--json")
    lead = Client(shop.addresses, made.json["token"])
    other = Client(shop.addresses, make_token(stack.project, "other", ["approve"]))
    task = shop.submit("vetted", "private input").task
    until(lambda: shop.get(task).state == "waiting")

    path = f"/v1/tasks/{task}/approve"
    assert shop.send(path, {"yes": True}).problem == (403, "forbidden")
    assert other.send(path, {"yes": True}).problem == (404, "unknown_task")
    assert lead.send(path, {"yes": "no"}).problem == (400, "malformed")
    assert refusal(lead.call, "Approve", ApproveRequest(task=task))[1] == "malformed"
    seen = lead.request("GET", f"/v1/tasks/{task}").json
    assert (seen["input"], seen["approvals"]) == (None, [{"step": "vetted/2", "about": "fine?"}])

    lead.call("Approve", ApproveRequest(task=task, yes=True, note="ok"))
    assert json.loads(shop.get(task, wait=20).output_json) == {"by": "lead", "note": "ok"}
    assert lead.request("GET", f"/v1/tasks/{task}").problem == (404, "unknown_task")


def test_a_token_does_only_what_its_scopes_say(stack, shop):
    narrow = Client(
        shop.addresses, make_token(stack.project, "narrow", ["publish:see*", "run:note"])
    )
    assert narrow.publish(attributes("seen"), 1).status == 202
    assert narrow.publish(attributes("noted"), 1).problem == (403, "forbidden")
    assert narrow.submit("note", {"text": ""}).task
    assert refusal(narrow.submit, "mirror", 1) == ("PERMISSION_DENIED", "forbidden")
    lapsed = Client(shop.addresses, make_token(stack.project, "lapsed", expires=1))
    assert "expired" in lapsed.request("GET", "/v1/tasks").json["detail"]
    listed = {each["name"]: each for each in stack.cli("keys", "list", "--json").lines}
    assert listed["narrow"]["scopes"] == ["publish:see*", "run:note"]


def test_kept_events_are_listed_and_driven_through_new_triggers(stack, shop):
    stack.cli("events", "discard", "--all")
    unmatched = shop.publish(attributes("notd"), {"text": "hi"}).json
    assert (unmatched["tasks"], "Did you mean 'noted'?" in unmatched["kept"]) == ([], True)
    event = attributes("filed")
    partly = shop.publish(event, {"name": "tax"})
    assert "has no field 'title'" in partly.json["kept"]
    assert shop.outputs(partly) == [{"name": "tax"}, {"text": "/desk"}]
    kept = {unmatched["event"], partly.json["event"]}
    until(lambda: {each["event"] for each in stack.cli("events", "--json").lines} == kept)

    mended = json.loads(json.dumps(TRIGGERS).replace("data.title", "data.name"))
    stack.write("folkmoot.yaml", config([{"event": "notd", "flow": "note"}, *mended]))
    assert stack.cli("apply").code == 0
    driven = {
        each["event"]: each for each in stack.cli("events", "redrive", "--all", "--json").lines
    }
    (task,) = driven[unmatched["event"]]["tasks"]
    assert shop.get(task, wait=20).output_json == '{"text":"hi"}'
    again = shop.publish(event, {"name": "tax"})
    assert again.json["tasks"][:2] == partly.json["tasks"]
    assert shop.outputs(again) == [{"name": "tax"}, {"text": "/desk"}, {"text": "tax"}]
    assert stack.cli("events").err == "no event is kept\n"


def test_publish_sends_an_event_or_a_file_of_them(stack):
    one = stack.cli("publish", "noted", "--data", '{"text": "hi"}', "--json").json
    assert stack.cli("show", *one["tasks"], "--json").json["input"] == {"text": "hi"}
    stack.write("notes.csv", "Text\n007\nhello\n")
    first, again = (stack.cli("publish", "noted", "--each", "notes.csv", "--json") for _ in "12")
    assert [{**each, "repeat": True} for each in first.lines] == again.lines
    assert stack.cli("show", *first.lines[0]["tasks"], "--json").json["input"] == {"text": "007"}
    stack.write("events.json", json.dumps([attributes("seen"), {"id": "2"}, attributes("odd")]))
    mixed = stack.cli("publish", "--each", "events.json")
    assert (mixed.code, mixed.err) == (1, "1 sent, 1 refused, 1 kept\n")


def test_a_token_is_made_without_the_secrets_and_passes_for_no_agent(tmp_path):
    hidden = "  far: {owner: away, proxy: '${env:UNSET_URL}', skills: {s: {}}}\ngroups:"
    (tmp_path / "folkmoot.yaml").write_text(FLOWS.replace("groups:", hidden))
    project = Project(tmp_path).without_secrets()
    assert make_token(project, "shop").startswith("fm.shop.")
    for name in ("far", "away", "clerk"):
        with pytest.raises(FolkmootError, match="cannot be called"):
            make_token(project, name)
