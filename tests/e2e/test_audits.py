import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from outsider import Client

from folkmoot.archive.store import Archive
from folkmoot.audit.verifier import verify
from folkmoot.project import files
from folkmoot.project.keys import load_root, root_file

TASK = "audited"


@pytest.fixture(scope="module")
def record(stack):
    stack.run("poll", "the customer's words", "--id", TASK)
    assert stack.cli("verify", TASK).code == 0
    with Archive.open(stack.project.archive) as archive:
        return archive.record(TASK)


@pytest.fixture(scope="module")
def root(stack):
    return load_root(root_file(stack.project))


def test_the_account_tells_who_asked_bid_voted_and_answered(stack, record):
    account = stack.cli("explain", TASK, "--json").json
    did = {(event["agent"], event["owner"], event["did"]) for event in account["events"]}
    assert did >= {
        ("operator", "folkmoot", "asked coordinator for poll"),
        ("sybil2", "crowd", "voted"),
        ("basic", "core", "prompted scripted"),
        ("steady", "south", "bid"),
        ("coordinator", "folkmoot", "awarded job to keen"),
        ("keen", "north", "answered"),
    }
    assert (account["state"], account["tokens"]) == ("done", 15)
    text = stack.cli("explain", TASK).out
    assert 'sybil1 (crowd) voted: "no"' in text
    assert "15 tokens]" in text
    assert "basic → model:scripted" in text
    assert "influence describes, and shows no cause" in text
    assert text.index("(signed)") < text.index("Spans (unsigned")


def test_a_task_is_one_trace_across_its_processes_and_holds_no_content(stack, record):
    trace = stack.cli("verify", TASK, "--json").json["trace"]
    assert (trace["connected"], trace["spans"], trace["processes"]) == (True, 11, 8)
    assert not any(b"customer" in each.span.SerializeToString() for each in record.spans)


def test_lost_spans_break_the_trace_and_not_the_verdict(record, root):
    spans = [each for each in record.spans if each.service != "negotiator"]
    verdict = verify(replace(record, spans=spans), root)
    assert (verdict.verdict, verdict.trace.connected) == ("verified", False)


def test_another_root_vouches_for_nothing(stack, record, tmp_path):
    files.save(tmp_path / "root.pub", {"root": "11" * 32})
    result = stack.cli("verify", TASK, "--trust", tmp_path / "root.pub", "--json")
    assert (result.code, result.json["verdict"]) == (1, "invalid")


def test_explain_draws_the_graph_and_names_the_outside_caller(stack):
    token = stack.cli("keys", "token", "shop", "--json").json["token"]
    shop = Client(stack.status()["gateway"], token)
    shop.submit("poll", "hello", id="1")
    assert shop.request("GET", "/v1/tasks/shop:1?wait=20").json["state"] == "done"
    assert "poll, for shop (by way of gateway)" in stack.cli("explain", "shop:1").out
    picture = ElementTree.fromstring(stack.cli("explain", "shop:1", "--format", "svg").out)
    assert {"for shop", "sybil1", "owner: crowd", "1 call, 15 tokens"} <= set(picture.itertext())


def test_replay_asks_the_model_only_when_live(stack, model, record):
    asked = len(model.requests)
    exact = stack.cli("replay", TASK, "--json")
    assert (exact.code, exact.json["same"], exact.json["output"]["words"]) == (0, True, "SAY YES")

    change = ["replay", TASK, "--set", "poll=maybe", "--without", "keen"]
    unknown = stack.cli(*change)
    assert unknown.code == 1
    assert 'basic\'s answer to compose at poll/words, given "maybe"' in unknown.out
    assert len(model.requests) == asked

    live = stack.cli(*change, "--live", "--json")
    assert (live.json["output"]["words"], live.json["output"]["by"]) == ("SAY MAYBE", "steady")
    assert len(model.requests) == asked + 1

    refused = stack.cli("replay", TASK, "--set", "poll={oops")
    assert (refused.code, "--set poll: the content is not JSON" in refused.err) == (2, True)


def test_blame_names_the_agent_of_a_task_a_bundle_or_a_log(stack, tmp_path):
    stack.run("basic.misbehave", "badly", "--id", "a/b")
    found = stack.cli("blame", "a/b", "--json").json
    assert (found["agent"], found["method"]) == ("basic", "repair")
    stack.cli("export", "a/b", "-o", tmp_path / "bundle.zip")
    assert stack.cli("blame", tmp_path / "bundle.zip", "--json").json == found

    log = {"history": [{"name": "planner", "role": "assistant", "content": "It is 5."}]}
    (tmp_path / "log.json").write_text(json.dumps(log))
    found = stack.cli("blame", tmp_path / "log.json", "--model", "none", "--json").json
    assert (found["agent"], found["step"]) == ("planner", 0)
