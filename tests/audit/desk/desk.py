"""A help desk, whose agents note each run, and have whatever faults a test plants."""

import asyncio
import os
from pathlib import Path

from folkmoot import Agent, Context, FolkmootError

sorter, clerk, writer, till, lead = (Agent(n) for n in ("sorter", "clerk", "writer", "till", "go"))


def ran(ctx, what):
    """Notes that a skill has run, and gives the fault that the test has planted in its agent."""
    with Path(os.environ["RAN"]).open("a") as log:
        print(f"{ctx.agent}.{what}", file=log)
    faults = Path(os.environ["RAN"]).with_name("faults")
    planted = dict(line.split() for line in faults.read_text().splitlines())
    if planted.get(ctx.agent) == "raises":
        raise RuntimeError("out of order")
    return planted.get(ctx.agent)


@sorter.skill
async def classify(text: str, ctx: Context):
    return ran(ctx, "classify") or ("refund" if "money" in text else "other")


@clerk.skill
async def look_up(text: str, ctx: Context):
    fault = ran(ctx, "look_up")
    return {"cents": int(fault or 0) or await ctx.step("read", lambda: 100 * len(text))}


@clerk.skill
async def halve(n: int, ctx: Context):
    ran(ctx, "halve")
    return n // 2


@clerk.skill
async def flaky(ctx: Context):
    ran(ctx, "flaky")
    if Path(os.environ["RAN"]).read_text().count("flaky") % 2:
        raise RuntimeError("not this time")
    return "at last"


@clerk.skill
async def never(ctx: Context):
    await asyncio.Future()


@writer.skill
async def draft(topic: str, ctx: Context):
    return ran(ctx, "draft") or f"{await ctx.generate(f'Write about {topic}')} {topic}"


@till.skill(effects=True)
async def pay(cents: int, ctx: Context):
    ran(ctx, "pay")
    return await ctx.step("transfer", lambda: f"paid {cents}", once=ctx.task)


@till.skill(effects=True)
async def wire(ctx: Context):
    def lost():
        raise TimeoutError

    return await ctx.step("wire", lost, once=ctx.task)


@till.skill(effects=True)
async def order(n: int, ctx: Context):
    await ctx.step("count", lambda: n)
    return await ctx.step("send", lambda: f"ordered {n}", once="the order")


@lead.skill
async def settle(text: str, ctx: Context):
    ran(ctx, "settle")
    await ctx.emit("com.example.seen", text)
    try:
        return await ctx.ask("pay", (await ctx.ask("look_up", text))["cents"])
    except FolkmootError as error:
        return f"could not: {error.code}"


@clerk.on("com.example.seen")
async def seen(text: str, ctx: Context):
    ran(ctx, "seen")


@lead.skill
async def pass_on(ctx: Context):
    return await ctx.ask("never")


@till.skill
async def pay_each(receipts: dict, ctx: Context) -> None:
    for key, receipt in receipts.items():
        await ctx.step("pay", lambda receipt=receipt: receipt, once=key)
