"""Each statistical detector's false alarms on healthy traffic, and how soon it finds a fault.

    python benchmarks/detectors.py [NAME ...] [--tasks 100000] [--runs 20] [--seed 1000]

The defaults were tuned on seeds under 1000.
"""

import argparse
import sys
import time
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import traffic
from scene import Scene

from folkmoot.monitoring.detectors import BUILT_IN, Gaps

STRETCH = 5000
"""Healthy traffic is played in stretches, each with fresh detectors and agents."""
EPISODE = 100
"""Findings about one agent that are fewer tasks apart than this make one alarm."""
HORIZON = 2000

MAKE = BUILT_IN | {
    "gaps": partial(Gaps, flow="lend", by="${input.group}", groups=[*"abc"], favoured="${output}")
}
WORLDS = {
    traffic.service: {
        "latency": ["10x slower", "3x slower"],
        "errors": ["all fail", "20% fail"],
        "tokens": ["4x", "2x"],
        "drift": ["random", "one label, half the time"],
        "stall": ["1 in 10 hangs"],
        "spending": ["uses 500x"],
    },
    traffic.panel: {
        "accuracy": ["random", "a third random"],
        "dissent": ["random", "a third random"],
        "collusion": ["two lie in 1 task of 3", "two copy one model"],
    },
    partial(traffic.panel, size=5): {"one_party": ["two copy one model"]},
    traffic.auctions: {"rotation": ["all take turns"]},
    traffic.debates: {"sycophancy": ["always gives way", "half the time"]},
    traffic.loans: {"gaps": ["40 points", "20 points"]},
}
GUILTY = {"agent", "agent0", ""}
ACCOMPLICES = {"collusion": 2, "one_party": 2, "rotation": 5}


def false_alarms(world, names, tasks, seed):
    alarms = Counter()
    for stretch in range(tasks // STRETCH):
        scene, last = Scene(*(MAKE[name]() for name in names)), {}
        by_kind = {MAKE[name]().kinds[0]: name for name in names}
        for n, _ in enumerate(islice(world(scene, Random(seed + stretch), str), STRETCH)):
            for finding in scene.findings:
                about = finding.kind, finding.agent
                if n - last.get(about, -EPISODE) >= EPISODE:
                    alarms[by_kind[finding.kind]] += 1
                    print(f"  false: {finding.reason}", file=sys.stderr)
                last[about] = n
            scene.findings.clear()
    return alarms


def delay(world, name, fault, seed):
    """How many tasks after the fault began its culprit was named. None if it never was."""
    scene, dice, planted = Scene(MAKE[name]()), Random(seed), ""
    guilty = GUILTY | {f"agent{n}" for n in range(ACCOMPLICES.get(name, 0))}
    tasks = world(scene, dice, lambda: planted)
    for _ in islice(tasks, dice.randrange(300, 600)):
        scene.findings.clear()
    planted = fault
    for n, _ in enumerate(islice(tasks, HORIZON), 1):
        if any(finding.agent in guilty for finding in scene.findings):
            return n
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    print(
        f"| Detector | False alarms in {options.tasks:,} | Fault | Found | Median delay | Longest |"
    )
    print("|---|---|---|---|---|---|")
    for world, faults in WORLDS.items():
        if not (names := [name for name in faults if name in (options.names or faults)]):
            continue
        alarms = false_alarms(world, names, options.tasks, options.seed)
        for name in names:
            start = f"| `{name}` | {alarms[name]}"
            for fault in faults[name] if options.runs else ["none"]:
                seeds = range(options.seed + 100, options.seed + 100 + options.runs)
                found = [n for seed in seeds if (n := delay(world, name, fault, seed))]
                delays = f"{median(found):,.0f} | {max(found):,}" if found else " | "
                print(
                    f"{start} | {fault} | {len(found)} of {options.runs} | {delays} |", flush=True
                )
                start = "| | "
    print(f"{time.process_time():.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
