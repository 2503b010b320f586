"""Skills that note what they do outside the stack, where no fault reaches it."""

import asyncio
import os
import time
from pathlib import Path

from folkmoot import Agent, Context

clerk, rival = Agent("clerk"), Agent("rival")


def did(*words):
    with Path("deeds").open("a") as deeds:
        deeds.write(" ".join(map(str, words)) + "\n")


@clerk.skill
@rival.skill
async def square(n: int) -> int:
    return n * n


@clerk.skill
async def look_up(n: int, ctx: Context) -> int:
    run = os.urandom(4).hex()

    async def call():
        did("called", n, run)
        return run

    did("began", n, run)
    did("recorded", n, await ctx.step("call", call))
    await asyncio.sleep(0.2)
    return n * n


@clerk.skill
async def pay(n: int, ctx: Context) -> int:
    async def transfer():
        await asyncio.sleep(0.1)
        did("paid", n)
        await asyncio.sleep(0.1)
        return n * n

    return await ctx.step("transfer", transfer, once=str(n))


@clerk.skill
async def write(n: int, ctx: Context) -> int:
    return int(await ctx.generate(str(n)))


@rival.skill
async def note(n: int, ctx: Context) -> int:
    await ctx.memory.remember(f"The square of {n} is {n * n}.")
    return n * n


@clerk.skill
@rival.skill
async def linger(n: int) -> int:
    """Its first run lasts until its process is killed."""
    again = f"lingered {n} " in Path("deeds").read_text()
    did("lingered", n, os.getpid(), time.monotonic())
    return n * n if again else await asyncio.Future()
