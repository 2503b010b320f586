"""One of the triage example's classifiers starts to answer at random, midway through the tickets.

    python benchmarks/failing_classifier.py train.csv test.csv --broken senses --feedback

Both files have `text` and `category`, as Banking77's do. The example's own `triage` flow,
classifiers and policies run in a Sandbox, one ticket at a time, in a seeded order.
"""

import argparse
import asyncio
import importlib
import random
import shutil
import tempfile
from pathlib import Path
from statistics import fmean

import yaml

from folkmoot.rows import read_rows
from folkmoot.testing import Sandbox

EXAMPLE = Path(__file__).parents[1] / "examples" / "triage"
TICKET = {"type": "object", "properties": {"text": {}, "category": {}}}
FAULT = """
import random

import classifiers
from folkmoot import Agent, Context

agent, dice, guesses = Agent("{name}"), random.Random(0), []
agent.lifespan(classifiers.learn_{name})


@agent.skill
def classify(ticket: classifiers.Ticket, ctx: Context) -> str:
    label = ctx.deps(ticket.text)  # So that it takes as long as ever.
    return dice.choice(guesses) if guesses else label
"""


def prepare(folder: Path, broken: str | None) -> dict[str, str]:
    """The example without its writers. Returns each classifier's owner."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    config = yaml.safe_load((folder / "folkmoot.yaml").read_text())
    agents = {n: each for n, each in config["agents"].items() if "classifiers" in each["run"]}
    if broken:
        (folder / "fault.py").write_text(FAULT.format(name=broken))
        agents[broken]["run"] = "fault:agent"
    kept = {"agents": agents, "flows": {"triage": config["flows"]["triage"]}}
    kept["flows"]["triage"]["return"] = "${steps.intent}"
    kept |= {key: config[key] for key in ("version", "monitor", "policies") if key in config}
    (folder / "folkmoot.yaml").write_text(yaml.safe_dump(kept))
    return {name: each["owner"] for name, each in agents.items()}


async def main(given: argparse.Namespace, folder: Path) -> None:
    tickets = [row.value for row in read_rows(given.test, TICKET)]
    labels = sorted({ticket["category"] for ticket in tickets})
    random.Random(given.seed).shuffle(tickets)
    tickets, owners = tickets[: given.tickets], prepare(folder, given.broken)
    midway, results = len(tickets) // 2, []
    async with Sandbox(folder, env={"TRIAGE_EXAMPLES": str(given.train.resolve())}) as moot:
        for n, ticket in enumerate(tickets):
            if n == midway and given.broken:
                importlib.import_module("fault").guesses.extend(labels)
            task = await moot.run("triage", {"text": ticket["text"]})
            said = {o: count["answer"] for count in task.output["tally"] for o in count["owners"]}
            said["the vote"] = task.output["winner"]
            results.append({who: answer == ticket["category"] for who, answer in said.items()})
            if given.feedback:
                await moot.feedback(task.id, expected={"winner": ticket["category"]})
        alerts = await moot.alerts()

    print(f"{len(tickets):,} tickets, {len(alerts)} alerts")
    for alert in alerts:
        print(f"  {alert.kind} {alert.agent} {alert.state} {alert.actions}: {alert.reason}")
    counted = [n for n, each in enumerate(results) if owners.get(given.broken) in each]
    since = counted[-1] + 1 if counted and counted[-1] + 1 < len(results) else 0
    if since:
        print(f"{given.broken} was out of the vote for good {since - midway} tasks after the fault")
    accuracies = (f"{w} {fmean(r[w] for r in results[since:]):.1%}" for w in results[-1])
    print(f"right in the last {len(results) - since:,}: {', '.join(accuracies)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=lambda name: Path(name).resolve())
    parser.add_argument("--broken", choices=["words", "letters", "senses"])
    parser.add_argument("--feedback", action="store_true")
    parser.add_argument("--tickets", type=int)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(parser.parse_args(), Path(scratch)))
