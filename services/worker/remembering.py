"""What a skill in `folkmoot.yaml` reads from memory before it answers, and writes after."""

from folkmoot.flow.expressions import render
from folkmoot.flow.skills import SkillSpec
from folkmoot.sdk.context import Context
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import MEMORY


async def recollect(spec: SkillSpec, input: Json, ctx: Context) -> dict[str, Json]:
    """The variables of the skill's rules and prompt."""
    variables = {"input": input}
    if spec.history:
        model = spec.model if spec.prompt else None
        history = await ctx.memory.history(**render(spec.history, variables), model=model)
        variables["history"] = history.text
    if spec.recall:
        found = await ctx.ask(f"{MEMORY}.recall", render(spec.recall, {"input": input}))
        variables["recalled"] = found["text"]
    return variables


async def remember(spec: SkillSpec, input: Json, output: Json, ctx: Context) -> None:
    """A fact whose text comes out blank is not written."""
    for fact in render(list(spec.remember), {"input": input, "output": output}):
        if str(fact["text"] or "").strip():
            await ctx.ask(f"{MEMORY}.remember", fact)
