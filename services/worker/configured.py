"""An agent whose skills are written in `folkmoot.yaml`."""

from collections.abc import Mapping
from functools import partial

from folkmoot.flow.expressions import holds, render
from folkmoot.flow.schema import require
from folkmoot.flow.skills import SkillSpec
from folkmoot.sdk.agent import Agent
from folkmoot.sdk.context import Context
from folkmoot.sdk.skill import Skill
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError


def configured_agent(name: str, skills: Mapping[str, SkillSpec]) -> Agent:
    agent = Agent(name)
    for skill, spec in skills.items():
        agent._offer(_skill(skill, spec))
    return agent


def _skill(name: str, spec: SkillSpec) -> Skill:
    async def answer(input: Json, ctx: Context) -> Json:
        require(input, spec.input, Code.INVALID_INPUT, f"the input of {name}")
        variables = {"input": input}
        for rule in spec.rules:
            if holds(rule.if_, variables):
                return render(rule.then, variables)
        if not spec.prompt:
            remedy = "Add a last rule with no `if`, or a `prompt`."
            raise FolkmootError(Code.NO_CHOICE, f"no rule of {name} fits the input", remedy)
        return await ctx.generate(
            _text(render(spec.prompt, variables)),
            output=spec.output or str,
            tools=spec.tools,
            system=_text(render(spec.system, variables)),
            model=spec.model,
            max_tokens=spec.max_tokens,
        )

    answer.__doc__ = spec.description
    skill = Skill(answer, name, ensure=[partial(_objection, spec)], effects=False)
    skill.schema = spec.input or {}
    return skill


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


def _text(value: Json) -> str:
    return value if isinstance(value, str) else encode(value).decode()
