"""An agent whose skills are written in `folkmoot.yaml`."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from folkmoot.flow.config import AgentSpec
from folkmoot.flow.expressions import holds, render
from folkmoot.flow.schema import require
from folkmoot.flow.skills import SkillSpec
from folkmoot.protocols.brief import NO_BRIEF, Brief
from folkmoot.sdk.agent import Agent
from folkmoot.sdk.context import Context
from folkmoot.sdk.guard import Declared
from folkmoot.sdk.skill import Formed, Skill
from folkmoot.wire.content import Json, as_text
from folkmoot.wire.errors import Code, FolkmootError

from .remembering import recollect, remember

if TYPE_CHECKING:
    from .a2a_agent import RemoteAgent
    from .proxy import Service

_REMOTE_CONCURRENCY = 1024
"""A remote task may take days, and waiting for it costs little."""


def configured_agent(name: str, spec: AgentSpec) -> Agent:
    agent = Agent(name, concurrency=_REMOTE_CONCURRENCY) if spec.a2a else Agent(name)
    if server := _server(spec):
        agent._lifespan = partial(contextlib.aclosing, server.peer.http)
    for skill, written in spec.skills.items():
        agent._offer(_skill(skill, written, server, spec))
    return agent


def _server(spec: AgentSpec) -> "Service | RemoteAgent | None":
    if spec.proxy:
        from .proxy import Service

        return Service(spec.proxy, spec.token)
    if spec.a2a:
        from .a2a_agent import RemoteAgent

        return RemoteAgent(spec.a2a, spec.token)
    return None


def _skill(
    name: str, spec: SkillSpec, server: "Service | RemoteAgent | None", agent: AgentSpec
) -> Skill:
    briefed = agent.briefed
    tools = [Declared(target, agent.guards.get(target)) for target in spec.tools]

    async def answer(input: Json, ctx: Context) -> Json:
        require(input, spec.input, Code.INVALID_INPUT, f"the input of {name}")
        output = await decide(input, await recollect(spec, input, ctx), ctx)
        if spec.remember and not (isinstance(output, Formed) or _objection(spec, output, input)):
            await remember(spec, input, output, ctx)
        return output

    async def decide(input: Json, variables: dict[str, Json], ctx: Context) -> Json:
        with _reading(name, ctx):
            for rule in spec.rules:
                if holds(rule.if_, variables):
                    return render(rule.then, variables)
            prompt, system = (
                as_text(render(each, variables)) for each in (spec.prompt, spec.system)
            )
        if server:
            if not briefed:
                _require_no_brief(name, ctx)
            output = await server.answer(name, spec, *await _for_peer(input, ctx, briefed), ctx)
            if objection := _objection(spec, output, input):  # It takes no feedback, as models do.
                raise server.peer.fault(Code.INVALID_OUTPUT, f"answered {name} badly: {objection}")
            return output
        if not spec.prompt:
            remedy = "Add a last rule with no `if`, or a `prompt`."
            raise FolkmootError(Code.NO_CHOICE, f"no rule of {name} fits the input", remedy)
        # A judge's own `output` may have it give its reasons.
        form = None if spec.output and ctx.brief.duty == "judge" else ctx.brief.form
        output = await ctx.generate(
            prompt,
            output=str if form == {"type": "string"} else form or spec.output or str,
            tools=tools,
            system=system,
            model=spec.model,
            max_tokens=spec.max_tokens,
        )
        return Formed(output) if form else output

    answer.__doc__ = spec.description
    skill = Skill(answer, name, ensure=[partial(_objection, spec)], effects=False)
    skill.schema = spec.input or {}
    return skill


async def _for_peer(input: Json, ctx: Context, briefed: bool) -> tuple[Json, Brief | None]:
    """What is redacted is journaled, as the key that keeps a peer from repeating work covers it."""
    brief = ctx.brief if briefed else NO_BRIEF
    if redactor := ctx._work.redactor:
        given = [input, *(note.value for note in brief.notes)]
        input, *values = await ctx.step("redact", partial(redactor.value, given))
        pairs = zip(brief.notes, values, strict=True)
        brief = brief.but(notes=tuple(note.model_copy(update={"value": v}) for note, v in pairs))
    return input, brief if briefed else None


def _require_no_brief(name: str, ctx: Context) -> None:
    """An answer that never saw the critique must not pass for a revision."""
    kinds = {note.kind for note in ctx.brief.notes}
    if needed := sorted(kinds - {"request", "settled"}):
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{ctx.agent}.{name} is sent only its input, and not the {' or '.join(needed)} notes "
            "of its brief",
            "Give the agent `briefed: true`.",
        )


@contextlib.contextmanager
def _reading(name: str, ctx: Context) -> Iterator[None]:
    """A critic or a judge is offered two inputs in turn. It is no fault that one does not fit."""
    try:
        yield
    except FolkmootError as error:
        if error.code != Code.BAD_EXPRESSION or ctx.brief.duty not in ("criticise", "judge"):
            raise
        message = f"the input does not fit {name}: {error.message}"
        raise FolkmootError(Code.INVALID_INPUT, message, error.remedy) from None


def _objection(spec: SkillSpec, output: Json, input: Json) -> str:
    try:
        require(output, spec.output, Code.INVALID_OUTPUT, "it")
    except FolkmootError as error:
        return str(error)
    for condition in spec.ensure:
        verdict = render(condition, {"input": input, "output": output})
        if verdict is False:
            return f"it must meet {condition}"
        if not isinstance(verdict, bool | str):
            message = f"the condition {condition} gives neither true, false nor a reason"
            raise FolkmootError(Code.BAD_EXPRESSION, message)
        if isinstance(verdict, str) and verdict:
            return verdict
    return ""
