"""Patterns as a user meets them: with real skills, people, `check`, `explain` and `replay`."""

from pathlib import Path
from unittest import mock

import pytest
from stack import Stack

from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.audit.history import History
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.auditing.rehearsal import replay_live
from folkmoot.cli.running.tasks import describe
from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Document
from folkmoot.flow.facts import look_up
from folkmoot.flow.review import review
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox

ROOT = Path(__file__).parents[2]
SUM = {"question": "What is 3 and 4?"}

CONFIG = """
version: 1
groups: {leads: [ann]}
agents:
  writer: {run: "pattern_agents:writer", owner: support}
  conductor: {coordinator: true, owner: support}
  right: {run: "pattern_agents:right", owner: north}
  meek: {run: "pattern_agents:meek", owner: south}
  loud: {owner: west, skills: {argue: {rules: [{then: "Surely 9"}]}}}
  shrill: {owner: east, skills: {argue: {rules: [{then: "9!"}]}}}
  chair: {owner: hall, skills: {pick: {input: {question: string}, rules: [{then: "7"}]}}}
flows:
  reviewed: {coordinator: conductor, steps: {review: draft, critic: critique}}
  voted:
    coordinator: conductor
    steps: {review: {vote: draft}, critic: {ask: critique, with: "${answer.winner}"}}
  panel: {steps: {select: argue, compare: number, judge: {select: pick}}}
  debated: {steps: {debate: argue, compare: number}}
  heard: {steps: {debate: argue, compare: number, rounds: 0, judge: {approve: leads}}}
  asked: {steps: {clarify: argue, n: 4, compare: number, patience: 1d}}
"""
AGENTS = """
from folkmoot import Agent, Context
from pydantic import BaseModel

writer, right, meek = map(Agent, ["writer", "right", "meek"])

class Reply(BaseModel):
    text: str

@writer.skill
def draft(name: str, ctx: Context) -> Reply:
    return Reply(text=f"Dear {name}" if ctx.brief.last("critique") else f"Oi {name}")

@writer.skill
def critique(reply: Reply) -> list[str]:
    return [] if reply.text.startswith("Dear") else ["It is rude."]

@right.skill(name="argue")
def firm() -> str:
    return "7"

@meek.skill
def argue(ctx: Context) -> str:
    return ctx.brief.last("argument") or "7"
"""


@pytest.fixture
async def moot(tmp_path):
    Stack(tmp_path, CONFIG, pattern_agents=AGENTS)
    async with Sandbox(tmp_path) as moot:
        yield moot


async def record_of(moot, task):
    await moot.get(task.id)
    project = moot._stack.project
    with Archive.open(project.archive) as archive:
        return archive.record(task.id), load_root(root_file(project))


async def test_typed_skills_are_reviewed_under_a_teams_coordinator_whoever_dies(moot, full):
    assert (await moot.run("reviewed", "Jo")).output == {"text": "Dear Jo"}
    for n in range(1, moot.appends + 1, 1 if full else 5):
        moot.crash_after(moot.appends + n)
        task = await moot.run("reviewed", "Jo")
        assert task.output == {"text": "Dear Jo"}
    assert (await moot.verify(task.id)).verdict == "verified"


async def test_voters_are_briefed_and_a_panel_of_judges_may_take_the_request(moot):
    task = await moot.run("voted", "Jo")
    assert task.output["winner"] == {"text": "Dear Jo"}
    assert (await moot.verify(task.id)).verdict == "verified"
    assert Counterfactual(Transcript(History(*await record_of(moot, task))), WhatIf()).report().same
    assert (await moot.run("panel", SUM)).output == "7"


async def test_a_debate_is_explained_verified_and_replayed(moot):
    task = await moot.run("debated", SUM)
    assert (await moot.verify(task.id)).verdict == "verified"
    record, root = await record_of(moot, task)
    minutes = {e.content["kind"]: e for e in explain(record, root).events if e.act == "minute"}
    assert minutes.keys() == {"contradiction", "flip", "debate", "dissent"}
    assert minutes["flip"].did == (
        "noted: meek went from 7 to 9, which does not count: "
        "it gave way to its peers with no new evidence"
    )
    assert (minutes["debate"].content["votes"], minutes["debate"].content["voters"]) == (2, 4)

    transcript = Transcript(History(record, root))
    assert Counterfactual(transcript, WhatIf()).report().same
    for without, output in ("loud", "7"), ("right", "9"):
        replay = await replay_live(moot._stack.project, transcript, WhatIf([without]))
        assert output in replay.report().output


async def test_a_coordinator_cannot_keep_a_flip_off_the_record(moot):
    with mock.patch("folkmoot.flow.steps.debate.minute"):
        task = await moot.run("debated", SUM)
    verdict = await moot.verify(task.id)
    assert verdict.verdict == "invalid"
    assert "its minutes do not follow" in str(verdict)


async def test_a_person_judges_and_the_sender_is_asked(moot, capsys):
    task = await moot.run("heard", SUM)
    (wait,) = task.waits
    assert (wait.who, wait.about["request"]) == (("ann",), SUM)
    await moot.approve(task.id, by="ann", note="the other one")
    await moot.approve(task.id, by="ann", note="2")
    assert (await moot.wait(task.id)).output == wait.about["candidates"]["2"]

    task = await moot.get((await moot.submit("asked", SUM)).id)
    (wait,) = task.waits
    assert (task.state, wait.who) == ("waiting", ("operator",))
    describe(task, json=False)
    *_, asked, first, second, how = map(str.strip, capsys.readouterr().out.splitlines())
    assert asked.endswith("Answer with its number, or say more.")
    assert [first, second] == [f'{n}  "{wait.about["readings"][n]}"' for n in "12"]
    assert how == f"folkmoot approve {task.id} --step '{wait.step}' --note N"
    await moot.approve(task.id, step=wait.step)
    assert (await moot.wait(task.id)).output == wait.about["readings"]["1"]
    assert (await moot.verify(task.id)).verdict == "verified"
    unanswered = await moot.run("asked", SUM)
    assert (await moot.wait(unanswered.id, timeout=10**6)).error.code == "expired"


def test_a_caller_who_is_a_person_is_the_sender():
    document = Document("f.yaml", CONFIG, {})
    asked = [look_up(document, "coordinator", None, "group", name) for name in ("ann", "a-token")]
    assert asked == [["ann"], ["operator"]]


async def test_the_examples_prompts_share_their_prefix_and_its_samples_repeat():
    bodies = []

    def model(body):
        bodies.append(body)
        said = "".join(each["content"] for each in body["messages"])
        if said.startswith("Check"):
            return "Count again.\nCandidate 9:" if "> 8" in said else "OK"
        if said.startswith("Compare"):
            return "Hard to say." if "response_format" in body else "Candidate 1"
        return "7" if "seed" in body or "reviewer" in said else "8"

    async def run(flow):
        bodies.clear()
        task = await moot.run(flow, SUM)
        assert task.error is None
        return task.output, sorted(bodies, key=lambda body: body.get("seed", 0))

    async with Sandbox(ROOT / "examples/reasoning", models={"default": model}) as moot:
        alone, (plain,) = await run("single")
        output, samples = await run("selected")
        assert (alone, output) == ("8", "7")
        assert samples[0] == plain
        assert len({body["seed"] for body in samples[1:]}) == 4
        assert all(body["messages"] == plain["messages"] for body in samples)
        assert (await run("selected"))[1] == samples

        output, (_, _, revision, _) = await run("reviewed")
        assert output == "7"
        assert revision["messages"][:2] == [
            *plain["messages"],
            {"role": "assistant", "content": "8"},
        ]
        assert "> Count again.\n> Candidate 9:" in revision["messages"][2]["content"]
        for flow in "nested", "debated", "clarified":
            assert (await run(flow))[0] == "7"
        assert "response_format" in str((await run("judged"))[1])


async def test_the_examples_inference_model_tells_agreement_from_contradiction(full):
    if not full:
        pytest.skip("it downloads a model, so it needs --full")
    pytest.importorskip("transformers")
    blind = ["The shop is open.", "The store is open.", "The shop is closed."]
    models = {"default": [*blind, "No idea.", "No idea.", "No idea."]}
    async with Sandbox(ROOT / "examples/reasoning", models=models) as moot:
        task = await moot.run("by_meaning", SUM)
        events = explain(*await record_of(moot, task)).events
    minutes = {event.content["kind"]: event.content for event in events if event.act == "minute"}
    assert task.output in blind[:2]
    assert minutes["debate"]["votes"] == 2
    assert minutes["contradiction"]["positions"][1] == "the shop is closed"


def mistakes(text):
    head = "version: 1\nagents: {shop: {run: 'm:shop', owner: us}}\ngroups: {leads: [ann]}\n"
    total = {"type": "object", "properties": {"total": {"type": "number"}}}
    skills = {
        "solve": Contract(None, total),
        "pay": Contract(effects=True),
        "picky": Contract({"type": "integer"}),
    }
    document = Document("f.yaml", head + text, {}, tolerant=True)
    return [str(each) for each in (*document.mistakes, *review(document, {"shop": skills}))]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{select: solv}", "Did you mean 'solve'?"),
        ("{review: solve, critic: chek}", "critic[0].ask: no agent offers 'chek'"),
        ("{review: 3}", "review: this is a skill's name, or a step"),
        ("{debate: {steps: {ask: pay}}}", "debate: pay has effects"),
        ("{select: solve, compare: numbr}", "Did you mean 'number'?"),
        ("{select: solve, compare: '${answer.totl}'}", "Did you mean 'total'?"),
        ("{id: s, select: solve}, {value: '${steps.s.totl}'}", "Did you mean 'total'?"),
        ("{select: picky, with: text}", "it is text, not a number"),
        ("{select: solve, by: judge}", "`by: judge` and a `judge` go together"),
        ("{select: [solve, solve], n: 40}", "80 seats"),
        ("{debate: solve, evidence: sources}", "named by an expression"),
        ("{debate: solve, judge: {approve: leeds}}", "Did you mean 'leads'?"),
        ("{review: {select: solve}, handoff: kv}", "only between skills"),
        ("{clarify: solve, terms: [a]}", "`terms` needs a `then`"),
    ],
)
def test_check_names_each_mistake_and_its_line(step, message):
    (found,) = mistakes(f"flows:\n  f:\n    steps: [{step}]\n")
    assert found.startswith("f.yaml:6: flows.f.steps[")
    assert message in found


def test_a_critic_need_not_take_the_request_and_a_later_step_may_have_effects():
    steps = "{review: solve, critic: picky, with: text}, {clarify: solve, then: pay}"
    assert mistakes(f"flows: {{f: {{steps: [{steps}]}}}}") == []


def test_on_a_real_stack(tmp_path, full):
    if not full:
        pytest.skip("the Sandbox stands for it, unless --full")
    with Stack(tmp_path, CONFIG, pattern_agents=AGENTS) as stack:
        assert stack.run("reviewed", "Jo")["output"] == {"text": "Dear Jo"}
        stack.run("debated", SUM, "--id", "d")
        assert stack.cli("verify", "d").code == stack.cli("replay", "d").code == 0
        told = stack.cli("explain", "d").out
        assert all(word in told for word in ("contradicts", "gave way", "dissented"))
