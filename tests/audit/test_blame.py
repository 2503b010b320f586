import json
import runpy
from pathlib import Path

import pytest
from help_desk import Desk

from folkmoot import FolkmootError
from folkmoot.archive.precedent import precedent
from folkmoot.archive.store import Archive
from folkmoot.audit.blame import blame
from folkmoot.cli.auditing.replaying import _report_blame
from folkmoot_services.gateway.console import studies

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "planted_faults.py"


@pytest.fixture
async def desk(tmp_path):
    async with Desk(tmp_path) as desk:
        yield desk


async def run(desk, flow, input="my money", **faults):
    desk.plant(**faults)
    return await desk.history(await desk.run(flow, input))


def shares(found):
    return {share.agent: share.value for share in found.shares}


async def test_a_failure_is_laid_on_whoever_the_task_could_not_get_past(desk):
    found = blame(await run(desk, "tolerant", words="raises", clerk="raises"))
    assert (found.agent, found.step, found.method) == ("clerk", "tolerant/order", "repair")
    assert shares(found) == {"clerk": 1}

    for _ in range(4):  # Four timeouts fall due at once, and any may come first.
        found = blame(await run(desk, "held_up"))
        assert (found.agent, found.step) == ("clerk", "held_up/deal[0]/never/1")

    found = blame(await run(desk, "answer", warm="raises", formal="raises"))
    assert shares(found) == {"warm": 0.5, "formal": 0.5}
    assert {found.agent, *found.tied} == {"warm", "formal"}


async def test_voters_share_the_blame_by_how_often_they_swing_the_vote(desk):
    healthy = await run(desk, "triage")
    swung = await run(desk, "triage", words="spam", letters="spam", senses="odd")
    found = blame(swung, healthy)
    # Ties go to the owner of `words`, so the other two only count together.
    assert shares(found) == {"words": 0.6667, "letters": 0.1667, "senses": 0.1667}
    assert (found.agent, found.step, found.tied) == ("words", "triage/intent", [])

    found = blame(await run(desk, "triage", letters="spam", senses="spam"))
    assert (found.method, found.shares[-1].agent) == ("absence", "words")
    assert {found.agent, *found.tied} == {"letters", "senses"}


async def test_a_wrong_answer_is_told_from_a_harmless_one_and_from_those_it_misled(desk):
    healthy = await run(desk, "price")
    wrong = await run(desk, "price", clerk=42, words="whatever")
    found = blame(wrong, healthy)
    assert (found.agent, found.step, found.method) == ("clerk", "price/order", "comparison")
    assert shares(found) == {"clerk": 1, "words": 0}

    found = blame(await run(desk, "brokered", clerk=42), await run(desk, "brokered"))
    assert shares(found) == {"clerk": 1, "broker": 0}
    assert found.earliest.step == found.step == "brokered/deal[1]/look_up/1"

    assert blame(await run(desk, "price", "other words"), healthy).agent is None
    with pytest.raises(FolkmootError, match="ended alike"):
        blame(healthy, healthy)
    with pytest.raises(FolkmootError, match="too many replays"):
        blame(healthy, most_steps=20)


async def test_a_failure_that_was_caught_is_blamed_if_the_outcome_turned_on_it(desk):
    found = blame(await run(desk, "brokered", clerk="raises"))
    assert (found.agent, found.tied, found.method) == ("clerk", ["broker"], "absence")
    assert shares(blame(await run(desk, "tolerant", words="raises"))) == {"clerk": 1, "words": 0}


async def test_the_precedent_is_the_usual_answer_to_the_same_input(desk):
    usual = [await run(desk, "price") for _ in range(2)][-1]
    await run(desk, "price", clerk=7)
    await run(desk, "price", "other words")
    wrong = await run(desk, "price", clerk=42)
    with Archive.open(desk.project.archive) as archive:
        found = blame(wrong, precedent=precedent(archive, wrong, desk.root))
    assert (found.agent, found.against) == ("clerk", usual.opening.envelope.task)
    shown = studies.blame(studies.Source(desk.project.archive, desk.root), found.task, "")
    assert json.loads(shown)["against"] == found.against


async def test_a_person_answers_for_a_refusal_and_for_a_cancel(desk):
    refused, cancelled = [await desk.submit("refund", "all of my money back") for _ in range(2)]
    with pytest.raises(FolkmootError, match="has not ended"):
        blame(await desk.history(refused))
    await desk.approve(refused.id, yes=False, by="ben")
    await desk.cancel(cancelled.id)
    found = blame(await desk.history(refused))
    assert (found.agent, found.step, found.tied) == ("ben", "refund/2/sign", [])
    assert blame(await desk.history(cancelled)).agent == "operator"


async def test_the_planted_agent_is_named_in_a_generated_run_of_each_shape():
    trials = runpy.run_path(str(BENCHMARK))["trials"]
    done = await trials(seed=2, count=8, faults=("wrong", "wrong", "raises"))
    assert [each.compared for each in done] == [each.planted for each in done]
    assert all(each.replayed and not each.tied for each in done)
    assert {each.alone == each.planted for each in done if each.state == "failed"} == {True}


async def test_a_tie_headlines_nobody_and_says_what_would_break_it(desk, capsys):
    found = blame(await run(desk, "triage", letters="spam", senses="spam"))
    assert found.undecided and found.agent in ("letters", "senses")
    _report_blame(found, json=False)
    headline, why, note, *_ = capsys.readouterr().out.splitlines()
    assert headline == "undecided"
    assert "letters, senses, and the record cannot tell them apart" in why
    assert "--against" in note


async def test_half_a_share_is_explained(desk):
    healthy = await run(desk, "price")
    assert blame(await run(desk, "price", clerk=42), healthy).notes == []
    wrong = await run(desk, "tallied", {"text": "money", "fee": 1}, clerk=42)
    found = blame(wrong, await run(desk, "tallied", {"text": "money", "fee": 2}))
    assert shares(found) == {"clerk": 0.5}
    assert "add up to 0.5" in found.notes[-1]
