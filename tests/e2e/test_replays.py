import json
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def poll(stack):
    return stack.run("poll", "the customer's words", "--id", "poll")


def test_explain_tells_signed_from_unsigned_and_writes_the_graph(stack, poll):
    text = stack.cli("explain", "poll").out
    assert "basic → model:scripted" in text
    assert "influence describes, and shows no cause" in text
    assert text.index("(signed)") < text.index("Spans (unsigned")
    picture = ElementTree.fromstring(stack.cli("explain", "poll", "--format", "svg").out)
    assert {"sybil1", "owner: crowd", "1 call, 15 tokens"} <= set(picture.itertext())


def test_replay_recounts_a_vote_and_asks_the_model_only_when_live(stack, model, poll):
    asked = len(model.requests)
    exact = stack.cli("replay", "poll", "--json")
    assert (exact.code, exact.json["same"], exact.json["output"]) == (0, True, poll["output"])

    change = ["replay", "poll", "--set", "poll=maybe", "--without", "keen"]
    unknown = stack.cli(*change)
    assert unknown.code == 1
    assert 'basic\'s answer to compose at poll/words, given "maybe"' in unknown.out
    assert len(model.requests) == asked

    live = stack.cli(*change, "--live", "--json")
    assert (live.json["output"]["words"], live.json["output"]["by"]) == ("SAY MAYBE", "steady")
    assert len(model.requests) == asked + 1

    refused = stack.cli("replay", "poll", "--set", "poll={oops")
    assert (refused.code, "--set poll: the content is not JSON" in refused.err) == (2, True)


def test_blame_names_the_agent_of_a_task_or_of_a_file(stack, tmp_path):
    stack.run("basic.misbehave", "badly", "--id", "a/b")
    found = stack.cli("blame", "a/b", "--json").json
    assert (found["agent"], found["method"]) == ("basic", "repair")

    log = {"history": [{"name": "planner", "role": "assistant", "content": "It is 5."}]}
    (tmp_path / "log.json").write_text(json.dumps(log))
    found = stack.cli("blame", tmp_path / "log.json", "--model", "none", "--json").json
    assert (found["agent"], found["step"]) == ("planner", 0)
