"""`handoff: kv` from end to end, with the real inference service and model."""

import asyncio
import signal

import httpx2
import pytest
from stack import Stack, until

from folkmoot.project.keys import load_keys
from folkmoot.wire.content import token

pytest.importorskip("torch", reason="local models need the extra: pip install 'folkmoot[local]'")

CONFIG = """
version: 1
models:
  default: {local: HuggingFaceTB/SmolLM2-135M-Instruct}
services:
  inference: {dtype: float32}
agents:
  clerk: {run: "agents:clerk", owner: shop}
flows:
  reviewed: {steps: {review: answer, critic: check, rounds: 1, handoff: kv, latent: 2}}
  selected: {steps: {select: answer, n: 3, handoff: kv, latent: 2}}
  debated: {steps: {debate: [answer, guess], rounds: 1, handoff: kv}}
  relayed: {steps: {review: recall, critic: confide, rounds: 1, handoff: kv, latent: 0}}
"""
AGENTS = """
import asyncio
from pathlib import Path

from folkmoot import Agent, Context

clerk = Agent("clerk")

@clerk.skill
async def answer(question: str, ctx: Context) -> str:
    return await ctx.generate(question, max_tokens=10)

@clerk.skill
async def check(question: str, ctx: Context) -> str:
    return await ctx.generate("Is that right?", max_tokens=4)

@clerk.skill
async def guess(question: str, ctx: Context) -> str:
    return await ctx.generate(question, output={"const": "Lyon"})

@clerk.skill
async def confide(question: str, ctx: Context) -> str:
    return await ctx.generate("Name my cat.", output={"const": "Your cat is called Zebulon."})

@clerk.skill
async def recall(question: str, ctx: Context) -> str:
    if ctx.brief.duty == "revise":
        Path("revising").touch()
        while not Path("go").exists():
            await asyncio.sleep(0.05)
    names = [f"Your cat is called {name}." for name in ("Tom", "Zebulon", "Felix")]
    return await ctx.generate(question, output={"enum": names if ctx.brief.duty else ["Hm."]})
"""
CAPITAL = "What is the capital of France?"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("handoff"), CONFIG, agents=AGENTS) as stack:
        yield stack


def calls(stack, task):
    events = stack.cli("explain", task, "--json").json["events"]
    return [event for event in events if event["act"] == "generate"]


async def test_each_pattern_answers_by_cache_and_verifies(stack):
    async with stack.connect() as moot:
        names = "reviewed", "selected", "debated"
        tasks = await asyncio.gather(*(moot.run(name, CAPITAL) for name in names))
        assert [task.state for task in tasks] == ["done"] * 3, tasks
    assert "Paris" in tasks[0].output
    assert "Paris" in tasks[1].output
    assert {line["verdict"] for line in stack.cli("verify", "--all", "--json").lines} == {
        "verified"
    }

    draft, critique, revision = calls(stack, tasks[0].id)
    written = [each["content"]["completion"]["output_tokens"] for each in (draft, critique)]
    assert written == [0, 0]
    assert critique["cached_tokens"] >= draft["tokens"]
    assert revision["cached_tokens"] >= critique["tokens"]


async def test_a_cache_outlives_a_crash_but_not_erasure(stack, full):
    async with stack.connect() as moot:
        task = await moot.submit("relayed", "What is my cat called?", subject="ana")
        await asyncio.to_thread(until, (stack.folder / "revising").exists)
        if full:  # Loading the model again is costly.
            dead = stack.kill("inference", signal.SIGKILL)
            until(lambda: set(stack.pids("inference", "running")) - {dead})
        (stack.folder / "go").touch()
        # Only the critic's cache tells the author the name.
        assert (await moot.wait(task.id)).output == "Your cat is called Zebulon."
    *_, critique, revision = calls(stack, task.id)
    assert revision["cached_tokens"] == (0 if full else critique["tokens"])

    def cached():
        body = {"model": revision["to"], "max_tokens": 1}
        body["messages"] = [{"role": "user", "content": "What is my cat called?"}]
        bearer = {"Authorization": f"Bearer {load_keys(stack.project, 'clerk').inference_token}"}
        url = f"{stack.project.inference_url}/chat/completions"
        reply = httpx2.post(url, json=body, headers=bearer, trust_env=False, timeout=120)
        return reply.json()["usage"]["prompt_tokens_details"]["cached_tokens"]

    assert cached() > 0
    assert stack.cli("erase", "--subject", "ana", "--json").json["state"] == "erased"
    assert cached() == 0
    assert token(task.id) in (stack.project.state / "inference" / "erased").read_text()
