"""Skills that stop midway until the file `upgraded` exists, and note in `deeds` what they do."""

import asyncio
import os
from pathlib import Path

from folkmoot import Agent, Context, FolkmootError

clerk, rival = Agent("clerk"), Agent("rival")


def did(what):
    with Path("deeds").open("a") as deeds:
        print(what, file=deeds)
    return what


async def midway(ctx):
    if not Path("upgraded").exists():
        did(f"stopped {ctx.task}")
        await asyncio.Future()


@clerk.skill
@rival.skill
async def square(n: int) -> int:
    return n * n


@clerk.skill
async def refuse():
    raise FolkmootError("no_such_order", "there is no order 7")


@clerk.skill
async def write(ctx: Context):
    rate = await ctx.step("rate", lambda: did(f"rated {ctx.task}"))
    text = await ctx.generate("Write to the customer.")
    number = await ctx.generate("How many?", output=int)
    asked = await ctx.ask("rival.square", 5)
    await midway(ctx)
    return [rate, text, number, asked]


@clerk.skill
async def pay(key: str, ctx: Context):
    def transfer():
        receipt = did(f"paid {key}")
        return os._exit(1) if key == "cut short" else receipt

    return await ctx.step("transfer", transfer, once=key)


@clerk.skill
@rival.skill
async def ponder(n: int, ctx: Context) -> int:
    await ctx.step("ponder", lambda: did(f"pondered {ctx.task} {ctx.agent} {n}"))
    if ctx.agent == "rival" and n:
        await midway(ctx)
    return n + 1


@rival.skill
async def criticise(answer: int, ctx: Context) -> str:
    await midway(ctx)
    return "OK"


@clerk.skill
async def note(text: str, ctx: Context) -> None:
    await ctx.memory.remember(text)


@clerk.skill
async def recall(question: str, ctx: Context) -> str:
    return (await ctx.memory.recall(question)).text
