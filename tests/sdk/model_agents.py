"""An agent for test_models.py."""

import asyncio
import contextlib
import sys
from pathlib import Path

from pydantic import BaseModel

from folkmoot import Agent, Context, Mcp

thinker = Agent("thinker")


class Total(BaseModel):
    total: int


def note(what):
    with Path("done.log").open("a") as log:
        print(what, file=log)


def divide(a: int, b: int = 1) -> int:
    """Divide a by b."""
    return a // b


async def pay(order: str, ctx: Context) -> str:
    """Pay for an order."""
    await ctx.step("pay", lambda: note(f"paid {order}"), once=order)
    note(f"ran {order}")
    return await ctx.generate("number")


@thinker.skill
async def say(model: str, ctx: Context):
    return await ctx.generate("Hello", model=model)


@thinker.skill
async def crowd(ctx: Context):
    return await asyncio.gather(*(ctx.generate("Hello", model="narrow") for _ in range(3)))


@thinker.skill
async def spend(ctx: Context):
    while True:
        await ctx.generate("Hello", model="dear")


@thinker.skill
async def spend_by_client(ctx: Context):
    messages = [{"role": "user", "content": "Hello"}]
    while True:
        async for _ in await ctx.model.chat.completions.create(
            model="dear", messages=messages, stream=True
        ):
            pass


@thinker.skill
async def work_out(ctx: Context) -> Total:
    return await ctx.generate("Work", tools=[divide, "clerk.size"], output=Total, max_rounds=6)


@thinker.skill
async def use_mcp(server: dict, ctx: Context):
    server = server or {"command": [sys.executable, "mcp_server.py"]}
    return await ctx.generate("Add", tools=[Mcp(**server, only=["add"])])


@thinker.skill
async def settle_up(ctx: Context):
    pieces = [text async for text in ctx.stream("number")]
    paid = await ctx.generate("pay", tools=[pay])
    return ["".join(pieces), paid, await ctx.generate("number"), await ctx.generate("hold")]


@thinker.skill
async def first_word(ctx: Context):
    async with contextlib.aclosing(ctx.stream("Count to a hundred.", model="small")) as stream:
        return await anext(stream)


@thinker.skill
async def capital(ctx: Context):
    question, small = "What is the capital of France?", {"model": "small", "max_tokens": 12}
    return {
        "plain": await ctx.generate(question, **small),
        "pieces": [text async for text in ctx.stream(question, **small)],
        "typed": await ctx.generate("Is Paris in France?", output=bool, **small),
    }
