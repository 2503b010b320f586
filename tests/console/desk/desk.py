"""A help desk that votes, prompts a model, pays, fails and loses track."""

from folkmoot import Agent, Context, FolkmootError
from folkmoot.monitoring import Detector, Finding, Series, Work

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


class Sulks(Detector):
    def began(self, work: Work):
        if work.task == "sulk" and work.counts:
            series = Series(label=work.input, values=[1, 2, 1, 8, 9], usual=1.5, change=3)
            said = {"reason": "it sulks", "quotes": {work.task: work.input}, "series": series}
            yield Finding(kind="sulky", agent=work.agent, skill="complain", **said)
