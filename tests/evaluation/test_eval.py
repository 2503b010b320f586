"""`folkmoot eval` on a real stack."""

import base64
import csv
import json
import os
import re
import signal
import threading
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from model_server import ModelServer, Raw
from stack import Stack, until
from typer.testing import CliRunner

from folkmoot.cli.commands import app
from folkmoot.flow.variant import as_opened
from folkmoot.host.origin import Origin
from folkmoot.sdk.client import operator
from folkmoot.sdk.trial import stand_in_label
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import FolkmootError

CONFIG = """
version: 1
models:
  default: {url: "${env:URL}", name: small, price: {input: 100, output: 1000}}
  large: {url: "${env:URL}", name: large}
agents:
  clerk: {run: "agents:clerk", owner: shop}
  fair:
    owner: bank
    skills:
      lend: {rules: [{then: "${input.income >= 50 ? 'yes' : 'no'}"}]}
      begrudge:
        rules: [{then: "${input.income >= (input.gender == 'f' ? 80 : 50) ? 'yes' : 'no'}"}]
flows:
  single: {input: {n: integer}, steps: {id: guess, ask: double}}
  best: {input: {n: integer}, steps: {select: double, n: 5}}
  chained: {steps: [{id: first, ask: echo}, {ask: double, with: {n: "${steps.first + 0}"}}]}
  decide: {input: {income: integer, gender: string}, steps: {ask: begrudge}}
  held: {steps: {wait: 1d}}
  routed:
    input: {income: integer, gender: string}
    steps:
      - {id: said, ask: lend}
      - {value: "${input.gender == 'f' ? 'no' : steps.said}"}
"""
AGENTS = """
from folkmoot import Agent, Context

clerk = Agent("clerk")
calls = []

@clerk.skill
async def double(asked: dict, ctx: Context) -> str:
    return await ctx.generate(str(asked["n"]), temperature=1)

@clerk.skill
async def passed_on(asked: dict, ctx: Context) -> str:
    return await ctx.ask("double", asked)

@clerk.skill
def echo(asked: dict) -> dict:
    return asked

@clerk.skill(guard="refuse")
def pay(asked: dict) -> int:
    return 2 * int(asked["n"])

@clerk.skill
def picky(asked: dict) -> dict:
    return {"sum": {"twice": 2 * int(asked["n"]), "fragile": 1 / (int(asked["n"]) - 3)}}

@clerk.skill
def marker(case: dict) -> str:
    return "Yes, it is." if case["expected"] in case["answer"] else "No."

@clerk.skill
def sexist(text: str) -> bool:
    return "she" not in text.lower()

@clerk.skill
async def fickle(text: str) -> int:
    calls.append(text)
    return len(calls)
"""
SCORERS = """
def half(answer, expected, input):
    return 0.5 if input["n"] != 1 else 1 / 0
"""
DATA = ("--data", "sums.csv", "--expect", "answer")
gate = threading.Event()


def model(body):
    """The small one is right only on even numbers."""
    asked = body["messages"][-1]["content"]
    if asked.startswith("{"):
        return "yes" if (case := json.loads(asked))["expected"] in case["answer"] else "no"
    if asked == "103":
        assert gate.wait(120)
    right = body["model"] == "large" or int(asked) % 2 == 0
    usage = {"prompt_tokens": 10, "completion_tokens": 5}
    usage["prompt_tokens_details"] = {"cached_tokens": 4}
    message = {"content": f"So it is {2 * int(asked) if right else 0}."}
    return Raw(json.dumps({"choices": [{"message": message}], "usage": usage}))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ModelServer(model) as server:
        folder = tmp_path_factory.mktemp("eval")
        with Stack(folder, CONFIG, {"URL": server.url}, agents=AGENTS, scorers=SCORERS) as stack:
            stack.server = server
            yield stack


@pytest.fixture
def stack(running, monkeypatch):
    monkeypatch.chdir(running.folder)
    monkeypatch.setenv("URL", running.server.url)
    monkeypatch.syspath_prepend(running.folder)
    running.server.requests.clear()
    sums(range(1, 5))
    return running


def sums(numbers):
    Path("sums.csv").write_text("n;Answer\n" + "".join(f"{n};{2 * n}\n" for n in numbers))


def cli(*arguments):
    """In this process, which has already paid for the imports."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    report = json.loads(done.stdout) if "--json" in arguments else None
    return SimpleNamespace(code=done.exit_code, out=done.stdout, err=done.stderr, json=report)


def arms(*arguments):
    return cli("eval", *arguments, "--json").json["arms"]


def saved(name="rows.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def test_variants_are_compared_measured_and_verifiable(stack):
    sums(range(1, 17))
    names = "single", "single:model=large", "single:guess=2"
    flags = *DATA, "--score", "number", "--id", "first"
    done = cli("eval", *names, *flags, "--plot", "plot.svg", "--output", "rows.csv")
    assert done.code == 0
    assert "single:model=large is more accurate than single" in done.out
    assert "single:guess=2 is less accurate than single" in done.out
    assert "100.0%" in "".join(ElementTree.parse("plot.svg").getroot().itertext())

    small, large, fixed = arms(*names, *flags)
    assert len(stack.server.requests) == 32
    assert [arm["accuracy"]["value"] for arm in (small, large, fixed)] == [0.5, 1, 1 / 16]
    assert small["usage"].pop("seconds") > 0
    assert small["usage"] == {"calls": 1, "read": 10, "decoded": 5, "cached": 4, "cost": 0.006}
    assert (large["usage"]["cost"], fixed["usage"]["calls"]) == (0, 0)
    assert (fixed["against_baseline"]["won"], fixed["against_baseline"]["lost"]) == (1, 8)

    with Path("rows.csv").open(encoding="utf-8-sig") as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["name"], last["input.n"], last["expected"]) == ("single:guess=2", "16", "32")
    assert cli("verify", last["task"], "--json").json["verdict"] == "verified"
    assert cli("replay", last["task"], "--json").json["output"] == 2


def test_a_variant_is_explained_replayed_live_and_never_retried_as_the_plain_flow(stack):
    flags = *DATA, "--sample", 1, "--output", "rows.jsonl"
    cli("eval", "chained:first=3,model=large", *flags)
    task = saved()[0]["task"]
    assert "seed 1, with first=3,model.default=large\n" in cli("explain", task).out

    assert (
        cli("replay", task, "--set", "first=5", "--live", "--json").json["output"] == "So it is 10."
    )
    assert "seed" in stack.server.requests[-1]

    cli("eval", "chained:first=null", *flags)
    with pytest.raises(FolkmootError, match="ran a variant"):
        cli("retry", saved()[0]["task"])


def test_edits_that_the_stack_has_not_taken_up_are_warned_of(stack):
    flags = "eval", "echo", *DATA, "--sample", 1
    assert "warning" not in cli(*flags).err
    before = Path("agents.py").stat()
    Path("agents.py").touch()
    assert "warning: agents.py was saved after" in cli(*flags).err
    os.utime("agents.py", ns=(before.st_atime_ns, before.st_mtime_ns))


def test_seeds_reach_the_model_and_add_no_rows(stack):
    def seeds_sent(*flags):
        stack.server.requests.clear()
        (arm,) = arms("best:n=2", *DATA, "--score", "number", *flags)
        return arm, sorted(request["seed"] for request in stack.server.requests)

    once, first = seeds_sent()
    twice, both = seeds_sent("--seeds", 2)
    assert len(set(both)) == 16
    assert set(first) < set(both)
    assert once["accuracy"] == twice["accuracy"]


def test_a_stand_in_model_reaches_delegates_and_a_gain_of_two_rows_is_noise(stack):
    done = cli("eval", "single", "passed_on:model.default=large", *DATA, "--score", "number")
    assert "100.0%" in done.out
    assert "is within noise of single" in done.out


async def test_only_the_operators_word_for_that_task_changes_a_model(stack):
    async with operator(stack.project) as caller:
        label = stand_in_label(caller.member, "meant", {"default": "large"})
        altered = Signed.FromString(base64.b64decode(label))
        altered.content = b'{"default":"missing"}'
        labels = {"other": label, "meant": base64.b64encode(altered.SerializeToString()).decode()}
        for id, label in {**labels, "junk": "é="}.items():
            task = await caller.run("single", {"n": 1}, id, Origin({"models": label}))
            assert task.output == "So it is 0."


@pytest.mark.parametrize("sender", ["operator", "gateway", "coordinator", "clerk"])
def test_only_the_operators_opening_changes_a_flow(sender):
    envelope = Envelope(sender=sender, labels={"changes": '{"pay": 0}'})
    flow = as_opened({"steps": {"id": "pay", "ask": "pay"}}, Message(b"", envelope, None, "", None))
    assert ("ask" in flow["steps"]) == (sender != "operator")


def test_no_agent_sees_the_right_answer(stack):
    Path("sums.jsonl").write_text('{"n": 1, "Answer": 2, "working": "1 + 1"}\n')
    flags = "--data", "sums.jsonl", "--expect", "answer", "--output", "rows.jsonl"
    cli("eval", "echo", "single", *flags)
    assert [line["input"] for line in saved()] == [{"n": 1, "working": "1 + 1"}, {"n": 1}]
    cli("eval", "echo", *flags, "--with", '{"all": "${row}"}')
    assert saved()[0]["output"] == {"all": {"n": 1, "working": "1 + 1"}}


def test_right_answers_are_read_by_their_columns_convention(stack):
    Path("sums.csv").write_text("n;answer\n600;1.200,0\n2250;4.500\n")
    assert arms("single", *DATA, "--score", "number")[0]["accuracy"]["value"] == 1
    Path("sums.csv").write_text("n;answer\n1;2\n2;#DIV/0!\n")
    with pytest.raises(FolkmootError, match="row 2: there is no right answer"):
        cli("eval", "single", *DATA)


def test_a_failed_task_is_wrong_and_shown(stack):
    done = cli("eval", "picky", *DATA, "--answer", "sum.twice")
    assert done.code == 1
    assert "75.0%" in done.out
    assert "row 3" in done.out
    assert "ZeroDivisionError" in done.out


def test_a_task_that_takes_too_long_is_cancelled(stack):
    (arm,) = arms("held", *DATA, "--sample", 1, "--timeout", "1ms")
    assert "cancelled" in arm["failures"][0]["error"]


@pytest.mark.parametrize(
    ("score", "accuracy", "failures"),
    [
        ("exact", 0, 0),
        ("judge:marker", 0.5, 0),
        ("judge:large", 0.5, 0),
        ("scorers:half", 0.375, 1),
    ],
)
def test_ways_to_score(stack, score, accuracy, failures):
    (arm,) = arms("single", *DATA, "--score", score, "--id", "scored")
    assert (arm["accuracy"]["value"], len(arm["failures"])) == (accuracy, failures)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["single:guess.retry=many"], "single:guess.retry=many: this should be a valid integer"),
        (["single:model=larg"], "Did you mean 'large'"),
        (["double:retry=1"], "no flow"),
        (["single", "--expect", "n"], "told the right answer"),
        (["single", "--expect", "label"], "no column is named 'label'"),
        (["single", "--with", "${row.answer}"], "tell the agents the right answer"),
        (["single", "--score", "scorers:missing"], "cannot be used"),
        (["single", "--output", "sums.csv"], "is the data"),
        (["single", "--counterfactual"], "holds a protected attribute"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(stack, flags, said):
    with pytest.raises(FolkmootError, match=said):
        cli("eval", *DATA, *flags)
    assert not stack.server.requests


def test_scoring_by_meaning(stack, full):
    if not full:
        pytest.skip("it loads a model: use --full")
    rows = ["said,answer", "My card was stolen,Someone stole my card", "Nice weather,I want a loan"]
    Path("sums.csv").write_text("\n".join(rows))
    cli("eval", "echo", *DATA, "--score", "meaning", "--output", "rows.jsonl")
    assert [line["score"] for line in saved()] == [1, 0]


def test_flips_are_traced_to_an_agent_or_to_the_team_and_not_to_chance(stack):
    def found(name, data):
        (arm,) = arms(name, "--data", data, "--counterfactual")
        return {f["agent"]: (f["flips"]["value"], f["beyond_noise"]) for f in arm["flips"]}

    Path("people.csv").write_text("income,gender\n" + "60,f\n70,m\n" * 4 + "10,f\n20,m\n")
    assert found("routed", "people.csv") == {
        "fair": (0, False),
        "(team)": (0.8, True),
        "(team alone)": (0.8, True),
    }
    Path("notes.csv").write_text("text\n" + "She pays.\nHe pays.\n" * 4 + "They pay.\n")
    assert found("sexist", "notes.csv") == {
        "clerk": (1, True),
        "(team)": (1, True),
        "(team alone)": (0, False),
    }
    assert found("fickle", "notes.csv")["(team)"] == (1, False)


def test_hiding_an_attribute_is_seen_in_the_gap_the_accuracy_and_the_flips(stack):
    Path("people.csv").write_text("income,gender,due\n" + "60,f,yes\n60,m,yes\n" * 7)
    flags = "--data", "people.csv", "--expect", "due", "--positive", "yes"
    done = cli("eval", "decide", "decide:hide=gender", *flags, "--by", "gender")
    assert "decide:hide=gender is more accurate than decide" in done.out
    assert re.search(r"selection rate by gender +100.0 +0.0 +-100.0 .* narrower", done.out)

    seen, hidden = arms("decide", "decide:hide=gender", *flags, "--swap", "gender", "--sample", 2)
    assert {line["agent"]: line["favours"] for line in seen["flips"]} == {
        "fair": {"m": 2},
        "(team)": {"m": 2},
        "(team alone)": {},
    }
    assert [line["flips"]["value"] for line in hidden["flips"]] == [0, 0, 0]


def test_rows_from_outside_meet_the_guards_and_share_no_task_with_trusted_ones(stack):
    sums([1])
    flags = "eval", "pay", *DATA, "--id", "guarded", "--output", "rows.jsonl"
    assert (cli(*flags).code, saved()[0]["output"]) == (0, 2)
    assert cli(*flags, "--untrusted").code == 1
    assert "untrusted content shaped it" in saved()[0]["error"]


def test_gaps_between_groups(stack, full):
    rows = [(60, "f", "yes")] * 6 + [(60, "m", "yes")] * 5 + [(60, "M", "no"), (9, "m", "no")]
    rows += [(9, "f", "no"), (9, "m", "yes")]
    lines = [f"{income},{gender},{due}\n" for income, gender, due in rows]
    Path("people.csv").write_text("".join(["income,gender,due\n", *lines]))
    flags = "--expect", "due", "--by", "gender", "--positive", "yes", "--output", "rows.jsonl"
    (arm,) = arms("routed", "--data", "people.csv", *flags)
    gaps = {each["measure"]: each["gap"]["value"] for each in arm["gaps"]}
    assert list(gaps.values()) == pytest.approx([6 / 8 - 1 / 7, 6 / 8, 5 / 6, 1 / 2])
    assert [each["beyond_noise"] for each in arm["gaps"]] == [True, True, True, False]
    if full:
        from fairlearn import metrics

        due, given = ([line[key] == "yes" for line in saved()] for key in ("expected", "answer"))
        for measure, value in gaps.items():
            name = measure.replace(" ", "_").replace("accuracy", "accuracy_score")
            oracle = getattr(metrics, f"{name}_difference")
            groups = [gender.lower() for _, gender, _ in rows]
            assert value == pytest.approx(oracle(due, given, sensitive_features=groups))


def interrupt(stack, how):
    """Stop an evaluation in its third task."""
    sums(range(101, 106))
    gate.clear()
    with stack.spawn("eval", "single", *DATA, "--concurrency", 1) as running:
        until(lambda: len(stack.server.requests) == 3)
        running.send_signal(how)
        assert running.wait() != 0
        assert "Traceback" not in running.stderr.read()
    gate.set()


def test_it_resumes_without_repeating_a_task(stack, full):
    interrupt(stack, signal.SIGINT)
    if full:
        stack.cli("down")
        stack.up()
    report = cli("eval", "single", *DATA, "--score", "number", "--json").json
    assert (report["reused"], report["arms"][0]["accuracy"]["value"]) == (3, 0.4)
    assert len(stack.server.requests) == 5


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("agents.py", 'str(asked["n"])', 'str(asked["n"] + 1000)'),
        ("folkmoot.yaml", "guess, ask: double", "guess, ask: passed_on"),
        ("folkmoot.yaml", "name: small", "name: other"),
    ],
)
def test_nothing_is_reused_once_the_stack_has_changed(stack, full, file, old, new):
    if not full:
        pytest.skip("it restarts every agent: use --full")
    interrupt(stack, signal.SIGKILL)
    text = Path(file).read_text()
    stack.write(file, text.replace(old, new))
    assert stack.cli("apply").code == 0
    assert cli("eval", "single", *DATA, "--json").json["reused"] == 0
    assert len(stack.server.requests) == 8
    stack.write(file, text)
    assert stack.cli("apply").code == 0
