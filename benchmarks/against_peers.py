"""Folkmoot and its peers on the same work, in one run.

Each peer is a script in `peers/`, which uv runs in an environment of its own. Folkmoot runs as
shipped, and its clock stops only when the auditor has archived the last task. The sides take turns
for several rounds, so that a slow minute of the machine's falls on all of them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
import uvloop
from fan_out import command, echo_stack
from peers.load import PAYLOAD, measure

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.cli.auditing.record import catch_up
from folkmoot.cli.operating.nats_binary import find_nats_server
from folkmoot.cli.terminal import say, show_table
from folkmoot.project.folder import Project

Figures = dict[str, float]


def ours(name: str, expected: object) -> Figures:
    async def run(folder: Path) -> Figures:
        project, status = Project(folder), json.loads(command(folder, "status", "--json"))
        stack = [psutil.Process(each["pid"]) for each in status["processes"]]
        async with folkmoot.connect(folder) as moot:

            async def call() -> None:
                assert (await moot.run(name, PAYLOAD)).output == expected

            with Archive.open(project.archive) as archive:
                return await measure(call, others=stack, finish=partial(catch_up, project, archive))

    with echo_stack() as folder:
        return uvloop.run(run(folder))


def peer(script: str, *arguments: object) -> Figures | None:
    """None if it cannot run here. It has said why."""
    uv, path = Path(sys.executable).with_name("uv"), Path(__file__).with_name("peers") / script
    run = [uv, "run", "--quiet", "--python", sys.executable, "--script", path, *arguments]
    done = subprocess.run(list(map(str, run)), stdout=subprocess.PIPE, check=False)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


WORKS: dict[str, dict[str, Callable[[], Figures | None]]] = {
    "direct": {
        "Folkmoot": partial(ours, "a.echo", PAYLOAD),
        "AutoGen": partial(peer, "autogen_grpc.py"),
        "a2a-sdk": partial(peer, "a2a_http.py"),
        "nats-py": lambda: peer("bare_jetstream.py", find_nats_server(say)),
    },
    "fan-out": {
        "Folkmoot": partial(ours, "fan_out", [PAYLOAD] * 3),
        "LangGraph": partial(peer, "langgraph_sqlite.py"),
        "Temporal": partial(peer, "temporal_dev.py"),
    },
}


def rows(work: str, rounds: list[dict[str, Figures | None]]) -> list[list[str]]:
    table = [[work, "a second", "CPU ms", "ms alone", "ours to theirs"]]
    for side in WORKS[work]:
        if not (ran := [each for each in rounds if each[side]]):
            table.append([side, "did not run", "", "", ""])
            continue
        rate, cpu, latency = (
            statistics.median(each[side][figure] for each in ran)
            for figure in ("rate", "cpu", "latency")
        )
        ratios = [each["Folkmoot"]["rate"] / each[side]["rate"] for each in ran]
        ratio = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        table.append([side, f"{rate:,.0f}", f"{cpu * 1e3:.2f}", f"{latency * 1e3:.1f}", ratio])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=WORKS, action="append")
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    say(f"{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}")
    for work in asked.work or WORKS:
        sides = WORKS[work].items()
        show_table(rows(work, [{side: run() for side, run in sides} for _ in range(asked.rounds)]))


if __name__ == "__main__":
    main()
