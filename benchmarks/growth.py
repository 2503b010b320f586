"""What grows with time and history, with waiting tasks, and with the number of agents."""

import argparse
import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil
import uvloop
import yaml
from fan_out import IN_FLIGHT, PAYLOAD, command, drive, echo_stack

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.cli.auditing.record import catch_up
from folkmoot.project.folder import Project

PERIODS = 10


class Gauge:
    """Prints a line for each period of work: its CPU time, and each process's memory after it."""

    def __init__(self, folder: Path) -> None:
        self._project = Project(folder)
        self._tasks = 0
        self.look()
        self._shown = list(self._processes)
        print(f"{'tasks':>8} {'CPU ms':>7}", *(f"{name[:7]:>7}" for name in self._shown))

    def look(self) -> None:
        listed = json.loads(command(self._project.folder, "status", "--json"))["processes"]
        self._processes = {each["name"]: psutil.Process(each["pid"]) for each in listed}

    async def period(self, count: int, work: Callable[[int], Awaitable[object]]) -> dict[str, int]:
        before = self._cpu()
        await work(count)
        with Archive.open(self._project.archive) as archive:
            await catch_up(self._project, archive)
        self._tasks += count
        cpu = (self._cpu() - before) / count * 1000
        memory = {name: self._processes[name].memory_info().rss for name in self._shown}
        mib = (f"{size / 2**20:7.1f}" for size in memory.values())
        print(f"{self._tasks:8,} {cpu:7.2f}", *mib, flush=True)
        return memory

    def _cpu(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes.values())


async def fan_out(moot: folkmoot.Moot) -> None:
    assert (await moot.run("fan_out", PAYLOAD)).output == [PAYLOAD] * 3


async def soak(folder: Path, asked: argparse.Namespace) -> None:
    gauge, seconds = Gauge(folder), asked.minutes * 60 / PERIODS
    async with folkmoot.connect(folder) as moot:

        async def steadily(count: int) -> None:
            began = time.monotonic()
            for second in range(1, count // asked.rate + 1):
                await asyncio.gather(*(fan_out(moot) for _ in range(asked.rate)))
                await asyncio.sleep(began + second - time.monotonic())

        for _ in range(PERIODS):
            await gauge.period(int(seconds) * asked.rate, steadily)


async def waiting(folder: Path, asked: argparse.Namespace) -> None:
    gauge = Gauge(folder)
    async with folkmoot.connect(folder) as moot:
        last = ""

        async def submit() -> None:
            nonlocal last
            last = (await moot.submit("week", PAYLOAD)).id

        async def park(count: int) -> None:
            await drive(submit, count, IN_FLIGHT)
            while (await moot.get(last)).state != "waiting":
                await asyncio.sleep(0.5)

        before = await gauge.period(1000, lambda n: drive(lambda: fan_out(moot), n, IN_FLIGHT))
        for _ in range(PERIODS):
            after = await gauge.period(asked.tasks // PERIODS, park)
    grown = {name: (after[name] - before[name]) / asked.tasks for name in after}
    server = grown.pop("nats")
    print(
        f"bytes a waiting task: {sum(grown.values()):,.0f} in the services, {server:,.0f} in NATS"
    )


async def agents(folder: Path, asked: argparse.Namespace) -> None:
    gauge, file = Gauge(folder), folder / "folkmoot.yaml"
    config = yaml.safe_load(file.read_text())
    async with folkmoot.connect(folder) as moot:
        for count in (3, 30):
            for n in range(3, count):
                config["agents"][f"more{n}"] = {"run": "agents:parrot", "owner": f"owner{n}"}
            file.write_text(yaml.safe_dump(config))
            command(folder, "apply")
            gauge.look()
            print(f"{count} agents")
            for _ in range(2):
                await gauge.period(
                    asked.tasks, lambda n: drive(lambda: fan_out(moot), n, IN_FLIGHT)
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    runs = parser.add_subparsers(required=True)
    parsers = {run: runs.add_parser(run.__name__) for run in (soak, waiting, agents)}
    for run, each in parsers.items():
        each.set_defaults(run=run)
    parsers[soak].add_argument("--minutes", type=float, default=30)
    parsers[soak].add_argument("--rate", type=int, default=20, help="tasks a second")
    parsers[waiting].add_argument("--tasks", type=int, default=100_000)
    parsers[agents].add_argument("--tasks", type=int, default=1000)
    asked = parser.parse_args()
    with echo_stack() as folder:
        uvloop.run(asked.run(folder, asked))


if __name__ == "__main__":
    main()
