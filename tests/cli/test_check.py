from pathlib import Path

from stack import Stack

CONFIG = """
    version: 1
    models:
      large: {vllm: some/model}
    agents:
      doomed: {run: "doomed:agent", owner: team}
      shop: {run: "agents:shop", owner: team, callers: {fnid: [operator]}}
      lost: {run: "agents:shpo", owner: team}
    flows:
      f:
        steps:
          - {id: order, ask: shop.find, with: 7, retyr: 1}
          - {ask: doomed.anything, with: "${steps.order.totl}"}
"""
AGENTS = """
    from folkmoot import Agent
    from pydantic import BaseModel
    print("importing")
    shop = Agent("shop")

    class Order(BaseModel):
        total: float

    @shop.lifespan
    async def connect():
        open("connected", "w").close()
        yield

    @shop.skill
    def find(id: str) -> Order: ...
"""


def test_every_mistake_is_reported_with_its_line_and_nothing_is_started(tmp_path):
    env = {"FOLKMOOT_VLLM": str(tmp_path / "absent")}
    stack = Stack(tmp_path, CONFIG, env, agents=AGENTS, doomed="import os; os._exit(7)")
    result = stack.cli("check", "--json")
    assert (result.code, result.err) == (2, "7 mistakes in folkmoot.yaml\n")
    assert [(each["line"], each["path"]) for each in result.lines] == [
        (3, "models.large.vllm"),
        (5, "agents.doomed"),
        (6, "agents.shop.callers.fnid"),
        (7, "agents.lost.run"),
        (11, "flows.f.steps[0].retyr"),
        (11, "flows.f.steps[0].with"),
        (12, "flows.f.steps[1].with"),
    ]
    assert result.lines[-1] == {
        "file": "folkmoot.yaml",
        "line": 12,
        "path": "flows.f.steps[1].with",
        "message": "steps.order has no field 'totl'",
        "suggestion": "Did you mean 'total'?",
    }
    assert not (tmp_path / "connected").exists()
    assert not (tmp_path / ".folkmoot").exists()


def test_the_triage_example_has_no_mistake():
    example = Path(__file__).parents[2] / "examples" / "triage"
    result = Stack(example, env={"MODEL_URL": "http://127.0.0.1:1/v1"}).cli("check")
    assert (result.code, result.out) == (0, "")
