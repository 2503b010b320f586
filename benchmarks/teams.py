"""How soon a revocation bites, how much of a flood gets past a quota, and what a stranger pays.

A real stack runs, and each team joins it from a folder of its own.
"""

import argparse
import asyncio
import contextlib
import io
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvloop
from fan_out import command

import folkmoot
from folkmoot.cli.keys import joining, rotation, strangers
from folkmoot.host.directory import beat, fetch_roster
from folkmoot.host.member import Member, join
from folkmoot.project import delay
from folkmoot.project.folder import Project
from folkmoot.protocols.roster import Card
from folkmoot.wire import subjects

SKILLS = {"price": {"rules": [{"then": 9}]}}


def project_in(folder: Path, owner: str, agent: str) -> Project:
    folder.mkdir()
    config = {"version": 1, "agents": {agent: {"owner": owner, "skills": SKILLS}}}
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    return Project(folder)


async def team(home: Project, name: str) -> Project:
    """With one agent, called `name`, and the default quotas."""
    theirs = project_in(home.folder.with_name(name), f"{name}-team", name)
    request, grant = theirs.folder / "request.json", theirs.folder / "grant.json"
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        joining.request(theirs, None, request, fresh=False)
        await joining.issue(home, request, grant, None)
        await joining.enrol(theirs, grant, json=True)
    return theirs


async def revocation(
    home: Project, operator: Member, name: str, revoke: Callable[[str], Awaitable[object]]
) -> list[float]:
    """Seconds until the connection is cut, and until the agent is off the roster."""

    async def listed() -> bool:
        roster = await fetch_roster(operator)
        return bool(roster and name in roster.agents)

    async def connected() -> bool:
        return agent.bus.connected

    async def end_of(state: Callable[[], Awaitable[bool]]) -> float:
        while await state():
            await asyncio.sleep(0.005)
        return time.perf_counter() - began

    async with join(await team(home, name), name) as agent:
        while not await listed():
            await beat(agent, Card(since=1, skills={}))
            await asyncio.sleep(0.1)
        began = time.perf_counter()
        cut, unlisted, _ = await asyncio.gather(end_of(connected), end_of(listed), revoke(name))
    return [cut, unlisted]


async def flood(home: Project, operator: Member, size: int, seconds: float) -> None:
    """The flood comes from a process of its own, while the project's own tasks are timed."""

    async def median_task() -> float:
        took, ends = [], time.perf_counter() + seconds
        while (began := time.perf_counter()) < ends:
            assert (await moot.run("local.price")).output == 9
            took.append(time.perf_counter() - began)
        return statistics.median(took) * 1000

    theirs = await team(home, name := f"flood-{size}")
    async with folkmoot.connect(home.folder) as moot:
        quiet = await median_task()
        arguments = "--send", str(theirs.folder), name, str(size)
        sender = await asyncio.create_subprocess_exec(sys.executable, __file__, *arguments)
        try:
            while not await operator.bus.end_of(subjects.journal_stream(name)):
                await asyncio.sleep(0.01)
            loud = await median_task()
        finally:
            sender.kill()
            await sender.wait()
    state = (await operator.bus.manage(f"STREAM.INFO.{subjects.journal_stream(name)}"))["state"]
    print(
        f"a flood of {size:,}-byte messages for {seconds:g} s: {state['messages']:,} stored, "
        f"{state['bytes'] / 1e6:.0f} MB; another's task took {loud:.1f} ms, and {quiet:.1f} before"
    )


async def send(folder: str, name: str, size: str) -> None:
    async with join(Project(Path(folder)), name) as me:
        subject, data = subjects.journal(name, "junk"), bytes(int(size))
        while True:
            for _ in range(100):
                await me.bus.publish(subject, data)
            await me.bus._nats.flush()


async def measure(home: Project, rounds: int, seconds: float, squarings: int) -> None:
    ways: dict[str, Callable[[str], Awaitable[object]]] = {
        "command": lambda name: asyncio.to_thread(command, home.folder, "keys", "revoke", name),
        "petition": lambda name: rotation.revoke_keys(home, name, 0),
    }
    async with join(home, subjects.OPERATOR) as operator:
        for way, revoke in ways.items():
            runs = [await revocation(home, operator, f"{way}-{n}", revoke) for n in range(rounds)]
            for what, took in zip(("cut", "unlisted"), zip(*runs, strict=True), strict=True):
                median, worst = statistics.median(took) * 1000, max(took) * 1000
                print(f"from the {way}: {what} in {median:.0f} ms, at worst {worst:.0f}")
        for size in (100, 100_000):
            await flood(home, operator, size, seconds)

    began = time.perf_counter()
    proof = await delay.prove(b"benchmark", squarings)
    proved = time.perf_counter()
    assert await delay.verifies(b"benchmark", squarings, proof)
    checked = (time.perf_counter() - proved) * 1000
    print(f"{squarings:,} squarings: {proved - began:.1f} s to prove, {checked:.0f} ms to verify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--squarings", type=int, default=strangers.DELAY)
    parser.add_argument("--send", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.send:
        return uvloop.run(send(*options.send))
    with tempfile.TemporaryDirectory() as folder:
        home = project_in(Path(folder) / "home", "home", "local")
        command(home.folder, "up", "--detach")
        try:
            return uvloop.run(measure(home, options.rounds, options.seconds, options.squarings))
        finally:
            command(home.folder, "down")


if __name__ == "__main__":
    main()
