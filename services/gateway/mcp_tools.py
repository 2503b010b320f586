"""What MCP clients are told of each flow."""

from collections.abc import Mapping

from mcp.types import Tool, ToolAnnotations

from folkmoot.flow.engine import Flow
from folkmoot.host.task import STATES
from folkmoot.wire.content import Json

GET, CANCEL = "folkmoot_get_task", "folkmoot_cancel_task"

_OF_A_TASK = {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]}


def tools_for(flows: Mapping[str, Flow]) -> dict[str, Tool]:
    tools = [
        Tool(
            name=name,
            description=flow.description or f"Runs the flow {name}.",
            input_schema=_arguments(flow.input),
            output_schema=_result(flow.output),
        )
        for name, flow in flows.items()
    ]
    tools += [
        Tool(
            name=GET,
            description="Waits a while for a task that another tool began, and gives its result.",
            input_schema=_OF_A_TASK,
            output_schema=_result(None),
            annotations=ToolAnnotations(read_only_hint=True),
        ),
        Tool(
            name=CANCEL,
            description="Cancels a task that another tool began.",
            input_schema=_OF_A_TASK,
            output_schema=_result(None),
            annotations=ToolAnnotations(idempotent_hint=True),
        ),
    ]
    return {tool.name: tool for tool in tools}


def input_from(arguments: Json, flow: Flow) -> Json:
    return arguments["input"] if _is_wrapped(flow.input) else arguments


def _is_wrapped(schema: Json) -> bool:
    """A tool's arguments are always an object."""
    return bool(schema) and schema.get("type", "properties" in schema and "object") != "object"


def _arguments(schema: Json) -> Json:
    if not _is_wrapped(schema):
        return {**(schema or {}), "type": "object"}
    return {"type": "object", "properties": _nested("input", schema), "required": ["input"]}


def _result(output: Json) -> Json:
    """A task may outlast the call, so its output is one field, beside its id."""
    return {
        "type": "object",
        "properties": {
            "task": {"type": "string"},
            "state": {"enum": list(STATES)},
            "error": {"type": "object"},
            **_nested("output", output or {}),
        },
        "required": ["task", "state"],
    }


def _nested(name: str, schema: Json) -> Json:
    """A schema as a property of another, with its references to itself moved along."""

    def moved(part: Json, key: str = "") -> Json:
        if isinstance(part, dict):
            return {key: moved(each, key) for key, each in part.items()}
        if isinstance(part, list):
            return [moved(each) for each in part]
        is_pointer = key == "$ref" and isinstance(part, str) and part[:2] in ("#", "#/")
        return f"#/properties/{name}{part[1:]}" if is_pointer else part

    return {name: schema if "$id" in schema else moved(schema)}
