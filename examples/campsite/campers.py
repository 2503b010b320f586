"""Two campers share out food, water and firewood. Each knows only what it needs itself."""

import functools
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from folkmoot import Accept, Agent, FolkmootError, Offer, Refuse, Turn
from folkmoot.bargaining import Preferences, concede
from folkmoot.rows import read_rows

UNITS = 3
WALK_AWAY = 5
POINTS = {"High": 5, "Medium": 4, "Low": 3}

Supply = Annotated[Literal["food", "water", "firewood"], BeforeValidator(lambda s: str(s).lower())]


class Half(BaseModel):
    """What one camper knows."""

    priorities: Annotated[dict[Literal["High", "Medium", "Low"], Supply], Field(min_length=3)]


def camper(side: int) -> Agent:
    agent = Agent("camper")

    @agent.skill
    def haggle(turn: Turn) -> Offer | Accept | Refuse:
        """Ask for less each round, and give up first what the other seems to want most."""
        priorities = my_half(side, turn.input["id"]).priorities

        def points(terms: dict[str, int]) -> int:
            units = {supply: UNITS - n if side else n for supply, n in terms.items()}
            return sum(POINTS[rank] * units[supply] for rank, supply in priorities.items())

        return concede(turn, Preferences(points, walk_away=WALK_AWAY))

    return agent


def my_half(side: int, id: int | str) -> Half:
    path = Path(os.environ.get("CAMPSITE_SCENARIOS") or "scenarios.jsonl")
    halves, problems = read_halves(path, side, path.exists() and path.stat().st_mtime_ns)
    if str(id) not in halves:
        remedy = f"It may be in a row that cannot be used: {problems[0]}" if problems else ""
        raise FolkmootError("invalid_input", f"{path} has no scenario {id!r}", remedy)
    return halves[str(id)]


@functools.lru_cache(maxsize=2)
def read_halves(path: Path, side: int, version: int) -> tuple[dict[str, Half], list[str]]:
    """One side's half of each scenario, by id. The other half is never kept."""
    halves, problems = {}, []
    for row in read_rows(path):
        try:
            halves[str(row.value["id"])] = Half.model_validate(row.value["parties"][side])
        except (LookupError, TypeError, ValidationError):
            problems.append(row.problem or f"row {row.number} lacks an id or a party's priorities")
    return halves, problems


first, second = camper(0), camper(1)
