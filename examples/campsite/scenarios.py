"""Reads one camper's half of a scenario. The other half is never kept."""

import functools
import os
from pathlib import Path

from folkmoot import FolkmootError
from folkmoot.rows import read_rows

RANKS = ("high", "medium", "low")
SUPPLIES = ("food", "water", "firewood")

Half = dict[str, str]
"""The supply that has each rank."""


def my_half(side: int, id: object) -> Half:
    path = _file()
    halves, unnamed = _read(path, side, path.exists() and path.stat().st_mtime_ns)
    if (half := halves.get(_key(id))) is None:
        remedy = f"It may be in a row that cannot be used: {unnamed[0]}" if unnamed else ""
        raise FolkmootError("invalid_input", f"{path} has no scenario {id!r}", remedy)
    if isinstance(half, str):
        raise FolkmootError("invalid_input", f"{path}, {half}", "Correct the row.")
    return half


def _file() -> Path:
    """Skills run in the project's folder, but a user means the one where `up` was run."""
    if not (name := os.environ.get("CAMPSITE_SCENARIOS")):
        return Path("scenarios.jsonl")
    path = Path(name).expanduser()
    theirs = Path(os.environ.get("FOLKMOOT_CALLER_DIR", "."), path)
    return theirs if theirs.exists() else path


@functools.lru_cache(maxsize=2)
def _read(path: Path, side: int, version: int) -> tuple[dict[str, Half | str], list[str]]:
    """By id, the half or what is wrong with it; and what is wrong with rows that have no id."""
    halves: dict[str, Half | str] = {}
    unnamed = []
    for row in read_rows(path):
        if not (isinstance(row.value, dict) and "id" in row.value):
            unnamed.append(row.problem or f"row {row.number} has no id")
            continue
        id = _key(row.value["id"])
        try:
            given = row.value["parties"][side]["priorities"].items()
            half = {_plain(rank): _plain(supply) for rank, supply in given}
        except (LookupError, TypeError, AttributeError):
            half = {}
        if (set(half), set(half.values())) != (set(RANKS), set(SUPPLIES)):
            wanted = "rank Food, Water and Firewood as High, Medium and Low"
            halves[id] = f"row {row.number}: the priorities of party {side + 1} must {wanted}"
        elif halves.setdefault(id, half) != half:
            halves[id] = f"row {row.number}: another scenario has the id {id} too"
    return halves, unnamed


def _key(id: object) -> str:
    """A spreadsheet or a data frame may have made 7 into "7" or 7.0."""
    return str(id).strip().removesuffix(".0")


def _plain(word: object) -> str:
    return str(word).strip().rstrip(".").lower()
