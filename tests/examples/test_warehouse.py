import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from hall import told
from stack import Stack, until

from folkmoot.testing import Sandbox

EXAMPLE = Path(__file__).parents[2] / "examples" / "warehouse"
SHIFT = json.loads((EXAMPLE / "picks.json").read_text())


def check(output):
    assert [pick["item"] for pick in output["left"]] == ["piano"]
    assert [{trip["item"]: trip["robot"] for trip in trips} for trips in output["batches"]] == [
        {"kettle": "ada", "lamp": "bea", "anvil": "cal"},
        {"rope": "cal", "tent": "bea"},
    ]


async def test_robots_are_assigned_in_batches_and_get_out_of_a_deadlock(tmp_path):
    async with Sandbox(EXAMPLE, env={"WAREHOUSE_FOLDER": str(tmp_path)}) as moot:
        task = await moot.run("shift", SHIFT)
        check(task.output)
        assert (await moot.verify(task.id)).verdict == "verified"
        assert ("negotiator", "took the lease away") in told(moot, task.id)

        with sqlite3.connect(tmp_path / "gates.db") as gates:  # As if a later robot had come.
            gates.execute("UPDATE gates SET token = token * 2")
        late = await moot.run("trip", {"robot": "ada", "pick": SHIFT["picks"][0]})
        assert late.error.code == "gate_shut"


TURNS = """
  turn:
    steps: {hold: aisle/1, steps: {ask: ada.enter, with: 1}}
services:
  negotiator: {replicas: 2}
  coordinator: {replicas: 2}
"""


def test_replicas_that_are_killed_keep_one_robot_to_an_aisle(tmp_path, full):
    if not full:
        pytest.skip("a real stack, with --full")
    folder = shutil.copytree(EXAMPLE, tmp_path / "warehouse")
    with (folder / "folkmoot.yaml").open("a") as config:
        config.write(TURNS)
    (folder / "turns.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(100)))
    with Stack(folder) as stack:
        # The gate fails any turn whose token is not the highest yet. These fill several volumes.
        victims = ["negotiator", "coordinator", "negotiator", "negotiator"]
        turns = stack.run_each_killing("turn", "turns.jsonl", victims, every=20)
        assert [turn["state"] for turn in turns] == 100 * ["done"]
        shift = stack.run("shift", SHIFT, "--id", "monday", "--subject", "zoe")
        check(shift["output"])
        stack.await_proof(["monday", *(turn["task"] for turn in turns)])
        assert stack.cli("export", "monday", "-o", "monday.zip").code == 0
        assert stack.cli("verify", "monday.zip", "--json").json["verdict"] == "verified"

        assert stack.cli("erase", "--subject", "zoe").code == 0
        until(lambda: stack.cli("verify", "monday", "--json").json["verdict"] == "redacted")
    with stack:
        assert stack.run("turn", {})["state"] == "done"
