"""Tasks a second for a fan-out to three echo agents, beside a bare nats-py loop.

Folkmoot runs as shipped: signed, journaled and traced, with the monitor and the auditor on. Its
clock stops only when the auditor has archived the last task.
"""

import argparse
import asyncio
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil
import uvloop
from bare_nats import bare_fan_out

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.cli.record import catch_up
from folkmoot.project.folder import Project

PAYLOAD = "x" * 1024
IN_FLIGHT = 64
WARM_UP = 200
ONE_AT_A_TIME = 200


async def drive(call: Callable[[], Awaitable[None]], count: int, in_flight: int) -> list[float]:
    """Each call's seconds."""
    left, took = iter(range(count)), []

    async def lane() -> None:
        for _ in left:
            began = time.perf_counter()
            await call()
            took.append(time.perf_counter() - began)

    await asyncio.gather(*(lane() for _ in range(in_flight)))
    return took


async def measure_bare(count: int) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with bare_fan_out(port) as request:

        async def call() -> None:
            assert await request(PAYLOAD.encode()) == PAYLOAD.encode() * 3

        await drive(call, WARM_UP, IN_FLIGHT)
        began = time.perf_counter()
        await drive(call, count, IN_FLIGHT)
        rate = count / (time.perf_counter() - began)
        return {"rate": rate, "latency": statistics.median(await drive(call, ONE_AT_A_TIME, 1))}


async def measure_folkmoot(folder: Path, count: int) -> dict[str, float]:
    project = Project(folder)
    processes = {
        each["name"]: psutil.Process(each["pid"])
        for each in json.loads(command(folder, "status", "--json"))["processes"]
    }
    processes["client"] = psutil.Process()
    async with folkmoot.connect(folder) as moot:

        async def call() -> None:
            assert (await moot.run("fan_out", PAYLOAD)).output == [PAYLOAD] * 3

        await drive(call, WARM_UP, IN_FLIGHT)
        before = {name: sum(each.cpu_times()[:2]) for name, each in processes.items()}
        began = time.perf_counter()
        await drive(call, count, IN_FLIGHT)
        with Archive.open(project.archive) as archive:
            await catch_up(project, archive)
        rate = count / (time.perf_counter() - began)

        print(f"{'process':12} {'CPU ms a task':>14} {'MiB':>5}")
        for name, each in processes.items():
            cpu = (sum(each.cpu_times()[:2]) - before[name]) / count * 1000
            print(f"{name:12} {cpu:14.2f} {each.memory_info().rss / 2**20:5.0f}")
        return {"rate": rate, "latency": statistics.median(await drive(call, ONE_AT_A_TIME, 1))}


def command(folder: Path, *arguments: str) -> str:
    run = [sys.executable, "-m", "folkmoot", *arguments]
    return subprocess.run(run, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=5000)
    count = parser.parse_args().tasks

    bare = uvloop.run(measure_bare(count * 4))
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        command(folder, "up", "--detach")
        try:
            ours = uvloop.run(measure_folkmoot(folder, count))
        finally:
            command(folder, "down")

    print(f"\n{'':12} {'tasks a second':>14} {'ms, one at a time':>18}")
    for name, result in (("Folkmoot", ours), ("bare nats-py", bare)):
        print(f"{name:12} {result['rate']:14.0f} {result['latency'] * 1000:18.2f}")
    ratio = {figure: ours[figure] / bare[figure] for figure in ours}
    print(f"{'ratio':12} {ratio['rate']:14.3f} {ratio['latency']:18.1f}")


if __name__ == "__main__":
    main()
