"""The grid, and a search of every byte that its stack has stored."""

import contextlib
import json
import os
import re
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
  rotating: {steps: {aggregate: gated, method: sum, secure: true, threshold: 4}}
  headless: {steps: {agree: gated}}
  certify: {steps: {agree: bid, byzantine: 1}}
"""


GATED = """

@substation.skill
async def gated(gate: str, ctx: Context) -> float:
    import asyncio, tempfile

    await ctx.step("look", lambda: tempfile.mkstemp(".looked", f"{gate}-{ctx.agent}-", ".")[0])
    Path(f"{gate}-{ctx.agent}.waits").touch()
    while not (Path(gate).exists() or Path(f"{gate}-{ctx.agent}").exists()):
        await asyncio.sleep(0.05)
    return 1
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, full):
    if not full:
        pytest.skip("starts a real stack, and waits for real timeouts; run with --full")
    folder = tmp_path_factory.mktemp("grid") / "grid"
    shutil.copytree(GRID, folder, ignore=shutil.ignore_patterns(".folkmoot"))
    config = folder / "folkmoot.yaml"  # With no `keeps`, so that a sum can be had in the open too.
    config.write_text(re.sub(", keeps: .*", "}", config.read_text()) + MORE)
    (folder / "grid.py").write_text((GRID / "grid.py").read_text() + GATED)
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
    assert stack.cli("verify", "result.json", "--json").json["verdict"] == "verified"
    for task in three, paxos, certified:
        until(lambda task=task: stack.cli("verify", task.id).code == 0)
        assert stack.cli("replay", task.id, "--json").json["same"]


def start(stack, flow):
    """Its id, once every party is at its gate."""
    stack.cli("run", flow, "--input", f'"{flow}"', "--id", flow, "--no-wait")
    until(lambda: len(list(stack.folder.glob(f"{flow}-*.waits"))) == 4)
    return flow


async def test_paxos_decides_while_the_negotiator_is_stopped(stack):
    task = start(stack, "headless")
    stopped = stack.kill("negotiator", signal.SIGSTOP)
    try:
        stack.write(task, "")
        until(lambda: stack.cli("explain", task).out.count(": chosen: ") == 4 * 3)
    finally:
        os.kill(stopped, signal.SIGCONT)
    async with stack.connect() as moot:
        assert (await moot.wait(task)).output["value"] == 1


async def test_a_key_rotated_in_a_sitting_loses_nothing_and_repeats_no_call(stack):
    stack.write("rotating-mill", "")  # It has sealed its answer, and the harbour has not.
    task = start(stack, "rotating")
    until(lambda: "told negotiator: ready" in stack.cli("explain", task).out)
    for name in ("mill", "harbour"):
        assert stack.cli("keys", "rotate", name).code == 0
        stack.kill(name)
    stack.write(task, "")
    async with stack.connect() as moot:
        assert (await moot.wait(task)).output["value"] == 4
    assert len(list(stack.folder.glob("rotating-*.looked"))) == 4
    until(lambda: stack.cli("verify", task).code == 0)


async def test_a_revoked_key_counts_only_for_what_the_record_had_by_then(stack):
    async with stack.connect() as moot:
        stack.write("result.json", json.dumps((await moot.run("certify", {"megawatts": 1})).output))
    for name in ("quarry", "weir"):
        assert stack.cli("keys", "revoke", name).code == 0
    judged = stack.cli("verify", "result.json", "--json").json
    assert (judged["verdict"], judged["revocations"]) == ("verified", "passed")
    for name in ("quarry", "weir"):
        assert stack.cli("keys", "revoke", name, "--compromised-since", "1").code == 0
    judged = stack.cli("verify", "result.json", "--json").json
    assert judged["verdict"] == "invalid"
    assert "weir's key is revoked" in judged["faults"][0]
