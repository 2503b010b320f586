"""The example, the manual, `check`, and a contract's way from the keeper to a party."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from hall import record_of
from manual.reader import save_files
from stack import Stack

from folkmoot.audit.account import explain
from folkmoot.audit.history import History
from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Document
from folkmoot.flow.review import review
from folkmoot.testing import Sandbox

ROOT = Path(__file__).parents[2]
CAMPSITE = ROOT / "examples" / "campsite"
CASINO = ROOT.parent / "shared" / "data" / "casino" / "scenarios.jsonl"

measure = runpy.run_path(str(ROOT / "benchmarks" / "campsite.py"))["measure"]


async def test_campers_trade_on_their_differences_and_say_what_they_cannot_find(
    tmp_path, monkeypatch
):
    one, two, three, four, _ = (CAMPSITE / "scenarios.jsonl").read_text().splitlines()
    untidy = one.replace('"id": 1', '"id": 1.0').replace('"High": "Water"', '"HIGH": " water"')
    rows = [untidy, two.replace("Water", "Food"), three, four.replace('"id": 4', '"id": 3'), "{"]
    monkeypatch.chdir(tmp_path)
    Path("saved on windows.jsonl").write_text("\n".join(rows), "utf-8-sig", newline="\r\n")
    async with Sandbox(CAMPSITE, env={"CAMPSITE_SCENARIOS": "saved on windows.jsonl"}) as moot:
        task = await moot.run("split", json.loads(one))
        errors = [(await moot.run("split", {"id": id})).error for id in (2, 3, 5)]
        assert (await moot.verify(task.id)).verdict == "verified"
        record = record_of(moot, task.id)
    deal = task.output["deal"]
    assert (deal["firewood"], deal["water"]) == (3, 0)
    assert deal["food"] in (1, 2)
    assert any(each.did.startswith("noted: all have signed") for each in explain(*record).events)
    turns = [m for m in History(*record).messages.values() if m.envelope.recipient == "second"]
    assert {json.dumps(turn.value["input"]) for turn in turns} == {'{"id": 1}'}
    assert "row 2: the priorities of party 1 must rank Food, Water and" in errors[0].message
    assert "row 4: another scenario has the id 3 too" in errors[1].message
    assert "has no scenario 5" in errors[2].message
    assert "line 5" in errors[2].remedy


@pytest.mark.timeout(1200)
async def test_campers_do_better_than_the_people_of_the_casino_corpus(full):
    if not (full and CASINO.exists()):
        pytest.skip("it plays 200 scenarios: pass --full, with the corpus in ../shared")
    figures = await measure(CASINO)
    assert figures["share of the best joint score"] >= 0.97
    assert figures["Pareto-optimal"] >= 0.98
    assert figures["fewest points"] >= 12


async def test_the_manuals_example_finds_that_the_courier_is_worth_paying_for(tmp_path):
    save_files(ROOT / "docs" / "flows.md", tmp_path)
    async with Sandbox(tmp_path, env={"MODEL_URL": "http://127.0.0.1/v1"}) as moot:
        deal = (await moot.run("buy")).output["deal"]
    assert deal["delivery"] == "courier"
    assert 55 < deal["price"] < 80


@pytest.mark.parametrize(
    "step, place, what",
    [
        ("{negotiate: s}", "steps[0]", "`issues` is missing"),
        ("{negotiate: s, issues: {p: {min: 1}}}", "issues.p", "an issue needs bounds"),
        ("{negotiate: s, issues: {p: {min: 3, max: 1}}}", "issues.p", "`min` is above its `max`"),
        ("{negotiate: s, issues: {p: {max: 1, mni: 0}}}", "issues.p.mni", "not permitted"),
        ("{negotiate: s, issues: {p: [a]}, parties: [a, bb]}", "parties", "no owner 'bb'"),
        ("{negotiate: s, issues: {p: [a]}, parties: [a, a]}", "steps[0]", "names one twice"),
        ("{negotiate: s, issues: {p: [a]}, rounds: 0}", "rounds", "greater than or equal to 1"),
        ("{negotiate: s, issues: {p: {max: '${inptu}'}}}", "p.max", "'inptu' is not known"),
        (
            "{negotiate: s, issues: {p: [a]}, constraints: {c: {sum: [q], max: 1}}}",
            "steps[0]",
            "the constraint c sums 'q'",
        ),
        ("{negotiate: s, issues: {p: {max: '${input}'}, q: [1, null]}}", "[1]", "an option is"),
        ("{negotiate: s, issues: {p: {max: '${input}', min: low}}}", "p.min", "valid number"),
        ("{negotiate: s, issues: {p: {max: 1, mni: '${input}'}}}", "p.mni", "not permitted"),
        ("{negotiate: s, issues: '${input}', parties: [a, a]}", "steps[0]", "names one twice"),
        (
            "{negotiate: s, issues: {p: '${input}'}, "
            "constraints: {c: {sum: [p, q], max: '${input}'}}}",
            "steps[0]",
            "the constraint c sums 'q'",
        ),
        ("{auction: s, lots: {a: '${input}', b: 0}}", "lots.b", "greater than 0"),
        ("{auction: s, lots: '${input}', lowest: true}", "steps[0]", "needs a `reserve`"),
        ("{auction: s, lots: [a], reserve: {b: '${input}'}}", "steps[0]", "'b', which is no lot"),
        ("{negotiate: s, issues: {p: [a]}, private: {a: 1}}", "steps[0]", "the whole input"),
        ("{negotiate: s, issues: {p: [a]}, with: 1, private: {bb: 1}}", "private", "no owner 'bb'"),
        (
            "{negotiate: s, issues: {p: [a]}, parties: [a, b], with: 1, private: {c: '${input}'}}",
            "steps[0]",
            "'c', which is no party",
        ),
        ("{auction: s, lowest: true}", "steps[0]", "`lowest` needs a `reserve`"),
        ("{auction: s, lots: {a: 5000}}", "lots", "too many lots"),
        ("{auction: s, reserve: cheap}", "reserve", "valid number"),
        ("{auction: s, lots: [a], reserve: {b: 1}}", "steps[0]", "'b', which is no lot"),
        ("{auction: s, credit: {bb: 1}}", "credit", "no owner 'bb'"),
    ],
)
def test_check_names_a_mistake_and_its_place(step, place, what):
    first = mistakes_in(step)[0]
    assert f"{place}: " in str(first)
    assert what in str(first)


@pytest.mark.parametrize(
    "step",
    [
        "{negotiate: s, issues: '${input}', constraints: {c: {sum: [p], max: 1}}}",
        "{negotiate: s, issues: {p: {min: 3, max: '${input}'}, q: [1, '${input}']}}",
        "{negotiate: s, issues: {p: {options: '${input}'}}, parties: [a, '${input}']}",
        "{negotiate: s, issues: {p: [1]}, constraints: {c: '${input}'}, rounds: '${input}'}",
        "{negotiate: s, issues: {p: [1]}, constraints: {c: {sum: ['${input}'], min: 1}}}",
        "{auction: s, lots: [a, '${input}'], reserve: {a: 1, b: '${input}'}, lowest: true}",
        "{auction: s, lots: {a: '${input}'}, reserve: '${input}', lowest: true}",
    ],
)
def test_check_leaves_to_an_expression_what_it_could_make_right(step):
    assert mistakes_in(step) == []


def mistakes_in(step):
    text = f"""
version: 1
agents: {{x: {{run: "m:x", owner: a}}, y: {{run: "m:y", owner: b}}}}
flows: {{f: {{steps: [{step}]}}}}
"""
    document = Document("folkmoot.yaml", text, {}, tolerant=True)
    return [*document.mistakes, *review(document, {name: {"s": Contract()} for name in "xy"})]


def test_a_party_proves_its_contract_with_no_project(full, tmp_path):
    if not full:
        pytest.skip("it starts a real stack: pass --full")
    shutil.copytree(CAMPSITE, tmp_path / "keeper", ignore=shutil.ignore_patterns(".folkmoot"))
    party, file = Stack(tmp_path), tmp_path / "deal.json"
    with Stack(tmp_path / "keeper") as keeper:
        deal = keeper.run("split", {"id": 3}, "--id", "pitch")["output"]["deal"]
        assert keeper.cli("contract", "pitch", "-o", file).code == 0
        assert keeper.cli("contract", "pitch", "-o", file, "--step", "other").code == 2
        root = keeper.cli("keys", "root").out.strip()

    told = party.cli("verify", file, "--trust", root, "--json").json
    assert (told["verdict"], told["contracts"][0]["terms"]) == ("verified", deal)
    proof = json.loads(file.read_text())
    proof["contracts"][0]["terms"]["food"] += 1
    file.write_text(json.dumps(proof), encoding="utf-16")
    result = party.cli("verify", file, "--trust", root, "--json")
    assert (result.code, result.json["verdict"]) == (1, "invalid")
