"""Agents that do arithmetic, and go wrong where the file `FAULTS` says, by task."""

import asyncio
import json
import os
import zlib
from collections import Counter
from pathlib import Path

from folkmoot import Agent, Context

worker, judge, rival = Agent("worker"), Agent("judge"), Agent("rival")
_tries: Counter[tuple[str, str]] = Counter()


def scramble(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()) % 10_000


async def is_wrong(ctx: Context) -> bool:
    """Unless its fault is one that keeps it from answering at all."""
    fault = json.loads(Path(os.environ["FAULTS"]).read_text())[ctx.task].get(ctx.agent)
    _tries[ctx.task, ctx.agent] += 1
    if fault == "hangs":
        await asyncio.Future()
    if fault == "raises" or (fault == "stumbles" and _tries[ctx.task, ctx.agent] == 1):
        raise RuntimeError("out of order")
    return bool(fault == "wrong")


@worker.skill
async def mix(given: int | list[int], ctx: Context) -> int:
    return scramble(ctx.agent, given) + await is_wrong(ctx)


@worker.skill
async def relay(given: dict[str, int | list[str]], ctx: Context) -> int:
    """Has the next of a chain of agents work on it, and works on what comes back."""
    wrong, chain = await is_wrong(ctx), given["chain"]
    assert isinstance(chain, list)
    if len(chain) > 1:
        heard = await ctx.ask(f"{chain[0]}.relay", {**given, "chain": chain[1:]})
    else:
        heard = await ctx.ask(f"{chain[0]}.mix", given["n"])
    return scramble(ctx.agent, heard) + wrong


@judge.skill
async def rule(given: int, ctx: Context) -> int:
    return scramble(given) + await is_wrong(ctx)


@rival.skill
async def solve(given: int, ctx: Context) -> int:
    return scramble("solved", given) + await is_wrong(ctx)
