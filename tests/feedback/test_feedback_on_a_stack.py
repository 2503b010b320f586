"""Feedback by the command line and the gateway."""

import pytest
from outsider import Client, attributes
from stack import Stack, until

from folkmoot.project.tokens import make_token
from folkmoot.protocols.feedback import FEEDBACK

CONFIG = """
    version: 1
    agents:
      sage: {owner: north, skills: {guess: {rules: [{then: right}]}}}
      fool: {owner: south, skills: {guess: {rules: [{then: wrong}]}}}
    flows:
      poll: {steps: {vote: guess, weights: trust, ties: [south]}}
      echo: {steps: {value: "${input}"}}
      other: {steps: {value: 1}}
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("feedback"), CONFIG) as stack:
        yield stack


async def test_a_token_needs_the_right_and_may_then_judge_anyones_task(stack):
    async with stack.connect() as moot:
        await moot.run("echo", "refund", id="a")
        await moot.run("other", id="b")
    gateway = stack.status()["gateway"]
    shop = Client(gateway, make_token(stack.project, "shop"))
    crm = Client(gateway, make_token(stack.project, "crm", ["feedback:echo"]))
    event, wrong = attributes(FEEDBACK), {"task": "a", "right": False}

    assert shop.send("/v1/tasks/a/feedback", {"right": True}).problem == (403, "forbidden")
    assert shop.publish(event, wrong).problem == (403, "forbidden")
    assert crm.send("/v1/tasks/b/feedback", {"right": True}).problem == (404, "unknown_task")
    assert crm.publish(event, {**wrong, "task": "b"}).problem == (404, "unknown_task")
    assert crm.send("/v1/tasks/a/feedback", {"rihgt": True}).problem == (422, "invalid_input")

    assert crm.publish(event, wrong).status == 202
    answer = crm.send("/v1/tasks/a/feedback", {"expected": "refund", "note": "on appeal"})
    assert answer.json == {"task": "a", "revision": 2, "repeat": False}
    assert crm.publish(event, wrong).json["repeat"]
    assert crm.publish(event, {"task": "a", "score": 0.5}).problem == (409, "conflict")

    told = stack.cli("explain", "a").out.partition("Feedback (signed")[2].splitlines()[1:4]
    assert [line.partition("UTC  ")[2] for line in told] == [
        "crm: wrong",
        'crm: right, expected "refund", note "on appeal"',
        "",
    ]


async def test_feedback_by_every_way_in_is_credited_and_turns_the_next_vote(stack):
    truth = {"expected": {"winner": "right"}}
    crm = Client(stack.status()["gateway"], make_token(stack.project, "judge", ["feedback"]))
    async with stack.connect() as moot:
        for id in ("sdk", "api", "event", "cli"):
            assert (await moot.run("poll", id=id)).output["winner"] == "wrong"
        await moot.feedback("sdk", **truth)
        crm.send("/v1/tasks/api/feedback", truth)
        crm.publish(attributes(FEEDBACK), {"task": "event", **truth})
        stack.cli("feedback", "cli", "--expected", '{"winner": "right"}')

        def owners():
            lines = stack.cli("standing", "guess", "--json").lines
            return {e["owner"]: (e["right"], e["wrong"]) for e in lines if not e["agent"]}

        until(lambda: owners() == {"north": (4, 0), "south": (0, 4)})
        assert (await moot.run("poll")).output["winner"] == "right"
    assert 'fool (south) gave "wrong" for guess: wrong' in stack.cli("explain", "cli").out


async def test_a_file_of_feedback_is_taken_row_by_row_and_its_tasks_still_verify(stack, full):
    async with stack.connect() as moot:
        for id in ("007", "x", "y"):
            await moot.run("echo", 18, id=id)
    rows = "Task;Expected;Right;Score;Clerk\r\n007;18;;;a\r\nx;;no;;b\r\nz;;yes;;c\r\n"
    (stack.folder / "truth.csv").write_text(f"\ufeff{rows}y;;;;d\r\nx;;;0,25;e\r\n")

    result = stack.cli("feedback", "--each", "truth.csv", "--json")
    assert [(line["task"], line.get("score"), line.get("revision")) for line in result.lines] == [
        ("007", 1, 1),
        ("x", 0, 1),
        ("z", None, None),
        ("y", None, None),
        ("x", 0.25, 2),
    ]
    assert (result.code, result.err) == (2, "2 recorded, 2 refused, 1 corrected\n")
    said, marked = stack.cli("feedback", "y", "--expected", "nineteen").out.splitlines()
    assert said == "y  recorded: score 0"
    assert marked.startswith("  marks no agent")
    if full:
        assert stack.cli("export", "x", "-o", "x.zip").code == 0
        assert stack.cli("verify", "x.zip", "--json").json["verdict"] == "verified"
        assert stack.cli("replay", "x").code == 0
        stack.cli("down")
        stack.up()
        assert stack.cli("feedback", "y", "--expected", "nineteen", "--json").json["repeat"]
