"""Robots that bid for picks, and drive into an aisle only through its gate."""

import asyncio
import contextlib
import os
import sqlite3
from pathlib import Path

from pydantic import BaseModel

from folkmoot import Agent, Context, FolkmootError

DOCKS = {"ada": 1, "bea": 4, "cal": 8}
"""The aisle that each robot waits at."""
LIFTS = {"ada": 10, "bea": 10, "cal": 40}
"""In kilograms."""

robot = Agent("robot")


class Pick(BaseModel):
    item: str
    kg: float
    aisle: int
    to: int
    """The aisle that it is taken to."""


@robot.skill
async def tender(picks: list[Pick], ctx: Context) -> list[int | None]:
    """How far this robot would drive for each pick, or null if it cannot lift it."""
    return [
        abs(DOCKS[ctx.agent] - pick.aisle) + abs(pick.aisle - pick.to)
        if pick.kg <= LIFTS[ctx.agent]
        else None
        for pick in picks
    ]


@robot.skill
async def enter(aisle: int, ctx: Context) -> None:
    if not await asyncio.to_thread(opens, aisle, ctx.fence(f"aisle/{aisle}")):
        raise FolkmootError("gate_shut", f"aisle {aisle} has since been leased to another robot")
    await asyncio.sleep(0.2)  # It drives.


def opens(aisle: int, token: int) -> bool:
    """A gate remembers the highest token that it has seen, and stays shut to any lower."""
    gates = Path(os.environ.get("WAREHOUSE_FOLDER", "."), "gates.db")
    with contextlib.closing(sqlite3.connect(gates)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS gates (aisle PRIMARY KEY, token)")
        upsert = """INSERT INTO gates VALUES (?, ?) ON CONFLICT (aisle)
            DO UPDATE SET token = excluded.token WHERE token <= excluded.token"""
        return db.execute(upsert, (aisle, token)).rowcount == 1
