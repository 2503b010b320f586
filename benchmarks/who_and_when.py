"""How often `blame FILE` names the agent and the step that the Who&When labels name.

    python benchmarks/who_and_when.py FOLDER
    python benchmarks/who_and_when.py FOLDER --model http://localhost:8000/v1 --sample 10

FOLDER holds `algorithm-generated` and `hand-crafted`. The model's settings are `blame`'s.
"""

import argparse
import asyncio
import json
import random
import sys
from collections import Counter
from pathlib import Path

from folkmoot.audit.foreign.heuristics import guess
from folkmoot.cli.auditing.foreign import Judged, ask_model, endpoint_at, load_run
from folkmoot.cli.terminal import show_table
from folkmoot.models import Endpoint
from folkmoot.wire.errors import Code, FolkmootError

SUBSETS = ("algorithm-generated", "hand-crafted")
PAPER = ["both, whole", "the paper's best (GPT-4o)", "53.5%", "14.2%"]
"""Zhang et al. 2025."""

Answer = tuple[str, int]


def label(path: Path) -> Answer:
    log = json.loads(path.read_bytes())
    return log["mistake_agent"], int(log["mistake_step"])


def constant(labels: list[Answer]) -> Answer:
    """The commonest agent and the commonest step, chosen with the labels in view."""
    agents, steps = map(Counter, zip(*labels, strict=True))
    return agents.most_common(1)[0][0], steps.most_common(1)[0][0]


async def blame(paths: list[Path], endpoint: Endpoint | None) -> tuple[str, list[Answer]]:
    """The judge's name, and its answers. A log that it has no usable answer for is a miss."""
    judge, answers = "no answer", []
    for path in paths:
        run = load_run(path)
        try:
            judged = await ask_model(run, endpoint) if endpoint else Judged(guess(run))
        except FolkmootError as error:
            if error.code != Code.INVALID_OUTPUT:
                raise
            print(f"{path}: {error}", file=sys.stderr)
            answers.append(("", -1))
        else:
            judge = judged.model or "heuristics, with no model"
            answers.append((run.steps[judged.finding.step].agent, judged.finding.step))
    return judge, answers


def scores(answers: list[Answer], labels: list[Answer]) -> list[str]:
    """For agents, and then for steps, by exact match."""
    pairs = list(zip(answers, labels, strict=True))
    hits = (sum(answer[part] == truth[part] for answer, truth in pairs) for part in (0, 1))
    return [f"{each / len(pairs):.1%} ({each}/{len(pairs)})" for each in hits]


async def measure(options: argparse.Namespace) -> None:
    models = [endpoint_at(options.model)] if options.model else []
    rows = [["LOGS", "JUDGE", "AGENT", "STEP"]]
    for subset in options.subset or SUBSETS:
        paths = sorted((options.folder / subset).glob("*.json"))
        if not paths:
            sys.exit(f"there are no logs in {options.folder / subset}")
        if 0 < options.sample < len(paths):
            paths = random.Random(options.seed).sample(paths, options.sample)
            print(f"{subset}: {', '.join(path.name for path in paths)}")
        labels = list(map(label, paths))
        for endpoint in (*models, None):
            judge, answers = await blame(paths, endpoint)
            rows.append([subset, judge, *scores(answers, labels)])
        agent, step = best = constant(labels)
        rows.append([subset, f"always {agent}, step {step}", *scores([best] * len(paths), labels)])
    show_table([*rows, PAPER])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--model", metavar="URL", help="an OpenAI-compatible server, whose model also judges"
    )
    parser.add_argument("--subset", choices=SUBSETS, action="append")
    parser.add_argument("--sample", type=int, default=0, help="so many logs of each subset")
    parser.add_argument("--seed", type=int, default=0)
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
