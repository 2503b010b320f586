from typing import Any

from folkmoot import Agent, Context, FolkmootError

clerk = Agent("clerk")
watcher = Agent("watcher")
seen = []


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


@watcher.on("memory.team")
async def changed(change: dict, ctx: Context) -> None:
    try:
        facts = await ctx.memory.list(change["scope"], ids=change["ids"])
        seen.append((change["change"], [fact.text for fact in facts]))
    except FolkmootError as error:
        seen.append((change["scope"], error.code))
