import asyncio
import os
from functools import partial
from pathlib import Path

from folkmoot import Agent, Context, FolkmootError

clerk, till, rival = Agent("clerk"), Agent("till"), Agent("rival")
narrow = Agent("narrow", concurrency=1)


def write(line):
    with Path(os.environ["NOTES"]).open("a") as notes:
        print(line, file=notes)
    return line


@clerk.skill
async def note(line: str):
    return write(line)


@clerk.skill
def double(n: int) -> int:
    return n * 2


@clerk.skill
def grow(items: list[int]):
    items.append(len(items))
    return items


@clerk.skill
def secret():
    return "kept"


@clerk.skill
@rival.skill
def decline(name: str):
    write(name)
    raise FolkmootError("out_of_stock", "there is none left", data={"left": 0})


@clerk.skill(ensure=lambda answer, least: answer >= least or f"{answer} is under {least}")
async def offer(least: int, ctx: Context) -> int:
    return int(ctx.feedback.split()[0]) + 1 if ctx.feedback else 1


@clerk.skill
async def count(ctx: Context):
    for n in range(3):
        await ctx.progress({"done": n})
    await ctx.step("settle", lambda: None)


@clerk.skill
async def relay(name: str, ctx: Context):
    return await ctx.ask("linger", name)


@clerk.skill
async def linger(name: str):
    write(f"{name} began")
    try:
        await asyncio.Future()
    finally:
        write(f"{name} stopped")


@clerk.skill
async def ping(ctx: Context):
    write(f"{ctx.task} ping")
    return await ctx.ask("pong")


@narrow.skill
async def pong(ctx: Context):
    return await ctx.ask("ping")


@narrow.skill
async def factorial(n: int, ctx: Context) -> int:
    return n * await ctx.ask("factorial", n - 1) if n else 1


@narrow.skill
async def alone(name: str):
    write(f"{name} in")
    await asyncio.sleep(0.02)
    write(f"{name} out")


@narrow.skill
@rival.skill(name="pry")
async def confide(ctx: Context):
    return await ctx.ask("secret")


@clerk.skill
async def announce(what: str, ctx: Context):
    await ctx.emit("com.example.said", what)


@narrow.on("com.example.said")
@rival.on("com.example.said")
async def listen(what: str, ctx: Context):
    write(f"{ctx.agent} heard {what}")
    assert ctx.agent != "narrow"


@till.skill
async def pay(key: str, ctx: Context):
    return await ctx.step("pay", lambda: write(f"{key} paid for {ctx.task}"), once=key)


@till.skill
@rival.skill(capability=0.1)
async def pay_then_trip(key: str, ctx: Context):
    await ctx.step("pay", lambda: write(f"{key} paid"), once=key)
    write(f"{key} tripped {ctx.agent}")
    raise RuntimeError("tripped")


def time_out_once(key):
    write(f"{key} sent")
    if Path(os.environ["NOTES"]).read_text().count(f"{key} sent") == 1:
        raise TimeoutError
    return "second receipt"


@till.skill
async def doubtful(key: str, ctx: Context):
    return await ctx.step("send", lambda: time_out_once(key), once=key)


@till.skill
async def checked(key: str, ctx: Context):
    return await ctx.step("send", lambda: time_out_once(key), once=key, check=lambda: "found")


@till.skill
async def batch(keys: list[str], ctx: Context):
    sends = [ctx.step("send", partial(time_out_once, key), once=key, check=list) for key in keys]
    return await asyncio.gather(*sends)


@clerk.skill
async def petition(what: str, ctx: Context):
    await ctx.emit("com.example.petition", what)


@till.skill(effects=False)
async def undeclared(ctx: Context):
    await ctx.step("pay", lambda: write("undeclared"), once="k")
