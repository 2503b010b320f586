"""What feedback teaches a vote and a bid, on the solutions that four models gave to GSM8K.

FILE is JSON Lines, as `example_model_solutions.jsonl` in OpenAI's grade-school-math has them. On a
real stack, each model is an agent of an owner of its own that replays its final answer. Tasks run
one at a time. The truth is given after each, and nothing waits for it to be counted.
"""

import argparse
import asyncio
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from fan_out import command

import folkmoot

MODELS = "6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"
AGENTS = """
import json
from pathlib import Path
from folkmoot import Agent, Context

agent, recorded = Agent("replayer"), json.loads(Path("answers.json").read_text())

@agent.skill
async def solve(question: str, ctx: Context) -> str | None:
    return recorded[question][ctx.agent]

@agent.skill
async def attempt(question: str, ctx: Context) -> str | None:
    return recorded[question][ctx.agent]
"""
WINNER = "${steps.poll.winner}"
FLOWS = {
    "plurality": {"steps": {"id": "poll", "vote": "solve"}, "return": WINNER},
    "learned": {"steps": {"id": "poll", "vote": "solve", "weights": "trust"}, "return": WINNER},
    "bidding": {"steps": {"ask": "attempt"}},  # Another skill, so that the votes teach it nothing.
}
TAUGHT = "learned", "bidding"


def final(solution: str) -> str | None:
    _, found, answer = solution.rpartition("A:")
    return answer.strip().replace(",", "") if found else None


def name_of(model: str) -> str:
    return f"gpt-{model.replace('_', '-')}"


def write_project(folder: Path, answers: dict[str, dict[str, str | None]]) -> None:
    agents = {name: {"run": "agents:agent", "owner": name} for name in map(name_of, MODELS)}
    config = {"version": 1, "agents": agents, "flows": FLOWS}
    (folder / "folkmoot.yaml").write_text(json.dumps(config))
    (folder / "answers.json").write_text(json.dumps(answers))
    (folder / "agents.py").write_text(AGENTS)


async def examine(folder: Path, truths: dict[str, str | None]) -> Counter[str]:
    """How many questions each flow got right."""
    right: Counter[str] = Counter()
    async with folkmoot.connect(folder) as moot:

        async def sit(flow: str) -> None:
            for number, (question, truth) in enumerate(truths.items()):
                task = await moot.run(flow, question, id=f"{flow}-{number}")
                if task.error:
                    raise task.error
                right[flow] += task.output == truth
                if flow in TAUGHT:
                    await moot.feedback(task.id, expected=truth)

        await asyncio.gather(*map(sit, FLOWS))
    return right


def measure(file: Path, seed: int | None = None) -> dict[str, float]:
    """The share of right answers, for each model alone and for each flow."""
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    if seed is not None:
        random.Random(seed).shuffle(rows)
    truths = {row["question"]: final(row["ground_truth"]) for row in rows}
    answers = {
        row["question"]: {name_of(model): final(row[model]["solution"]) for model in MODELS}
        for row in rows
    }
    right = Counter[str]()
    for question, truth in truths.items():
        right.update({name: answer == truth for name, answer in answers[question].items()})
    with tempfile.TemporaryDirectory() as name:
        write_project(folder := Path(name), answers)
        try:
            command(folder, "up", "--detach")
            right.update(asyncio.run(examine(folder, truths)))
            command(folder, "verify", f"learned-{len(truths) - 1}")
        finally:
            command(folder, "down")
    return {name: count / len(truths) for name, count in right.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--seed", type=int, help="shuffle the questions")
    arguments = parser.parse_args()
    print(json.dumps(measure(arguments.file, arguments.seed), indent=2))
