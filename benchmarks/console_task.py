"""How long the console's data for one task takes, and how the gateway answers others meanwhile."""

import argparse
import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

import folkmoot
from folkmoot.cli.operating.status import gateway_addresses
from folkmoot.project.folder import Project
from folkmoot.project.tokens import AUDIT, make_token

FOLKMOOT = [sys.executable, "-m", "folkmoot"]
ROUNDS = 10


async def timed(client: httpx2.AsyncClient, path: str) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    (await client.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - began)


async def measure(project: Project, messages: int) -> None:
    async with folkmoot.connect(project.folder) as moot:
        await moot.run("over", ["hello"] * (messages // 2 - 1), id="long")
    subprocess.run([*FOLKMOOT, "verify", "long"], cwd=project.folder, check=True)
    headers = {"Authorization": f"Bearer {make_token(project, 'reader', [AUDIT])}"}
    url, task = gateway_addresses(project)["http"], "/console-api/task?task=long"
    async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=120) as client:
        first = await timed(client, task)

        async def study() -> list[float]:
            return [await timed(client, task) for _ in range(ROUNDS)]

        studying, others = asyncio.create_task(study()), []
        while not studying.done():
            others.append(await timed(client, "/healthz"))
            await asyncio.sleep(0.01)
    print(f"first {first:.0f} ms, then a median of {statistics.median(studying.result()):.0f} ms")
    print(
        f"/healthz meanwhile: median {statistics.median(others):.1f} ms, most {max(others):.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", nargs="?", type=int, default=1000)
    messages = parser.parse_args().messages
    with tempfile.TemporaryDirectory() as temporary:
        source, hidden = Path(__file__).with_name("echo"), shutil.ignore_patterns(".*")
        folder = shutil.copytree(source, Path(temporary, "echo"), ignore=hidden)
        subprocess.run([*FOLKMOOT, "up", "--detach"], cwd=folder, check=True)
        try:
            asyncio.run(measure(Project(folder), messages))
        finally:
            subprocess.run([*FOLKMOOT, "down"], cwd=folder, check=True)


if __name__ == "__main__":
    main()
