"""Tool calls that a model wrote as text, because its server did not pick them out."""

from collections.abc import Iterator

from folkmoot.wire.content import Json, as_text, decode
from folkmoot.wire.errors import FolkmootError

from .output import candidates


def recover_tool_calls(chat: Json, request: Json) -> None:
    """Turn such text into proper calls, in place. Only a tool that was offered can be called."""
    offered = [
        tool["function"]["name"] for tool in request.get("tools") or () if "function" in tool
    ]
    demand = request.get("tool_choice")
    if not offered or demand == "none":
        return
    forced = demand.get("function", {}).get("name") if isinstance(demand, dict) else None
    if demand == "required" and len(offered) == 1:
        forced = offered[0]
    for choice in chat["choices"]:
        message = choice["message"]
        if message.get("tool_calls") or choice["finish_reason"] == "length":
            continue
        objects = list(_objects(message["content"] or ""))
        calls = [each for each in objects if _is_call(each, offered, forced)]
        if forced and objects and not calls:
            calls = [{"name": forced, "arguments": objects[-1]}]
        if calls:
            turn = len(request["messages"])
            message["tool_calls"] = [
                _call(each, f"call_{turn}_{n}") for n, each in enumerate(calls)
            ]
            message["content"], choice["finish_reason"] = None, "tool_calls"


def _objects(text: str) -> Iterator[Json]:
    """In the order written. One in a fence is a candidate twice, and counts once."""
    for candidate in dict.fromkeys(each.strip() for each in reversed(candidates(text))):
        try:
            value = decode(candidate.encode())
        except FolkmootError:
            continue
        values = value if isinstance(value, list) else [value]
        yield from (each for each in values if isinstance(each, dict))


def _is_call(written: Json, offered: list[str], forced: str | None) -> bool:
    named = written.get("name") in ([forced] if forced else offered)
    return named and ("arguments" in written or "parameters" in written)


def _call(written: Json, id: str) -> Json:
    arguments = written.get("arguments", written.get("parameters"))
    text = as_text(arguments)
    return {"id": id, "type": "function", "function": {"name": written["name"], "arguments": text}}
