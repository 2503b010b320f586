"""Two rivals that bid to word a reply, each in its own house style.

A small model invents things when it is asked to answer a customer, so it only edits an answer
that the bank has approved.
"""

from pydantic import BaseModel

from folkmoot import Agent, Context

warm = Agent("warm")
formal = Agent("formal")


class Brief(BaseModel):
    approved: str


@warm.skill(name="draft")
async def draft_warmly(brief: Brief, ctx: Context) -> str:
    """Word the approved answer as a friendly note."""
    return await edit(
        ctx,
        system="You copy-edit a bank's messages. Change as little as possible.",
        prompt=f'Start with "Thanks for getting in touch!", then say: "{brief.approved}"',
    )


@formal.skill(name="draft")
async def draft_formally(brief: Brief, ctx: Context) -> str:
    """Word the approved answer as a formal notice."""
    return await edit(
        ctx,
        system="You are a copy editor. Reply with the edited text only.",
        prompt=f'Make this slightly more formal, keeping every fact: "{brief.approved}"',
    )


async def edit(ctx: Context, system: str, prompt: str) -> str:
    text = await ctx.generate(prompt, system=system, max_tokens=48, temperature=0)
    # Models tend to hand the quotation marks back, and to break lines at will.
    return " ".join(text.split()).strip('"')
