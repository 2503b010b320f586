"""How long a vote takes, and how many messages, as the voters grow to a hundred owners.

A real stack runs. Each voter has its own key, login, connection and journal, and they all share one
process, so that they fit a small machine.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import uvloop
from fan_out import command

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.cli import main as folkmoot_main
from folkmoot.cli.auditing.record import catch_up
from folkmoot.cli.operating.lineup import Lineup
from folkmoot.cli.operating.supervisor import Child
from folkmoot.host.process import Process, service_for
from folkmoot.project.folder import Project

SITES = ["north", "east", "south", "west"]
WARM_UP = 2


def write_project(folder: Path, sizes: list[int]) -> None:
    """The first `size` voters offer the skill `rank_<size>`."""
    agents = {}
    for n in range(max(sizes)):
        ranking = SITES[n % 3 :] + SITES[: n % 3]
        skills = {f"rank_{size}": {"rules": [{"then": ranking}]} for size in sizes if n < size}
        agents[f"voter{n}"] = {"owner": f"owner{n}", "skills": skills}
    flows = {f"poll_{n}": {"steps": {"vote": f"rank_{n}", "method": "schulze"}} for n in sizes}
    config = {"version": 1, "agents": agents, "flows": flows}
    (folder / "folkmoot.yaml").write_text(json.dumps(config))


def up() -> None:
    """`folkmoot up`, with one process in place of all the workers."""

    def workers(lineup: Lineup) -> list[Child]:
        crowd = lineup._child(
            "voters", [sys.executable, __file__, "--part", "voters"], reports=False
        )
        crowd.probe = lambda: asyncio.sleep(0, True)  # The coordinator waits to hear from them all.
        return [crowd]

    Lineup.workers = workers
    sys.argv[1:] = ["up"]
    folkmoot_main()


async def voters() -> None:
    project = Project(Path.cwd())
    async with asyncio.TaskGroup() as tasks:
        for name in project.config.agents:
            process = Process(project, name, lambda: None, alone=False)
            tasks.create_task(service_for(project, name)(process))


async def measure(folder: Path, sizes: list[int], votes: int) -> None:
    project = Project(folder)
    running = json.loads(command(folder, "status", "--json"))["processes"]
    processes = {each["name"]: psutil.Process(each["pid"]) for each in running}
    print(f"{'voters':>6} {'median ms':>10} {'worst ms':>9} {'messages':>9}  CPU ms a vote")
    async with folkmoot.connect(folder) as moot:
        for size in sizes:
            took = []
            for n in range(WARM_UP + votes):
                if n == WARM_UP:
                    before = {name: sum(each.cpu_times()[:2]) for name, each in processes.items()}
                began = time.perf_counter()
                task = await moot.run(f"poll_{size}")
                took.append(1000 * (time.perf_counter() - began))
                assert sum(count["votes"] for count in task.output["tally"]) == size
                with Archive.open(project.archive) as archive:
                    await catch_up(project, archive)
            cpu = {
                name: (sum(each.cpu_times()[:2]) - before[name]) * 1000 / votes
                for name, each in processes.items()
            }
            verdict = json.loads(command(folder, "verify", task.id, "--json"))
            assert verdict["verdict"] == "verified"
            median, worst = statistics.median(took[WARM_UP:]), max(took[WARM_UP:])
            print(
                f"{size:6} {median:10.0f} {worst:9.0f} {verdict['messages']:9}",
                *(f" {name} {ms:.0f}" for name, ms in cpu.items() if ms >= 10),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voters", type=int, nargs="+", default=[10, 25, 50, 100])
    parser.add_argument("--votes", type=int, default=10)
    parser.add_argument("--part", choices=["up", "voters"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.part:
        return up() if given.part == "up" else uvloop.run(voters())

    with tempfile.TemporaryDirectory() as scratch:
        write_project(folder := Path(scratch), given.voters)
        start = [sys.executable, __file__, "--part", "up"]
        said = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(start, cwd=folder, **said) as stack:
            try:
                while "ready" not in (line := stack.stdout.readline()).lower():
                    assert line, "the stack did not start"
                    print(line, end="", file=sys.stderr)
                uvloop.run(measure(folder, given.voters, given.votes))
            finally:
                command(folder, "down")


if __name__ == "__main__":
    main()
