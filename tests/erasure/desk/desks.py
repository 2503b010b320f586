import asyncio
import logging
import os
import sys
from pathlib import Path

from folkmoot import Agent, Context

clerk, rival, till = Agent("clerk"), Agent("rival"), Agent("till")


def note(line):
    with Path(os.environ["NOTES"]).open("a") as notes:
        print(line, file=notes)


@clerk.skill
@rival.skill
def reply(text: str) -> str:
    note("replied")
    print("reading", f"a letter:\n{text}")
    print(text, file=sys.stderr)
    logging.getLogger(__name__).warning("unhappy: %s", text)
    return f"Sorry that {text}"


@clerk.skill
@rival.skill
def judge(text: str) -> str:
    return text[:40]


@clerk.skill
def choke(text: str):
    raise ValueError(text)


@clerk.skill
def tidy(text: str):
    note("tidied")


@clerk.skill
async def hang(text: str):
    await asyncio.Future()


@clerk.skill
async def pass_on(text: str, ctx: Context):
    await ctx.emit("com.example.noted", text)


@rival.on("com.example.noted")
async def follow_up(text: str, ctx: Context):
    await ctx.ask("remind", text)


@till.skill(effects=True)
async def refund(text: str, ctx: Context) -> str:
    def pay():
        note("paid")
        return f"paid for {text}"

    return await ctx.step("pay", pay, once=f"refund-{len(text)}")
