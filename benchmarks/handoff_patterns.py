"""Review and select by text and by cache, on a real stack, with one model and the same problems.

Each flow starts with the model warm and its caches empty. Text has every advantage that the product
gives it: its samples are batched, and it shares prefixes. A review by cache runs every round, so
`review-text` does too. `review-early` is by text, and stops when it can, as it does by default.
"""

import argparse
import asyncio
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from word_problems import problems

import folkmoot
from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.cli.auditing.record import catch_up
from folkmoot.mechanisms.positions import last_number
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.wire.content import Json

SOLVE = "${input.question}\nWork it out in a few short steps, and end with the number."
CHECK = "Check a solution to this problem: ${input.question}"
SUBJECT = "benchmark"
PAIRS = [
    ("review-text", "review-cache"),
    ("review-early", "review-cache"),
    ("select-text", "select-cache"),
]


@dataclass(frozen=True)
class Result:
    right: int
    calls: int
    decoded: int
    latent: int
    read: int
    """Tokens of prompts that were not cached."""
    seconds: float
    model_seconds: float
    """Of the inference service's CPU time, which other load hardly changes."""


def configuration(arguments: argparse.Namespace) -> Json:
    review = {"review": "solve", "critic": "check", "rounds": arguments.rounds}
    select = {"select": "solve", "n": arguments.samples}
    by_text = {"compare": "number"}
    by_cache = {"handoff": "kv", **({"latent": arguments.latent} if arguments.latent else {})}
    steps = {
        "single": {"ask": "solve"},
        "review-text": {**review, **by_text, "min_rounds": arguments.rounds},
        "review-early": {**review, **by_text},
        "review-cache": {**review, **by_cache},
        "select-text": {**select, **by_text},
        "select-cache": {**select, **by_cache},
    }
    skills = {
        "solve": {"input": {"question": "string"}, "prompt": SOLVE, "max_tokens": 160},
        "check": {"input": {"question": "string"}, "prompt": CHECK, "max_tokens": 80},
        "warm": {"prompt": "Hello.", "max_tokens": 2},
    }
    return {
        "version": 1,
        "models": {"default": {"local": arguments.model}},
        # Text takes more room, and is not to be slowed by evictions.
        "services": {"inference": {"cache": "4GiB"}},
        "agents": {"solver": {"owner": "maths", "skills": skills}},
        "flows": {name: {"steps": [step]} for name, step in steps.items()},
    }


def command(folder: Path, *arguments: str) -> str:
    line = [sys.executable, "-m", "folkmoot", *arguments]
    return subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


async def chill(folder: Path) -> None:
    """Erasing any task has the inference service drop all its caches."""
    async with folkmoot.connect(folder) as moot:
        await moot.run("warm", {}, subject=SUBJECT)
    command(folder, "erase", "--subject", SUBJECT)


async def measure(
    folder: Path, flow: str, asked: Sequence[Json], at_once: int, service: psutil.Process
) -> Result:
    await chill(folder)
    turns, project = asyncio.Semaphore(at_once), Project(folder)
    async with folkmoot.connect(folder) as moot:

        async def run(problem: Json) -> folkmoot.Task:
            async with turns:
                return await moot.run(flow, {"question": problem["question"]})

        began, used = time.perf_counter(), sum(service.cpu_times()[:2])
        tasks = await asyncio.gather(*map(run, asked))
        seconds, used = time.perf_counter() - began, sum(service.cpu_times()[:2]) - used
    if failed := [task for task in tasks if task.state != "done"]:
        sys.exit(f"{flow}: {failed[0].error}")

    with Archive.open(project.archive) as archive:
        await catch_up(project, archive)
        root = load_root(root_file(project))
        events = [e for task in tasks for e in explain(archive.record(task.id), root).events]
    calls = [event for event in events if event.act == "generate"]
    replies = [call.content["reply"] for call in calls]
    decoded = sum(reply["usage"]["completion_tokens"] for reply in replies)
    latent = sum(reply["handoff"]["latent"] for reply in replies if "handoff" in reply)
    read = sum(call.tokens - call.cached_tokens for call in calls) - decoded - latent
    answers = zip(tasks, asked, strict=True)
    right = sum(last_number(task.output) == last_number(p["answer"]) for task, p in answers)
    return Result(right, len(calls), decoded, latent, max(read, 0), seconds, used)


def compare(
    folder: Path, flows: Sequence[str], asked: Sequence[Json], at_once: int, service: psutil.Process
) -> None:
    results, n = {}, len(asked)
    print(f"\n{n} problems, {at_once} at a time")
    print("flow          right  a task: calls decoded latent  read  seconds  model's CPU")
    for flow in flows:
        results[flow] = it = asyncio.run(measure(folder, flow, asked, at_once, service))
        counts = f"{it.decoded / n:7.0f} {it.latent / n:6.0f} {it.read / n:5.0f}"
        times = f"{it.seconds / n:8.2f} {it.model_seconds / n:12.2f}"
        print(f"{flow:12} {it.right:3}/{n:<3} {it.calls / n:12.1f} {counts} {times}", flush=True)
    for pair in PAIRS:
        if results.keys() >= set(pair):
            text, cache = (results[flow] for flow in pair)
            print(
                f"{pair[0]} over cache: {text.decoded / cache.decoded:.1f} times the decoded "
                f"tokens ({text.decoded / (cache.decoded + cache.latent):.1f} with latent steps), "
                f"{text.seconds / cache.seconds:.1f} times the time "
                f"({text.model_seconds / cache.model_seconds:.1f} of the model's CPU)"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", nargs="*", help="by default, all")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--together", type=int, default=24, help="problems to run all at once")
    parser.add_argument("--alone", type=int, default=6, help="problems to run one at a time")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--latent", type=int, help="latent steps, if not the default")
    arguments = parser.parse_args()
    config = configuration(arguments)
    flows = arguments.flows or list(config["flows"])
    if unknown := set(flows) - set(config["flows"]):
        parser.error(f"{min(unknown)} is none of {', '.join(config['flows'])}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "folkmoot.yaml").write_text(json.dumps(config))
        command(folder, "up", "--detach")
        try:
            processes = json.loads(command(folder, "status", "--json"))["processes"]
            service = psutil.Process(*(p["pid"] for p in processes if p["name"] == "inference"))
            for count, at_once in (arguments.together, arguments.together), (arguments.alone, 1):
                if asked := list(itertools.islice(problems(0), count)):
                    compare(folder, flows, asked, at_once, service)
        finally:
            command(folder, "down")


if __name__ == "__main__":
    main()
