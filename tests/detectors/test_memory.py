"""Every detector's memory survives a restart, stays bounded and holds no content."""

from itertools import islice
from pathlib import Path
from random import Random
from runpy import run_path

import pytest
from scene import Scene

from folkmoot.monitoring.detectors import BUILT_IN, Gaps

WORLDS = run_path(str(Path(__file__).parents[2] / "benchmarks" / "traffic.py"))
FAULTS = [
    ("service", "10x slower", "latency"),
    ("service", "all fail", "errors"),
    ("service", "4x", "tokens"),
    ("panel", "random", "accuracy"),
    ("auctions", "all take turns", "collusion"),
    ("debates", "always gives way", "sycophancy"),
    ("loans", "40 points", "unfairness"),
]


def everyone():
    gaps = Gaps(flow="lend", by="${input.group}", groups=[*"abc"], favoured="${output}")
    return Scene(gaps, *(each() for each in BUILT_IN.values()))


@pytest.mark.parametrize(("world", "fault", "kind"), FAULTS)
def test_restarts_change_no_finding(world, fault, kind):
    def findings(restarting):
        scene, planted = everyone(), ""
        tasks = WORLDS[world](scene, Random(7), lambda: planted)
        for n, _ in enumerate(islice(tasks, 1000)):
            planted = fault if n >= 60 else ""
            if restarting and n % 23 == 0:
                scene.restart()
            if any(finding.kind == kind for finding in scene.findings):
                assert planted
                assert not any("label_" in each.model_dump_json() for each in scene.detectors)
                return n, scene.findings
        pytest.fail(f"{kind} was never found")

    assert findings(restarting=True) == findings(restarting=False)


def test_tasks_that_never_end_do_not_fill_the_memory(full):
    if not full:
        pytest.skip("it takes some seconds to fill: run with --full")
    scene, sizes = everyone(), []
    for _ in range(2):
        for n in range(4200):
            scene.answer(scene.ask("clerk", n, parent=scene.ask("coordinator")), n, tokens=9)
        sizes.append(sum(len(each.model_dump_json()) for each in scene.detectors))
    assert sizes[1] < 1.05 * sizes[0] < 500_000
