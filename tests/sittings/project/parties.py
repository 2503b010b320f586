"""Parties that answer what a test has put in ANSWERS, so that no input gives an answer away."""

from typing import Any

from folkmoot import Agent, Context

ANSWERS = {}
RUNS = []

party, bystander, prier = Agent("party"), Agent("bystander"), Agent("prier")


async def answer(input: Any, ctx: Context) -> Any:
    def look():
        RUNS.append(ctx.agent)
        if isinstance(own := ANSWERS[ctx.agent], Exception):
            raise own
        return own

    return await ctx.step("look", look)


for name in ("update", "reading", "salary", "proposal", "wishes", "guarded", "rationed", "sworn"):
    party.skill(name=name)(answer)
bystander.skill(name="update")(answer)


@party.skill
async def estimate(ctx: Context) -> float:
    return float(await ctx.generate(f"Our books say {ANSWERS[ctx.agent]}. What will we need?"))


@prier.skill
async def pry(skill: str, ctx: Context) -> Any:
    return await ctx.ask(skill)
