"""An agent that behaves as well or as badly as its input tells it to."""

import asyncio
from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from folkmoot import Agent, Context, FolkmootError

agent = Agent("rogue")
locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
both = asyncio.Barrier(2)
hanging: list[str] = []


class Job(BaseModel):
    answer: Any = None
    calls: int = 0
    words: int = 10
    fail: bool = False
    hang: bool = False


@agent.skill
async def serve(job: Job, ctx: Context) -> Any:
    for _ in range(job.calls):
        await ctx.generate("word " * job.words)
    if job.fail:
        raise FolkmootError("model_failed", "the model is down")
    if job.hang:
        hanging.append(ctx.agent)
        await asyncio.Event().wait()
    return job.answer


@agent.skill
async def say(says: dict, ctx: Context) -> Any:
    return says.get(ctx.agent)


@agent.skill
async def argue(says: dict, ctx: Context) -> str:
    """`eve` repeats whatever she is shown."""
    return (ctx.agent == "eve" and ctx.brief.last("argument")) or says[ctx.agent]


@agent.skill
async def pass_on(turn: dict, ctx: Context) -> None:
    other = "bob" if ctx.agent == "ann" else "ann"
    await ctx.ask(f"{other}.pass_on", {**turn, "n": turn["n"] + turn["step"]})


@agent.skill
async def nag(whom: str, ctx: Context) -> None:
    for _ in range(12):
        await ctx.ask(f"{whom}.serve", {})


@agent.skill
async def borrow(lender: str, ctx: Context) -> None:
    """Holds its own lock while it asks for another's, once that one is held too."""
    async with locks[ctx.agent]:
        await both.wait()
        await ctx.ask(f"{lender}.lend_out", None)


@agent.skill
async def lend_out(_: None, ctx: Context) -> None:
    hanging.append(ctx.agent)
    async with locks[ctx.agent]:
        pass
