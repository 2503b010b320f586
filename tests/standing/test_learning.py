"""From feedback to credit, to standing, to the next decision, through the real services."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hall import record_of

from folkmoot.audit.account import explain
from folkmoot.cli.auditing.explaining import _as_json
from folkmoot.cli.running.standing import _lines, _row
from folkmoot.cli.terminal import compact
from folkmoot.host.directory import fetch_roster
from folkmoot.mechanisms.standing import Form
from folkmoot.protocols.credit import CREDIT, Credit
from folkmoot.protocols.feedback import FEEDBACK
from folkmoot.protocols.roster import Roster
from folkmoot.testing import Sandbox
from folkmoot.testing.link import Link
from folkmoot.wire import subjects
from folkmoot.wire.envelope import notice

ROOT = Path(__file__).parents[2]
SOLUTIONS = ROOT.parent / "shared" / "data" / "gsm8k" / "recorded_solutions.jsonl"

AGENTS = """
from folkmoot import Agent, Context

agent = Agent("agent")

@agent.skill
async def guess(says: dict, ctx: Context):
    return says[ctx.agent]

@agent.skill
async def spell(says: dict, ctx: Context):
    return {"text": says["word"], "sure": True}
"""
CONFIG = """
version: 1
services: {auditor: {trim_after: 1d}}
agents:
  sage: {run: "agents:agent", owner: north}
  fool: {run: "agents:agent", owner: south}
  twin: {run: "agents:agent", owner: south}
  echo: {run: "agents:agent", owner: west}
flows:
  poll:
    steps: {id: poll, vote: guess, weights: trust, abstain: pass}
    return: "${steps.poll.winner}"
  one: {steps: {ask: guess}}
  both:
    steps: [{id: poll, vote: guess}, {id: reply, ask: sage.spell, with: "${input}"}]
    return: {intent: "${steps.poll.winner}", reply: "${steps.reply.text}"}
"""
SPLIT = {"sage": "yes", "fool": "no", "twin": "no", "echo": "no"}


class School(Sandbox):
    async def roster(self):
        return await fetch_roster(self._caller.member)

    async def on_the_bus(self, subject):
        return [each async for each in self._caller.member.bus.scan(subjects.MESSAGES, subject)]

    async def learned(self):
        """The roster, once it has the latest feedback."""
        *_, latest = await self.on_the_bus(subjects.feedback(None))
        while (await self.roster()).credited_to < latest.position:
            await self.idle()
            await asyncio.sleep(0.005)
        await self.idle()
        return await self.roster()

    async def marks(self, skill="guess"):
        """How often each owner, and each agent, has been right and wrong."""
        roster = await self.learned()
        records = {name: each.skills.get(skill) for name, each in roster.agents.items()}
        records |= {owner: each.get(skill) for owner, each in roster.records.items()}
        forms = {name: each.form for name, each in records.items() if each}
        return {name: (f.right / 1000, f.wrong / 1000) for name, f in forms.items() if f.judged}

    async def account(self, id):
        assert (await self.verify(id)).checks["standings"] == "passed"
        return explain(*record_of(self, id))


@pytest.fixture
async def moot(tmp_path):
    (tmp_path / "agents.py").write_text(AGENTS)
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    async with School(tmp_path) as moot:
        yield moot


def right(*names):
    return dict.fromkeys(names, (1, 0))


def wrong(*names):
    return dict.fromkeys(names, (0, 1))


async def test_one_who_was_right_comes_to_outvote_two_who_were_wrong(moot):
    assert (await moot.run("poll", SPLIT, id="first")).output == "no"
    await moot.feedback("first", expected="yes")
    assert await moot.marks() == right("sage", "north") | wrong(
        "fool", "twin", "south", "echo", "west"
    )
    told = [(mark.agent, mark.answer, mark.score) for mark in (await moot.account("first")).credit]
    assert sorted(told) == sorted((a, said, 1000 * (said == "yes")) for a, said in SPLIT.items())
    assert len(json.loads(compact(_as_json(await moot.account("first"))))["credit"]) == len(SPLIT)

    assert (await moot.run("poll", SPLIT, id="second")).output == "yes"
    said = [event.did for event in (await moot.account("second")).events]
    assert any("north weighs 1.584 (0 done, 0 failed, 1 right, 0 wrong)" in each for each in said)


async def test_feedback_counts_once_days_later_whoever_has_died_and_can_be_corrected(moot):
    await moot.run("poll", {**SPLIT, "echo": "pass"}, id="old")
    await moot.advance("3d")
    while await moot.on_the_bus(subjects.message("sage", "*")):
        await moot.idle()  # Until only the archive has the task.
        await asyncio.sleep(0.005)

    await moot.publish(FEEDBACK, {"task": "old", "expected": "yes"})
    first = right("sage", "north") | wrong("fool", "twin", "south")
    await moot.idle()
    assert await moot.marks() == first

    await moot.crash("monitor")
    with mock.patch("folkmoot_services.auditor.crediting.CREDITED", "as if it had not noted it"):
        await moot.crash("auditor")
        await moot.feedback("old", expected="no")
        assert await moot.marks() == wrong("sage", "north") | right("fool", "twin", "south")


async def test_each_field_of_an_output_is_credited_to_the_step_that_gave_it(moot):
    await moot.run("both", {**SPLIT, "word": "Sorry."}, id="t")
    await moot.feedback("t", expected={"intent": "yes"})
    assert ((await moot.marks())["sage"], await moot.marks("spell")) == ((1, 0), {})

    await moot.feedback("t", expected={"intent": "no", "reply": "Sorry."})
    assert (await moot.marks())["sage"] == (0, 1)
    assert await moot.marks("spell") == right("sage", "north")


async def test_a_bare_verdict_marks_only_those_that_it_tells_of(moot):
    await moot.run("poll", SPLIT, id="t")
    await moot.feedback("t", right=False)
    backers = "fool", "twin", "south", "echo", "west"
    assert await moot.marks() == wrong(*backers)
    await moot.feedback("t", right=True)
    assert await moot.marks() == right(*backers) | wrong("sage", "north")


async def test_work_goes_to_whoever_is_right_and_each_award_verifies(moot):
    outputs = []
    for n in range(8):
        outputs.append((await moot.run("one", SPLIT, id=f"t{n}")).output)
        await moot.feedback(f"t{n}", expected="yes")
        await moot.learned()
    assert outputs[0] == "no"
    assert outputs[3:] == ["yes"] * 5
    said = [event.did for event in (await moot.account("t7")).events]
    assert any(each.startswith("noted: by standing, sage scores 9") for each in said)


async def test_a_decision_by_standings_that_the_monitor_did_not_sign_does_not_verify(moot):
    def flattering(roster, skill):
        offers = honest(roster, skill)
        if sys._getframe(1).f_code.co_name == "facts":  # The negotiator's, and not the monitor's.
            offers[0]["owner_standing"] = list(Form(right=100_000))
        return offers

    honest = Roster.offers
    with mock.patch.object(Roster, "offers", flattering):
        await moot.run("poll", SPLIT, id="t")
    verdict = await moot.verify("t")
    assert (verdict.verdict, verdict.checks["decisions"]) == ("invalid", "passed")
    assert verdict.reason == "the monitor did not sign the standings for guess that it went by"


async def test_an_agent_can_give_neither_feedback_nor_credit(moot):
    await moot.run("poll", SPLIT, id="t")
    fool = moot._stack.member(Link(moot._stack.broker, "fool"))
    mark = {"owner": "south", "skill": "guess", "score": 1000}
    credit = Credit(version=1, position=10**6, revision=1, marks=[mark])
    feedback = {"version": 1, "revision": 1, "score": 1, "expected": "no", "note": "", "event": ""}
    for ontology, said in ((CREDIT, credit.model_dump()), (FEEDBACK, feedback)):
        draft = notice("monitor", ontology, said, fool.now())
        draft.envelope.task = "t"
        await fool.send(fool.sign(draft))
    await moot.feedback("t", expected="yes")
    assert (await moot.marks())["south"] == (0, 1)
    assert len((await moot.account("t")).feedback) == 1


@pytest.mark.timeout(1200)
def test_the_learned_vote_comes_within_two_points_of_the_best_model_on_gsm8k(full):
    if not (full and SOLUTIONS.exists()):
        pytest.skip("it runs 1,980 tasks: pass --full, with the solutions in ../shared")
    command = [sys.executable, ROOT / "benchmarks" / "learned_vote.py", SOLUTIONS]
    right = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert right["plurality"] < 0.48
    assert right["learned"] >= right["gpt-175b-verification"] - 0.02


async def test_an_owners_row_is_not_labelled_as_the_sum_of_its_agents(moot):
    await moot.run("poll", SPLIT, id="first")
    await moot.feedback("first", expected="yes")
    rows = [_row(line)[1:4] for line in _lines(await moot.learned(), "guess")]
    assert rows[:2] == [["north", "(owner)", "0"], ["north", "sage", "1"]]
