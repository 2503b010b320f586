"""`make chaos`: real processes under load and under faults, and whether the promises held."""

import argparse
import asyncio
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from chaos import trial
from chaos.faults import FAULTS

WEIGHTS = {"single": 7, "cluster": 3}


def options():
    parser = argparse.ArgumentParser("chaos", description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--world", choices=FAULTS, help="one of them, and not both at once")
    kinds = sorted({name for names in FAULTS.values() for name in names})
    parser.add_argument("--only", action="append", default=[], choices=kinds, metavar="FAULT")
    parser.add_argument("--resume-within", type=float, default=5, metavar="SECONDS")
    return parser.parse_args()


def shares(total, worlds):
    first = total * WEIGHTS[worlds[0]] // sum(WEIGHTS[world] for world in worlds)
    return [first, total - first][: len(worlds)]


def run(kind, folder, *arguments):
    (folder / kind).mkdir()
    # So that the worlds draw their ports from ranges of their own.
    os.environ["PYTEST_XDIST_WORKER"] = str(list(FAULTS).index(kind))
    os.environ["PYTEST_XDIST_WORKER_COUNT"] = str(len(FAULTS))
    return asyncio.run(trial.run(kind, folder / kind, *arguments))


def report(outcomes):
    print("| World | Fault | Times | Median recovery, s | Longest, s |\n|---|---|---|---|---|")
    for kind, outcome in outcomes.items():
        for name in ("none", *FAULTS[kind]):
            if times := outcome.recoveries.get(name):
                middle = statistics.median(times)
                print(f"| {kind} | {name} | {len(times)} | {middle:.1f} | {max(times):.1f} |")
    states = sum((outcome.states for outcome in outcomes.values()), Counter())
    print(f"\n{states.total():,} tasks:", ", ".join(f"{n:,} {s}" for s, n in states.items()))
    print(f"{sum(outcome.doubts for outcome in outcomes.values())} doubts were settled")


def main():
    given, began = options(), time.monotonic()
    worlds = [kind for kind in FAULTS if given.world in (None, kind)]
    if not (worlds := [k for k in worlds if not given.only or FAULTS[k].keys() & given.only]):
        sys.exit(f"The world {given.world} has no such fault.")
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Seed {given.seed}. The logs are in {folder}, and stay if it fails.", file=sys.stderr)
    with ProcessPoolExecutor(len(worlds)) as pool:
        parts = zip(worlds, shares(given.tasks, worlds), shares(given.faults, worlds), strict=True)
        runs = {k: pool.submit(run, k, folder, n, m, given.seed, given.only) for k, n, m in parts}
        outcomes = {kind: running.result() for kind, running in runs.items()}

    report(outcomes)
    findings = [
        f"{kind}: {each}" for kind, outcome in outcomes.items() for each in outcome.findings
    ]
    if resumed := sorted(each for outcome in outcomes.values() for each in outcome.resumptions):
        print("A killed worker's task resumed after", ", ".join(f"{s:.1f}" for s in resumed), "s")
        if resumed[-1] > given.resume_within:
            findings.append(f"slow: a task took over {given.resume_within:g} s to resume")
    print(*findings[:50], f"{len(findings)} findings in {time.monotonic() - began:.0f} s", sep="\n")
    if not findings:
        shutil.rmtree(folder)
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
