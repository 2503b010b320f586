import asyncio

import pytest

from folkmoot import FolkmootError
from folkmoot.protocols.feedback import FEEDBACK, agrees
from folkmoot.testing import Sandbox

CONFIG = """
version: 1
flows:
  echo: {steps: {value: "${input}"}}
  held: {steps: {approve: leads}}
  doomed: {steps: {choose: {value: 1, if: false}}}
"""


@pytest.fixture
async def moot(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    async with Sandbox(tmp_path) as moot:
        await moot.run("echo", {"intent": "refund", "reply": "Sorry."}, id="t")
        yield moot


@pytest.mark.parametrize(
    ("answer", "expected", "agreed"),
    [
        ({"intent": "refund", "reply": "Sorry."}, {"intent": "refund"}, True),
        ({"intent": "refund"}, {"intent": "refund", "reply": "Sorry."}, False),
        ({"intent": "refund"}, '{"intent": "refund"}', True),
        ({"intent": "refund"}, {}, False),
        (" 18\n", 18.0, True),
        ("refund ", "refund", True),
        ("007", "7", False),
        ("It is 18.", 18, False),
        (True, 1, False),
        ([1, 2], [1], False),
        (None, "null ", True),
    ],
)
def test_an_answer_agrees_however_a_table_spells_it(answer, expected, agreed):
    assert agrees(answer, expected) is agreed


async def test_feedback_is_said_once_and_can_be_corrected_back_and_forth(moot):
    said = [
        await moot.feedback("t", expected={"intent": "refund"}),
        await moot.feedback("t", expected={"intent": "refund"}),
        await moot.feedback("t", expected={"intent": "cancel"}),
        await moot.feedback("t", expected={"intent": "refund"}),
        await moot.feedback("t", expected="Very sorry.", score=0.5),
    ]
    assert [(each.revision, each.score, each.repeat) for each in said] == [
        (1, 1, False),
        (1, 1, True),
        (2, 0, False),
        (3, 1, False),
        (4, 0.5, False),
    ]
    rivals = await asyncio.gather(*(moot.feedback("t", score=n / 10) for n in (1, 2, 3)))
    assert sorted(each.revision for each in rivals) == [5, 6, 7]
    assert (await moot.verify("t")).verdict == "verified"
    assert (await moot.get("t")).state == "done"


async def test_an_event_that_comes_again_does_not_undo_a_correction(moot):
    first = await moot.publish(FEEDBACK, {"task": "t", "right": True}, id="e1")
    assert (first.kept, (await moot.feedback("t", right=False)).revision) == (None, 2)
    assert (await moot.publish(FEEDBACK, {"task": "t", "right": True}, id="e1")).repeat
    assert (await moot.feedback("t", right=False)).repeat
    assert "names no `task`" in (await moot.publish(FEEDBACK, [1])).kept


async def test_bad_feedback_is_refused_with_its_cause(moot):
    await moot.run("held", id="open")
    for task, said, cause in [
        ("t", {}, "says nothing"),
        ("t", {"score": 1.5}, "score: .* less than or equal to 1"),
        ("t", {"score": float("nan")}, "score"),
        ("t", {"right": "no"}, "right: .* boolean"),
        ("t", {"right": True, "score": 1}, "both"),
        ("t", {"expected": "x" * 600_000}, "the limit is"),
        ("open", {"right": True}, "no outcome yet"),
        ("nobody's", {"right": True}, "there is no task"),
    ]:
        with pytest.raises(FolkmootError, match=cause):
            await moot.feedback(task, **said)
    assert (await moot.feedback("t", right=True)).revision == 1

    await moot.run("doomed", id="failed")
    assert (await moot.feedback("failed", expected=1)).score == 0
