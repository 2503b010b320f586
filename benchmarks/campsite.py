"""How good are the deals of examples/campsite? It runs the example's services in the Sandbox.

python benchmarks/campsite.py SCENARIOS.jsonl
"""

import asyncio
import itertools
import sys
from pathlib import Path

from folkmoot.rows import read_rows
from folkmoot.testing import Sandbox

EXAMPLE = Path(__file__).parents[1] / "examples" / "campsite"
POINTS = {"High": 5, "Medium": 4, "Low": 3}
SUPPLIES = ("food", "water", "firewood")
EVERY_DEAL = [dict(zip(SUPPLIES, n, strict=True)) for n in itertools.product(range(4), repeat=3)]


def points(scenario, deal):
    if deal is None:
        return 5, 5
    return tuple(
        sum(POINTS[rank] * abs(3 * side - deal[name.lower()]) for rank, name in ranked.items())
        for side, ranked in enumerate(party["priorities"] for party in scenario["parties"])
    )


async def measure(file):
    scenarios = [row.value for row in read_rows(file)]
    async with Sandbox(EXAMPLE, env={"CAMPSITE_SCENARIOS": str(file.resolve())}) as moot:
        deals = [(await moot.run("split", {"id": s["id"]})).output["deal"] for s in scenarios]
    reached = [points(*each) for each in zip(scenarios, deals, strict=True)]
    possible = [[points(each, deal) for deal in EVERY_DEAL] for each in scenarios]
    optimal = [
        not any(x >= a and y >= b and x + y > a + b for x, y in others)
        for (a, b), others in zip(reached, possible, strict=True)
    ]
    return {
        "scenarios": len(scenarios),
        "deals": sum(deal is not None for deal in deals),
        "share of the best joint score": sum(map(sum, reached))
        / sum(max(map(sum, each)) for each in possible),
        "Pareto-optimal": sum(optimal) / len(scenarios),
        "fewest points": min(map(min, reached)),
        "mean points, first": sum(a for a, _ in reached) / len(scenarios),
        "mean points, second": sum(b for _, b in reached) / len(scenarios),
    }


if __name__ == "__main__":
    for name, figure in asyncio.run(measure(Path(sys.argv[1]))).items():
        print(f"{name:32}{figure:.4g}")
