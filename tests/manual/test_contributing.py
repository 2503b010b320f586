import pytest
from manual.pages import ROOT, examples
from stack import Stack

from folkmoot.flow.steps import KINDS
from folkmoot.monitoring.detectors import BUILT_IN
from folkmoot.protocols.decisions import DECISIONS
from folkmoot.testing import Sandbox

CONFIG = """
version: 1
agents:
  north: {owner: north, skills: {consent: {rules: [{then: "${input < 10}"}]}}}
  south: {owner: south, skills: {consent: {rules: [{then: "${100 / input > 0}"}]}}}
flows:
  spend:
    steps: [{require: "${input >= 0}"}, {veto: consent}]
"""


@pytest.fixture
async def moot(tmp_path, monkeypatch):
    shown = {}
    for each in examples("python", on=[ROOT / "CONTRIBUTING.md"]):
        exec(each.text, shown)
    monkeypatch.setitem(KINDS, "require", shown["Require"])
    monkeypatch.setitem(KINDS, "veto", shown["Veto"])
    monkeypatch.setitem(DECISIONS, "veto", shown["veto"])
    monkeypatch.setitem(BUILT_IN, "streak", shown["Streak"])
    async with Sandbox(Stack(tmp_path, CONFIG).folder) as moot:
        yield moot


async def test_the_step_and_the_protocol_decide_and_verify(moot):
    assert "does not hold" in str((await moot.run("spend", -1)).error)
    assert (await moot.run("spend", 5)).output == {"passed": True, "against": []}
    vetoed = await moot.run("spend", 50)
    assert vetoed.output == {"passed": False, "against": ["north"]}
    assert (await moot.verify(vetoed.id)).verdict == "verified"


async def test_the_detector_raises_an_alert_at_the_third_failure(moot):
    for _ in range(3):
        assert await moot.alerts() == []
        await moot.run("spend", 0)
    assert [(each.kind, each.agent) for each in await moot.alerts()] == [("streak", "south")]
