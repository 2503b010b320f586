"""The examples' flows raise no alert. With --full, they run until every detector has a past."""

import csv
import json
from itertools import count
from pathlib import Path
from random import Random

import pytest

from folkmoot.testing import Sandbox

EXAMPLES = Path(__file__).parents[2] / "examples"
SHIFT = json.loads((EXAMPLES / "warehouse" / "picks.json").read_text())
with (EXAMPLES / "triage" / "examples.csv").open(newline="") as file:
    TICKETS = [row["text"] for row in csv.DictReader(file)]
PATTERNS = "single", "reviewed", "selected", "debated", "judged", "nested"
ORDERS = count(1000)


def garbled(dice):
    """A ticket with half of its words, so that the classifiers do not know it by heart."""
    words = dice.choice(TICKETS).split()
    return " ".join(word for word in words if dice.random() < 0.5) or words[0]


TASKS = {
    "campsite": lambda dice: [("split", {"id": dice.randint(1, 5)})],
    "events": lambda dice: [("sort", {"text": dice.choice(TICKETS)})],
    "grid": lambda dice: [
        ("balance", {"hour": dice.randrange(24), "capacity": dice.randrange(100, 300)})
    ],
    "reasoning": lambda dice: [
        (flow, {"question": f"What is {dice.randrange(100)} and 7?"}) for flow in PATTERNS
    ],
    "refund": lambda dice: [("refund", {"order": str(next(ORDERS)), "complaint": "It broke."})],
    "triage": lambda dice: [("answer", {"text": garbled(dice)})],
    "warehouse": lambda dice: [("shift", SHIFT)],
}


def model(body):
    """It is of one mind about a question, but for one sample in five."""
    schema = json.dumps(body.get("response_format"))
    if "problem" in schema:
        return {"problem": "broken"}
    if 'Reply "Candidate"' in body["messages"][-1]["content"]:
        return "Candidate 1"
    asked = next(each["content"] for each in body["messages"] if each["role"] == "user")
    stray = Random(f"{asked} {body.get('seed')}").random() < 0.2
    return f"It is {Random(asked).randrange(100) + stray}."


def test_no_example_is_left_out():
    assert {file.parent.name for file in EXAMPLES.glob("*/folkmoot.yaml")} == TASKS.keys()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("example", TASKS)
async def test_a_healthy_run_raises_nothing(example, tmp_path, full):
    if example == "triage" and not full:
        pytest.skip("its classifiers take a while to learn, so it needs --full")
    env = dict.fromkeys(("REFUND_FOLDER", "WAREHOUSE_FOLDER", "TRIAGE_CACHE"), str(tmp_path))
    models = {"default": model} if example in ("reasoning", "refund", "triage") else {}
    dice = Random(0)
    async with Sandbox(EXAMPLES / example, env=env, models=models) as moot:
        for _ in range(100 if full else 1):
            for flow, input in TASKS[example](dice):
                task = await moot.run(flow, input)
                assert task.state == "done", task.error
        await moot.advance("20m")
        assert [alert.reason for alert in await moot.alerts()] == []
