"""The simulated project's agents, and the world outside that their calls and effects reach."""

import asyncio
from collections import Counter
from contextvars import ContextVar
from dataclasses import dataclass

from folkmoot import Agent, Context, FolkmootError
from folkmoot.models import prompt_bytes
from simulation.loop import running

thinker, teller = Agent("thinker", concurrency=2), Agent("teller", concurrency=2)

_making: ContextVar["Attempt"] = ContextVar("making")


@dataclass(slots=True)
class Attempt:
    """One run of a skill comes to one of its calls."""

    agent: str
    span: str
    name: str
    journaled_to: int
    """Where the agent's journals ended just before."""
    made: bool = False
    result: object = None


class Outside:
    """A model server and a bank. They remember all that was asked of them."""

    def __init__(self, world):
        self.attempts = []
        self.paid = Counter()
        self._paying = []
        self._world = world

    async def call(self, ctx, name, make):
        span, end = ctx.traceparent.split("-")[2], self._world.journals_end(ctx.agent)
        self.attempts.append(attempt := Attempt(ctx.agent, span, name, end))
        _making.set(attempt)
        attempt.result = await make()
        return attempt.result

    async def draw(self):
        """Never the same twice, so that a call which repeats can be told from its replay."""
        _making.get().made = True
        await self._take_time("a call")
        return self._world.dice.getrandbits(40)

    async def send(self, body, on_text=None):
        """As a model's client."""
        text = str(await self.draw())
        written = min(body["max_tokens"], self._world.dice.choice((5, 30, 60)))
        usage = {"prompt_tokens": prompt_bytes(body) // 3, "completion_tokens": written}
        return {"choices": [{"message": {"content": text}}], "usage": usage}

    async def pay(self, key):
        _making.get().made = True
        self._paying.append(payment := (key, running.get()))
        try:
            await self._take_time(f"paying {key}")
            if (luck := self._world.dice.random()) < 0.05:
                raise FolkmootError("declined", "the bank said no")
            if luck < 0.1:
                raise OSError("the request was lost")
            self.paid[key] += 1
            self._world.note(f"PAYS {key}")
            await self._world.hazard(f"having paid {key}", weight=4)
            if luck < 0.15:
                raise OSError("the receipt was lost")
            return f"receipt {key}"
        finally:
            self._paying.remove(payment)

    def receipt(self, key):
        """The truth, or an error while a process that lives is in the middle of that payment."""
        if any(paying == key and not life.dead for paying, life in self._paying):
            raise OSError("the payment is pending")
        return f"receipt {key}" if self.paid[key] else None

    async def _take_time(self, what):
        dice = self._world.dice
        await asyncio.sleep(dice.uniform(1, 5) if dice.random() < 0.03 else dice.random() / 50)
        await self._world.hazard(what, weight=4)


def outside():
    return running.get().outside


@thinker.skill
async def think(input: dict, ctx: Context) -> int:
    answer = await outside().call(ctx, "default", lambda: ctx.generate("Think.", max_tokens=60))
    return int(answer) % 2


@thinker.skill
async def fetch(input: dict, ctx: Context) -> int:
    drawn = await outside().call(ctx, "fetch", lambda: ctx.step("fetch", outside().draw))
    if drawn % 4 == 0:
        raise RuntimeError("it was not found")
    return drawn % 2


@thinker.skill
async def relay(input: dict, ctx: Context) -> int:
    await outside().call(ctx, "before", lambda: ctx.step("before", outside().draw))
    await ctx.ask(input["to"], input)
    return 1


@thinker.skill
async def announce(input: dict, ctx: Context) -> int:
    await ctx.emit("news", {})
    return 1


@teller.on("news")
async def note(news: dict, ctx: Context) -> None:
    await outside().call(ctx, "note", lambda: ctx.step("note", outside().draw))


@teller.skill(effects=True)
async def pay(input: dict, ctx: Context) -> str:
    bank, key = outside(), input["key"]

    async def cause():
        return await bank.pay(key)

    async def check():
        return bank.receipt(key)

    checked = check if input["checked"] else None
    return await bank.call(ctx, "pay", lambda: ctx.step("pay", cause, once=key, check=checked))
