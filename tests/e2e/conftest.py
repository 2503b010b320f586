import json

import pytest
from model_server import ModelServer
from stack import Stack

CONFIG = """
    version: 1
    models:
      default: {url: "${env:MODEL_URL}"}
    agents:
      basic:  {run: "agents:basic", owner: core}
      keen:   {run: "agents:keen", owner: north}
      steady: {run: "agents:steady", owner: south}
      sybil1: {run: "agents:contrary", owner: crowd}
      sybil2: {run: "agents:contrary", owner: crowd}
      sybil3: {run: "agents:contrary", owner: crowd}
    flows:
      sums:
        input: {n: integer}
        steps:
          - parallel:
              - {id: twice, ask: double}
              - {id: big, ask: double, with: {n: "${input.n * 100}"}, if: "${input.n > 1}"}
        return: {twice: "${steps.twice}", big: "${steps.big}"}
      poll:
        steps:
          - {id: poll, vote: opinion}
          - {id: words, ask: compose, with: "${steps.poll.winner}"}
          - {id: by, ask: job}
        return: {poll: "${steps.poll}", words: "${steps.words}", by: "${steps.by}"}
      thrifty:
        budget: {tokens: 39}
        steps: [{ask: compose}, {ask: compose}, {ask: compose}]
      impatient:
        steps: [{ask: nap, timeout: 3s}]
"""

AGENTS = """
    import asyncio, pathlib, sys
    from pydantic import BaseModel
    from folkmoot import Agent, Context

    basic, keen, steady, contrary = map(Agent, ["basic", "keen", "steady", "contrary"])

    class Number(BaseModel):
        n: int

    @basic.lifespan
    async def resources():
        yield "shared"

    @basic.skill
    def double(number: Number) -> int:
        return number.n * 2

    @basic.skill
    async def echo(value):
        return value

    @basic.skill
    async def about(ctx: Context):
        return [ctx.agent, ctx.task, ctx.deps, pathlib.Path("agents.py").exists()]

    @basic.skill
    def misbehave(how: str) -> int:
        if how == "exit":
            sys.exit(3)
        if how == "stop":
            next(iter(()))
        return "text" if how == "lie" else 1 // 0

    @basic.skill
    async def nap():
        try:
            await asyncio.Future()
        finally:
            pathlib.Path("woken").touch()

    @basic.skill
    async def compose(topic, ctx: Context) -> str:
        return await ctx.generate(f"Say {topic}")

    @basic.skill
    async def count(ctx: Context) -> Number:
        return await ctx.generate("Count", output=Number)

    @keen.skill(name="job")
    @steady.skill(name="job", capability=0.7)
    async def job(ctx: Context):
        return ctx.agent

    @keen.skill(name="risky")
    @steady.skill(name="risky", capability=0.7)
    async def risky(ctx: Context):
        assert ctx.agent == "steady"
        return ctx.agent

    @keen.skill
    @steady.skill
    @contrary.skill
    async def opinion(ctx: Context):
        return "no" if ctx.agent.startswith("sybil") else "yes"
"""


def scripted(body):
    """Echoes the prompt. Asked for JSON, it gets it right at the second try."""
    if "response_format" not in body:
        return body["messages"][-1]["content"].upper()
    return json.dumps({"n": 3 if len(body["messages"]) > 1 else "three"})


@pytest.fixture(scope="module")
def model():
    with ModelServer(scripted) as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, model):
    """One stack a file, for the tests that kill nothing."""
    folder = tmp_path_factory.mktemp("shared")
    with Stack(folder, CONFIG, {"MODEL_URL": model.url}, agents=AGENTS) as stack:
        yield stack
