"""How long one person takes to erase among many others, and how fast the streams are trimmed."""

import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

import uvloop
from fan_out import command

import folkmoot
from folkmoot.host.member import join
from folkmoot.project.folder import Project
from folkmoot.wire import subjects

TASKS = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
THEIRS = 50


async def fill(folder: Path) -> None:
    slots = asyncio.Semaphore(64)
    async with folkmoot.connect(folder) as moot:

        async def run(n: int) -> None:
            async with slots:
                await moot.run("over", ["a", "b", "c"], subject=f"person-{n % (TASKS // THEIRS)}")

        await asyncio.gather(*map(run, range(TASKS)))


async def trimming(folder: Path) -> None:
    async with join(Project(folder), subjects.OPERATOR) as me:
        while await me.bus.next(subjects.MESSAGES, subjects.message("coordinator", "*"), 1):
            await asyncio.sleep(0.2)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("echo"), Path(scratch, "echo"))
        command(folder, "up", "--detach")
        try:
            uvloop.run(fill(folder))
            command(folder, "alerts")  # It waits for the archive to catch up.
            began = time.perf_counter()
            command(folder, "erase", "--subject", "person-0")
            print(f"erased {THEIRS} tasks of {TASKS:,} in {time.perf_counter() - began:.1f} s")

            command(folder, "down")
            with (folder / "folkmoot.yaml").open("a") as config:
                config.write("services: {auditor: {trim_after: 1s}}\n")
            command(folder, "up", "--detach")
            began = time.perf_counter()
            uvloop.run(trimming(folder))
            print(f"trimmed {(TASKS - THEIRS) / (time.perf_counter() - began):.0f} tasks a second")
        finally:
            command(folder, "down")


if __name__ == "__main__":
    main()
