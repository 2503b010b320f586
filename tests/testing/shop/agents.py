import asyncio
import os
from pathlib import Path

from pydantic import BaseModel

from folkmoot import Agent, Context

clerk, payer = Agent("clerk"), Agent("payer")
paid: list[str] = []
paying, may_pay = asyncio.Event(), asyncio.Event()


class Mood(BaseModel):
    angry: bool


@clerk.skill
def surroundings() -> list[str]:
    return [Path.cwd().name, os.environ.get("GREETING", "")]


@clerk.skill
async def nap(seconds: float) -> str:
    await asyncio.sleep(seconds)
    return "rested"


@clerk.skill
async def relay(flow: str, ctx: Context) -> object:
    return await ctx.ask(flow)


@clerk.skill
async def reply(text: str, ctx: Context) -> str:
    return await ctx.generate(text)


@clerk.skill
async def mood(text: str, ctx: Context) -> Mood:
    return await ctx.generate(text, output=Mood)


@payer.skill
async def pay(order: str, ctx: Context) -> object:
    async def transfer() -> str:
        paid.append(order)
        return "receipt"

    async def look() -> str | None:
        return "receipt" if order in paid else None

    return await ctx.step("transfer", transfer, once=order, check=look)


@payer.skill
async def pay_slowly(order: str, ctx: Context) -> object:
    async def transfer() -> str:
        paying.set()
        await may_pay.wait()
        paid.append(order)
        return "receipt"

    return await ctx.step("transfer", transfer, once=order)
