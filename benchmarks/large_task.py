"""The CPU time that it takes to explain, draw, replay and blame a task of 1,000 messages."""

import asyncio
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.audit.blame import blame
from folkmoot.audit.history import History
from folkmoot.audit.record import Record
from folkmoot.audit.render_prov import prov
from folkmoot.audit.render_svg import svg
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox

T = TypeVar("T")
AGENTS, ITEMS = 10, 50


async def record() -> tuple[Record, bytes]:
    names = [f"worker{n}" for n in range(AGENTS)]
    steps = [{"ask": f"{name}.mix"} for name in names]
    config = {
        "version": 1,
        "agents": {name: {"run": "agents:worker", "owner": name} for name in names},
        "flows": {"wide": {"steps": {"parallel": steps, "over": "${input}"}}},
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(Path(__file__).with_name("planted"), Path(scratch, "p")))
        (folder / "folkmoot.yaml").write_text(json.dumps(config))
        (folder / "faults.json").write_text(json.dumps({"large": {}}))
        async with Sandbox(folder, env={"FAULTS": str(folder / "faults.json")}) as moot:
            await moot.run("wide", list(range(ITEMS)), id="large")
            await moot.idle()
            project = Project(folder)
            with Archive.open(project.archive) as archive:
                return timed("read", lambda: archive.record("large")), load_root(root_file(project))


def timed(name: str, work: Callable[[], T]) -> T:
    began = time.process_time()
    result = work()
    print(f"{name:8}{time.process_time() - began:7.2f} s")
    return result


def main() -> None:
    large, root = asyncio.run(record())
    graph = timed("explain", lambda: explain(large, root)).graph
    timed("svg", lambda: svg(graph))
    timed("prov", lambda: prov(graph))
    history = History(large, root)
    replay = timed("replay", lambda: Counterfactual(Transcript(history), WhatIf()).report())
    found = timed("blame", lambda: blame(history))
    print(f"{len(graph.messages):,} messages; replayed alike: {replay.same}")
    print(f"blame took {found.replays} replays for {len(found.shares)} agents")


if __name__ == "__main__":
    main()
