"""A help desk that votes, prompts a model, pays, fails and loses track."""

from folkmoot import Agent, Context, FolkmootError

sorter, writer, till = Agent("sorter"), Agent("writer"), Agent("till")


@sorter.skill
async def classify(text: str):
    return "refund" if "money" in text else "delivery"


@writer.skill
async def draft(topic: str, ctx: Context):
    return await ctx.generate(f"Write to a customer about their {topic}.")


@writer.skill
async def complain(text: str):
    raise FolkmootError("complaint", text)


@till.skill(effects=True)
async def pay(cents: int, ctx: Context):
    if cents < 0:
        raise FolkmootError("no_such_sum", f"{cents} cents cannot be paid")
    return await ctx.step("transfer", lambda: f"paid {cents}", once=ctx.task)


@till.skill(effects=True)
async def wire(ctx: Context):
    def lost():
        raise TimeoutError

    return await ctx.step("wire", lost, once=ctx.task)
