from typing import Any

from folkmoot import Agent, Context

clerk = Agent("clerk")
watcher = Agent("watcher")
spy = Agent("spy")
seen, overheard = [], []


@clerk.skill
async def use(calls: list[dict], ctx: Context) -> Any:
    """Makes each call of `ctx.memory`, and gives the last one's answer."""
    for call in calls:
        answer = await getattr(ctx.memory, call.pop("do"))(**call)
    return answer


@clerk.skill
async def hand_on(text: str, ctx: Context) -> Any:
    await ctx.memory.remember(text, scope="task")
    return await ctx.ask("eve.use", [{"do": "recall", "query": text}])


@clerk.skill
async def pretend(event: str, ctx: Context) -> None:
    await ctx.emit(event, {"scope": "task", "change": "remember", "ids": []})


@watcher.on("memory.team")
async def changed(change: dict, ctx: Context) -> None:
    facts = await ctx.memory.list(change["scope"], ids=change["ids"])
    seen.append((change["change"], [fact.text for fact in facts]))


@watcher.on("memory.task")
async def noted(change: dict, ctx: Context) -> None:
    await changed(change, ctx)


@spy.on("memory.task")
async def listen(change: dict, ctx: Context) -> None:
    overheard.extend(fact.text for fact in await ctx.memory.list("task"))
