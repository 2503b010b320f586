"""Tasks a second and CPU a task, for a fan-out to three echo agents or a direct call to one.

Folkmoot runs as shipped: signed, journaled and traced, with the monitor and the auditor on. Its
clock stops only when the auditor has archived the last task. A bare nats-py loop runs beside it.
"""

import argparse
import asyncio
import contextlib
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil
import uvloop
from bare_nats import bare_services

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.cli.auditing.record import catch_up
from folkmoot.project.folder import Project

PAYLOAD = "x" * 1024
IN_FLIGHT = 64
WARM_UP = 200
ONE_AT_A_TIME = 200

WORKS = {"fan_out": ("fan_out", [PAYLOAD] * 3), "direct": ("a.echo", PAYLOAD)}
"""What is run, and what it must give."""


@dataclass(frozen=True)
class Result:
    rate: float
    """Tasks a second, with 64 in flight."""
    latency_ms: float
    """The median, one at a time."""
    cpu_ms: dict[str, float] = field(default_factory=dict)
    """For each task, by process."""
    mib: dict[str, float] = field(default_factory=dict)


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


async def latency_ms(call: Callable[[], Awaitable[None]]) -> float:
    return statistics.median(await drive(call, ONE_AT_A_TIME, 1)) * 1000


async def measure_bare(work: str, count: int) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    subject, copies = ("join", 3) if work == "fan_out" else ("a", 1)
    async with bare_services(port) as request:

        async def call() -> None:
            assert await request(subject, PAYLOAD.encode()) == PAYLOAD.encode() * copies

        await drive(call, WARM_UP, IN_FLIGHT)
        began = time.perf_counter()
        await drive(call, count, IN_FLIGHT)
        return Result(count / (time.perf_counter() - began), await latency_ms(call))


async def measure_folkmoot(folder: Path, work: str, count: int) -> Result:
    project, (name, expected) = Project(folder), WORKS[work]
    processes = {
        each["name"]: psutil.Process(each["pid"])
        for each in json.loads(command(folder, "status", "--json"))["processes"]
    }
    processes["client"] = psutil.Process()

    def cpu_seconds() -> dict[str, float]:
        return {name: sum(each.cpu_times()[:2]) for name, each in processes.items()}

    async with folkmoot.connect(folder) as moot:

        async def call() -> None:
            assert (await moot.run(name, PAYLOAD)).output == expected

        with Archive.open(project.archive) as archive:
            await drive(call, WARM_UP, IN_FLIGHT)
            await catch_up(project, archive)
            before, began = cpu_seconds(), time.perf_counter()
            await drive(call, count, IN_FLIGHT)
            await catch_up(project, archive)
        rate = count / (time.perf_counter() - began)
        cpu = {name: (used - before[name]) / count * 1000 for name, used in cpu_seconds().items()}
        mib = {name: each.memory_info().rss / 2**20 for name, each in processes.items()}
        return Result(rate, await latency_ms(call), cpu, mib)


@contextlib.contextmanager
def echo_stack() -> Iterator[Path]:
    """The folder of a running copy of the `echo` project."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        command(folder, "up", "--detach")
        try:
            yield folder
        finally:
            command(folder, "down")


def command(folder: Path, *arguments: str) -> str:
    run = [sys.executable, "-m", "folkmoot", *arguments]
    return subprocess.run(run, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def show(ours: Result, bare: Result | None) -> None:
    print(f"{'process':12} {'CPU ms a task':>14} {'MiB':>5}")
    for name, cpu in ours.cpu_ms.items():
        print(f"{name:12} {cpu:14.2f} {ours.mib[name]:5.0f}")
    print(f"{'all':12} {sum(ours.cpu_ms.values()):14.2f} {sum(ours.mib.values()):5.0f}")

    print(f"\n{'':12} {'tasks a second':>14} {'ms, one at a time':>18}")
    print(f"{'Folkmoot':12} {ours.rate:14.0f} {ours.latency_ms:18.2f}")
    if bare:
        print(f"{'bare nats-py':12} {bare.rate:14.0f} {bare.latency_ms:18.2f}")
        slower = ours.latency_ms / bare.latency_ms
        print(f"{'ratio':12} {ours.rate / bare.rate:14.3f} {slower:18.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, default="fan_out")
    parser.add_argument("--tasks", type=int, default=5000)
    parser.add_argument("--no-bare", action="store_true", help="leave out the bare nats-py loop")
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()

    bare = None if asked.no_bare else uvloop.run(measure_bare(asked.work, asked.tasks * 4))
    with echo_stack() as folder:
        ours = uvloop.run(measure_folkmoot(folder, asked.work, asked.tasks))
    if asked.json:
        print(json.dumps({"folkmoot": asdict(ours), "bare": bare and asdict(bare)}))
    else:
        show(ours, bare)


if __name__ == "__main__":
    main()
