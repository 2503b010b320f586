"""A project whose agents answer whatever the input tells each of them to."""

import contextlib
import io

import yaml

from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.audit.history import History
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.auditing.explaining import _story
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox

AGENTS = """
import json
from typing import Any
from folkmoot import Agent, Context, FolkmootError

member, modest = Agent("member"), Agent("modest")

@member.skill
async def say(script: dict[str, Any], ctx: Context) -> Any:
    if ctx.agent not in script:
        raise FolkmootError("no_comment", "it has nothing to say")
    if script[ctx.agent] == "...":
        await ctx.ask("pause")
    return script[ctx.agent]

@member.skill
async def swell(script: dict[str, Any], ctx: Context) -> Any:
    # Answers that no input could hold.
    match script.get(ctx.agent):
        case "long":
            return "x" * 524_200
        case "deep":
            return json.loads("[" * 63 + "]" * 63)
        case "scattered":
            return {f"{ctx.agent} {n}".ljust(200, "x"): 0.005 for n in range(100)}
    return await say(script, ctx)

@member.skill
async def bid(jobs: list[dict[str, Any]], ctx: Context) -> Any:
    if jobs[0].get(ctx.agent) == "...":
        await ctx.ask("pause")
    if jobs[0].get(ctx.agent) == "stall":
        await ctx.ask("stall")
    return jobs[0].get("answers", {}).get(ctx.agent, [job.get(ctx.agent) for job in jobs])

@member.skill
@modest.skill(capability=0.5)
async def name(ctx: Context) -> str:
    return ctx.agent

@member.skill
async def fence(resource: str, ctx: Context) -> int:
    return ctx.fence(resource)

@member.skill
async def relay(resource: str, ctx: Context) -> int:
    return await ctx.ask("fence", resource)
"""


def write(folder, owners, flows, **more):
    """`owners` gives each agent's. An agent that is told "..." stays silent."""
    runs = {name: "members:modest" if name == "modest" else "members:member" for name in owners}
    agents = {name: {"run": runs[name], "owner": owner} for name, owner in owners.items()}
    flows = {name: {"steps": steps} for name, steps in {"pause": {"wait": "1d"}, **flows}.items()}
    config = {"version": 1, "agents": agents, "flows": flows, **more}
    (folder / "members.py").write_text(AGENTS)
    (folder / "folkmoot.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder


class Hall(Sandbox):
    def __init__(self, folder, owners, flows, **more):
        super().__init__(write(folder, owners, flows, **more))

    async def decide(self, flow, input=None, **options):
        """The task, which must verify however it ended."""
        task = await self.run(flow, input, **options)
        verdict = await self.verify(task.id)
        assert verdict.verdict == "verified", verdict
        return task

    async def sweep(self, attempt, full):
        """Kill whoever writes a journal entry of an attempt, before it and after. With `full`
        that is each entry in turn, and otherwise a few."""
        before, crashed = self.appends, len(self.crashed)
        expected = await attempt()
        entries = self.appends - before
        for n in range(1, entries + 1) if full else (2, entries - 1):
            for crash in (self.crash_before, self.crash_after):
                crash(self.appends + n)
                assert await attempt() == expected, (crash.__name__, n)
        assert len(self.crashed) > crashed


def record_of(moot, task):
    project = moot._stack.project
    with Archive.open(project.archive) as archive:
        return archive.record(task), load_root(root_file(project))


def told(moot, task):
    return [(event.agent, event.did) for event in explain(*record_of(moot, task)).events]


async def story(moot, task):
    """As the command line tells it."""
    await moot.idle()
    await moot.get(task.id)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        _story(explain(*record_of(moot, task.id)))
    return printed.getvalue()


def replayed(moot, task, **what_if):
    return Counterfactual(Transcript(History(*record_of(moot, task))), WhatIf(**what_if)).report()
