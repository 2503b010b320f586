"""How long a recall over many facts takes on a real stack, from a skill's `ctx.memory.recall`.

    python benchmarks/recall_speed.py [FACTS] [EMBEDDINGS]

The facts are made from a few word lists, and all lie in the scope that is searched. Each is stored
through `memory.remember`, and so is embedded by the real model, which takes most of the run.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
import uvloop
from fan_out import command

import folkmoot
from folkmoot.cli.operating.runstate import RunState
from folkmoot.flow.memory import MemorySpec
from folkmoot.project.folder import Project

FACTS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
EMBEDDINGS = sys.argv[2] if len(sys.argv) > 2 else MemorySpec().embeddings
QUERIES = 200

CONFIG = f"""
version: 1
memory: {{embeddings: {EMBEDDINGS}}}
agents:
  clerk: {{run: "agents:clerk", owner: shop}}
"""
AGENTS = """
import time
from folkmoot import Agent, Context

clerk = Agent("clerk")

@clerk.skill
async def look(query: str, ctx: Context) -> list:
    began = time.perf_counter()
    found = await ctx.memory.recall(query)
    return [time.perf_counter() - began, found.facts[0].text]
"""
THINGS = ["parcel", "card", "invoice", "refund", "contract", "sample", "key", "licence"]
FATES = ["was lost", "arrived", "was paid", "is late", "was signed", "came back"]
TOWNS = ["Leeds", "Oslo", "Porto", "Graz", "Turin", "Ghent", "Lyon", "Cork", "Brno"]


def fact(n: int) -> tuple[str, str]:
    """With a question about it, whose common words match nearly every fact."""
    thing, fate, town = map(random.Random(n).choice, (THINGS, FATES, TOWNS))
    return f"The {thing} {n} {fate} in {town}.", f"What became of the {thing} {n} in {town}?"


async def fill(folder: Path) -> None:
    async with folkmoot.connect(folder) as moot:
        for start in range(0, FACTS, 100):
            facts = [{"text": fact(n)[0]} for n in range(start, min(start + 100, FACTS))]
            task = await moot.run("memory.remember", {"scope": "team:shop", "facts": facts})
            assert task.state == "done", task.error


async def ask(folder: Path) -> None:
    asked = [fact(n) for n in random.Random(0).choices(range(FACTS), k=QUERIES)]
    async with folkmoot.connect(folder) as moot:
        answers = [(await moot.run("look", question)).output for _, question in asked]
    times = sorted(1000 * seconds for seconds, _ in answers)
    right = sum(found == text for (_, found), (text, _) in zip(answers, asked, strict=True))
    median, slow = statistics.median(times), times[QUERIES * 95 // 100]
    print(f"recall: median {median:.0f} ms, 95% {slow:.0f} ms, worst {times[-1]:.0f} ms")
    print(f"the fact that was meant came first in {right} of {QUERIES}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath("folkmoot.yaml").write_text(CONFIG)
        (folder / "agents.py").write_text(AGENTS)
        began = time.perf_counter()
        command(folder, "up", "--detach")
        try:
            print(f"started empty in {time.perf_counter() - began:.0f} s")
            began = time.perf_counter()
            uvloop.run(fill(folder))
            rate = FACTS / (time.perf_counter() - began)
            print(f"stored {FACTS:,} facts, {rate:.0f} a second, with embeddings: {EMBEDDINGS}")
            command(folder, "down")
            began = time.perf_counter()
            command(folder, "up", "--detach")
            print(f"started again in {time.perf_counter() - began:.0f} s")
            uvloop.run(ask(folder))
            running = RunState(Project(folder)).load()["processes"]
            (pid,) = (each["pid"] for each in running if each["name"] == "memory")
            print(f"the service holds {psutil.Process(pid).memory_info().rss / 2**20:.0f} MiB")
        finally:
            command(folder, "down")


if __name__ == "__main__":
    main()
