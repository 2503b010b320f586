"""`plan` and `auto` in the Sandbox, with a scripted model."""

import json
from pathlib import Path

import pytest

from folkmoot import FolkmootError
from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.flow.document import Document
from folkmoot.flow.review import review
from folkmoot.host.docket import Docket, Report
from folkmoot.host.origin import origin_of
from folkmoot.project.keys import load_keys, load_root, root_file
from folkmoot.testing import Sandbox

OFFICE = Path(__file__).with_name("office")
SUM = {"question": "What is the product of 6 and 7?"}
ONCE = {"skill": "calculate", "patterns": []}


class Office(Sandbox):
    """Its model gives `answers` in turn, and then the last of them again."""

    def __init__(self, folder=OFFICE):
        super().__init__(folder, models={"default": self._answer})
        self.answers, self.requests = [], []

    def _answer(self, request):
        self.requests.append(request)
        return self.answers.pop(0) if self.answers[1:] else self.answers[0]

    async def erase(self, person):
        docket = Docket(self._caller.member)
        label = load_keys(self._project, "operator").subject_label(person)
        await docket.order(label, force=False)
        while not (said := (await docket.refresh()).report_on(label)) or (
            Report.of(said).state != "erased"
        ):
            self._stack.broker.nudge()
            await self._stack.rest(0.01)

    async def minutes(self, task):
        assert (await self.verify(task.id)).verdict == "verified"
        with Archive.open(self._project.archive) as archive:
            told = explain(archive.record(task.id), load_root(root_file(self._project)))
        mine = ("plan", "plan_failed", "approach", "precedent", "fallback")
        minutes = (event.content for event in told.events if event.act == "minute")
        return [(each["kind"], each["says"]) for each in minutes if each["kind"] in mine]


@pytest.fixture
async def moot():
    async with Office() as moot:
        yield moot


def plan(*goals):
    return {"all": [{"id": f"g{n}", **goal} for n, goal in enumerate(goals)]}


async def test_an_ordinary_prompt_skill_plans_over_what_its_flow_may_ask(moot):
    told = {"$join": ["It is ", {"$from": "g0"}, ", of course."]}
    moot.answers = [
        plan({"ask": "shorten", "with": {"$from": "nothing"}}),
        plan({"ask": "calculate", "by": "select"}, {"ask": "shorten", "with": told}),
    ]
    task = await moot.run("planned", SUM)

    assert task.output == "It is 42,"
    first, second = (request["messages"][-1]["content"] for request in moot.requests)
    assert (
        'calculate "Works out a sum, or the product of numbers.", takes the string "question"'
        in first
    )
    assert not any(name in str(moot.requests) for name in ("payroll", "refund", "vetted"))
    assert "no node called 'nothing'" in second
    assert await moot.minutes(task) == [
        ("plan_failed", "gave up the plan: no node called 'nothing' has ended by then"),
        ("plan", "took up a plan that costs 2: all(calculate by select, shorten)"),
    ]


async def test_a_plan_finds_no_way_round_a_persons_no_or_a_skills_callers(moot):
    options = [{"id": "a", "ask": "vetted", "cost": 1}, {"id": "b", "ask": "refund", "cost": 2}]
    moot.answers = [plan({"any": options})]
    task = await moot.run("guarded", SUM)
    assert (await moot.approve(task.id, yes=False)).error.code == "rejected"
    assert len(moot.requests) == 1

    moot.answers = [plan({"ask": "payroll"})]
    assert (await moot.run("guarded", SUM)).error.code == "no_plan"


async def test_a_request_from_outside_reaches_only_the_skills_that_are_named(moot):
    async def from_outside(flow):
        task = await moot._caller.submit(flow, SUM, None, origin_of("shop"))
        return await moot.wait(task.id)

    moot.answers = [plan({"ask": "translate"})]
    assert (await moot.run("planned", SUM)).output == "bonjour"
    refused = await from_outside("planned")
    assert (refused.error.code, len(moot.requests)) == ("forbidden", 1)
    assert (await moot.verify(refused.id)).verdict == "verified"
    assert (await from_outside("guarded")).error.code == "no_plan"

    moot.answers = [{"skill": "translate", "patterns": []}]
    assert (await from_outside("routed")).output == "bonjour"


def test_check_names_an_events_plan_that_names_no_skills():
    config = (OFFICE / "folkmoot.yaml").read_text() + "triggers:\n"
    config += "  - {event: asked, flow: planned}\n  - {event: asked, flow: guarded}\n"
    (found,) = review(Document("f.yaml", config, {}), {})
    assert found.place == ("flows", "planned", "steps", 0, "plan")


async def test_a_plans_result_is_criticised_by_its_planner_and_not_by_another_plan(moot):
    moot.answers = [plan({"ask": "translate"}), "OK"]
    task = await moot.run("reviewed", SUM)
    assert (task.output, len(await moot.minutes(task))) == ("bonjour", 1)
    assert "> bonjour" in moot.requests[-1]["messages"][-1]["content"]


async def test_a_planner_that_revises_is_still_told_what_is_on_offer(moot):
    moot.answers = [plan({"ask": "calculate"}), "Use French.", plan({"ask": "translate"})]
    assert (await moot.run("revised", SUM)).output == "bonjour"
    (asked,), _, (again, _, critique) = (request["messages"] for request in moot.requests)
    assert again == asked
    assert "> Use French." in critique["content"]


async def test_a_crash_at_any_point_changes_no_plans_outcome(moot, full):
    moot.answers = [plan({"ask": "translate"}, {"ask": "shorten", "with": {"$from": "g0"}})]
    await moot.run("planned", SUM)
    for n in range(1, moot.appends + 1, 1 if full else 5):
        moot.crash_after(moot.appends + n)
        task = await moot.run("planned", SUM)
        assert (task.output, len(await moot.minutes(task))) == ("bonjour", 1)


async def test_feedback_changes_what_auto_chooses_for_like_queries_and_outlives_a_crash(moot):
    moot.answers, outputs = [ONCE], []
    for _ in range(2):
        assert (await moot.run("routed", SUM)).output == 41  # Nothing is learned without feedback.
    for n in range(3):
        task = await moot.run("routed", {"question": f"What is the product of {n} and 7?"})
        outputs.append(task.output)
        await moot.feedback(task.id, expected=42)
    assert outputs == [41, 42, 42]

    await moot.crash("memory")
    await moot.crash("coordinator")
    again = await moot.run("routed", SUM)
    ((kind, says),) = await moot.minutes(again)
    assert (again.output, kind) == (42, "precedent")
    assert says.startswith("chose calculate, by select, as it promises more than calculate, asked")
    assert "scored 100%" in str(moot.requests[-1])
    assert (await moot.run("routed", {"question": "Add up two apples"})).output == 41


async def test_what_is_corrected_or_erased_is_unlearned(moot):
    moot.answers = [ONCE]
    first = await moot.run("routed", SUM, subject="ana")
    await moot.feedback(first.id, right=False)
    assert (await moot.run("routed", SUM)).output == 42
    await moot.feedback(first.id, right=True)
    assert (await moot.run("routed", SUM)).output == 41

    await moot.feedback(first.id, right=False)
    await moot.erase("ana")
    assert (await moot.run("routed", SUM)).output == 41


async def test_with_no_usable_plan_auto_asks_the_likeliest_skill_once_and_says_so(moot):
    moot.answers = ["I would rather not."]
    for question, output in ("Say hello in French", "bonjour"), (SUM["question"], 41):
        task = await moot.run("routed", {"question": question})
        ((kind, says),) = await moot.minutes(task)
        assert (task.output, kind) == (output, "fallback")
        assert "asked once, as there was no usable plan" in says

    moot.answers = [{"skill": "calculate", "patterns": ["select"]}]
    for kinds in (["approach", "fallback"], ["precedent"]):  # A failure needs no feedback.
        task = await moot.run("routed", {"question": "A fragile sum"})
        assert (task.output, [kind for kind, _ in await moot.minutes(task)]) == (41, kinds)


async def test_auto_nests_patterns_in_the_organizers_order_and_needs_no_memory(tmp_path):
    config = (OFFICE / "folkmoot.yaml").read_text().replace("memory: {embeddings: none}\n", "")
    (tmp_path / "folkmoot.yaml").write_text(config)
    (tmp_path / "staff.py").write_text((OFFICE / "staff.py").read_text())
    async with Office(tmp_path) as moot:
        moot.answers = [{**ONCE, "patterns": ["select", "review"]}]
        task = await moot.run("routed", SUM)
        ((_, says),) = await moot.minutes(task)
        assert task.output == 42
        assert says.startswith("chose calculate, by select, then review")
        assert says.endswith("(no pool, as this project has no memory)")

        moot.answers = [{**ONCE, "patterns": ["plan"]}, plan({"ask": "translate"})]
        assert (await moot.run("routed", SUM)).output == "bonjour"


async def test_a_plan_falls_back_to_a_dearer_goal_and_joins_its_result():
    shop = OFFICE.with_name("shop")
    async with Office(shop) as moot:
        moot.answers = [json.loads((shop / "plan.json").read_text()), "Thirty."]
        assert (await moot.run("answer", {"question": "How much?"})).output == "Thirty."
    assert moot.requests[-1]["messages"][0]["content"] == "Tell the customer: It costs 30"


@pytest.mark.parametrize(
    ("step", "mistake"),
    [
        ("{plan: echo, patterns: [selct]}", "Did you mean 'select'"),
        ("{plan: echo, patterns: [plan]}", "a goal cannot be a plan"),
        ("{auto: echo, patterns: {select: {m: 3}}}", "'m' is not a key"),
        ("{auto: echo, patterns: {review: {critic: ehco}}}", "no agent offers 'ehco'"),
        ("{plan: echo, patterns: [], handoff: kv}", "only within a pattern"),
        ("{auto: echo, patterns: {plan: {handoff: kv}}}", "only within a pattern"),
        ("{auto: echo, patterns: {select: {by: agreement}}, handoff: kv}", "Add `latent: 0`"),
        ("{review: echo, min_rounds: 3}", "more than the 2 `rounds`"),
    ],
)
async def test_a_mistake_is_named_with_its_line(tmp_path, step, mistake):
    agents = "agents: {a: {owner: o, skills: {echo: {rules: [{then: 1}]}}}}"
    (tmp_path / "folkmoot.yaml").write_text(
        f"version: 1\n{agents}\nflows: {{f: {{steps: {step}}}}}"
    )
    with pytest.raises(FolkmootError, match=f"folkmoot.yaml:3.*{mistake}"):
        async with Sandbox(tmp_path):
            pass
