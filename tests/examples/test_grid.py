"""The grid, and a search of every byte that its stack has stored."""

import contextlib
import json
import os
import shutil
import signal
import struct
from base64 import b64encode
from pathlib import Path

import pytest
from stack import Stack, until

from folkmoot.testing import Sandbox

GRID = Path(__file__).parents[2] / "examples" / "grid"
MORE = """
  open: {steps: {aggregate: load, method: sum}}
  three: {steps: {aggregate: load, method: sum, secure: true, timeout: 30s}}
  paxos: {steps: {agree: load}}
  certify: {steps: {agree: bid, byzantine: 1}}
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, full):
    if not full:
        pytest.skip("starts a real stack, and waits for real timeouts; run with --full")
    folder = tmp_path_factory.mktemp("grid") / "grid"
    shutil.copytree(GRID, folder, ignore=shutil.ignore_patterns(".folkmoot"))
    config = folder / "folkmoot.yaml"  # With no `keeps`, so that a sum can be had in the open too.
    config.write_text(config.read_text().replace(", keeps: {load: {among: 3}}", "") + MORE)
    with Stack(folder) as stack:
        yield stack


def loads(hour):
    return [json.loads(each.read_text())["load"][hour // 6] for each in GRID.glob("firms/*.json")]


def places(state, number):
    """The streams, logs and other folders that hold it: as text, in binary, or that in base64."""
    units = round(number * 10**9)
    forms = [b"%r" % number, b"%d" % units, units.to_bytes(16), b64encode(units.to_bytes(16)[:15])]
    forms += [struct.pack(order, number) for order in ("<d", ">d")]
    found = set()
    for path in state.rglob("*"):
        with contextlib.suppress(OSError):  # A folder, or NATS has just replaced it.
            data = path.read_bytes()
            if any(form in data for form in forms):
                parts = path.relative_to(state).parts
                found.add(parts[parts.index("streams") + 1] if "streams" in parts else parts[0])
    return found


async def balance(moot):
    task = await moot.run("balance", {"hour": 13, "capacity": 200})
    assert (task.output["load"], task.output["spare"]) == (170, 30)
    sold = {each["owner"]: (each["lots"], each["price"]) for each in task.output["awards"]}
    assert sold == {"amber": ({"megawatts": 20}, 520), "birch": ({"megawatts": 10}, 200)}
    return task


async def test_the_example_sells_what_is_spare_and_archives_no_load():
    async with Sandbox(GRID) as moot:
        assert (await moot.verify((await balance(moot)).id)).verdict == "verified"
        state = moot._stack.project.state
        assert [places(state, load) for load in loads(13)] == [set()] * 4
        assert (await moot.run("harbour.load", {"hour": 13})).error.code == "forbidden"
        await moot.verify((await moot.run("harbour.bid", {"megawatts": loads(13)[0]})).id)
        assert places(state, loads(13)[0]) == {"archive"}
        assert (await moot.run("balance", {"hour": 13, "capacity": 100})).output["awards"] == []


async def test_the_total_is_learned_and_no_load_is_stored_anywhere(stack):
    state = stack.project.state
    async with stack.connect() as moot:
        stack.await_proof([(await balance(moot)).id])
        assert [places(state, load) for load in loads(13)] == [set()] * 4

        await moot.run("open", {"hour": 13})
        exposed = {"MESSAGES", "JOURNAL_negotiator", "archive"}
        until(lambda: all(places(state, load) >= exposed for load in loads(13)))


async def test_a_stopped_process_is_done_without_and_a_certificate_stands_alone(stack):
    async with stack.connect() as moot:
        stopped = stack.kill("weir", signal.SIGSTOP)
        try:
            three = await moot.run("three", {"hour": 0})
            paxos = await moot.run("paxos", {"hour": 7})
            certified = await moot.run("certify", {"megawatts": 1})
        finally:
            os.kill(stopped, signal.SIGCONT)
    assert (three.output["value"], three.output["absent"]) == (37.35, {"dune": "timeout"})
    assert paxos.output["value"] in loads(7)
    assert paxos.output["owners"] == certified.output["owners"] == ["amber", "birch", "cobalt"]
    stack.write("result.json", stack.cli("show", certified.id, "--json").out)
    assert stack.cli("certificate", "result.json", "--json").json["verdict"] == "verified"
    for task in three, paxos, certified:
        until(lambda task=task: stack.cli("verify", task.id).code == 0)
        assert stack.cli("replay", task.id, "--json").json["same"]
