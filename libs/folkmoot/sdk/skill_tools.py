"""Another agent's skill, or a flow, as a tool."""

import asyncio

from folkmoot.flow.fields import suggest
from folkmoot.host.directory import HEARTBEAT_SECONDS, fetch_roster
from folkmoot.host.member import Member
from folkmoot.protocols.memory import contract_of
from folkmoot.sdk.tools import Tool, is_fatal
from folkmoot.sdk.work import Work
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

_LOOKS = 3
"""The roster may be a heartbeat or two behind an agent that has just started."""
_LONGEST_NAME = 64


async def skill_tool(target: str, work: Work) -> Tool:
    # Journaled, as the schema is part of each prompt, and a deploy may change it in mid-task.
    described, _ = await work.calls.once(
        "tools", target, None, lambda _: _schema(work.calls.member, target)
    )
    schema = dict(described.result or {})
    description = schema.pop("description", "")
    is_object = schema.get("type") == "object"

    async def use(arguments: Json) -> Json:
        try:
            input = arguments if is_object else arguments.get("input")
            return {"output": await work.ask(target, input)}
        except FolkmootError as error:
            if is_fatal(error):
                raise
            return {"error": str(error)}

    name = target.replace(".", "__")[-_LONGEST_NAME:]
    return Tool(name, description, schema if is_object else _as_argument(schema), use)


async def _schema(member: Member, target: str) -> Json:
    if target.startswith(f"{MEMORY}."):
        return contract_of(target.partition(".")[2])[0]
    known: list[str] = []
    for look in range(_LOOKS):
        await asyncio.sleep(HEARTBEAT_SECONDS if look else 0)
        if roster := await fetch_roster(member):
            named = [f"{name}.{skill}" for name, it in roster.agents.items() for skill in it.skills]
            known = [*roster.inputs, *named]
            if target in known:
                return roster.inputs.get(target.rpartition(".")[2])
    message = f"no agent offers the tool {target!r}"
    raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(target, known))


def _as_argument(schema: Json) -> Json:
    """Arguments are always an object. Definitions stay at the root, where references look."""
    inner = {key: value for key, value in schema.items() if key != "$defs"}
    outer = {
        "type": "object",
        "properties": {"input": inner},
        "required": ["input"] if inner else [],
    }
    return {**outer, "$defs": schema["$defs"]} if "$defs" in schema else outer
