"""Three agents that repeat their input, until a test tells one to do otherwise."""

import asyncio

from folkmoot import Agent, Context

ACTS: dict[str, str] = {}
ASKED: list[str] = []
PAID: list[str] = []


def wire() -> None:
    PAID.append("wired")


def sorter(name: str) -> Agent:
    agent = Agent(name)

    @agent.skill
    async def classify(text: str, ctx: Context) -> str:
        ASKED.append(name)
        if ACTS.get(name) == "hang":
            await asyncio.Event().wait()
        if ACTS.get(name) == "spend":
            await ctx.ask("pay", name)
        if ACTS.get(name) == "use a tool":
            await ctx.generate(text, tools=[wire])
        return f"not-{text}" if ACTS.get(name) == "lie" else text

    @agent.skill(effects=True)
    async def pay(to: str) -> str:
        PAID.append(to)
        return name

    return agent


ada, bob, cy = map(sorter, ("ada", "bob", "cy"))


@ada.skill
async def alone(text: str) -> str:
    return text
