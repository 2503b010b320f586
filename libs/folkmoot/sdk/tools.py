"""What a model can call, and how its calls are answered."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from folkmoot.flow.fields import suggest
from folkmoot.wire.content import Json, as_text, encode, unpack
from folkmoot.wire.errors import Code, FolkmootError

_FATAL = (Code.BAD_CONFIG, Code.CANCELLED, Code.OVER_BUDGET, Code.UNREACHABLE)


def is_fatal(error: Exception) -> bool:
    """Whether an error ends the skill, because no model could work round it."""
    return isinstance(error, FolkmootError) and error.code in _FATAL


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json
    """The JSON Schema of its arguments, which are an object."""
    use: Callable[[Json], Awaitable[Json]]
    """Journals its outcome, and gives {"output": ...} or {"error": words for the model}."""


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            if self._tools.setdefault(tool.name, tool) is not tool:
                message = f"two tools are called {tool.name!r}"
                raise FolkmootError(Code.BAD_CONFIG, message, "Rename one.")

    @property
    def offer(self) -> list[Json]:
        """A chat request's `tools`."""
        return [
            {
                "type": "function",
                "function": {
                    "name": name,
                    "description": t.description,
                    "parameters": t.parameters,
                },
            }
            for name, t in self._tools.items()
        ]

    async def answer(self, reply: Json) -> list[Json]:
        """Make a message's calls in order. Give the messages that carry the chat on from there."""
        calls, answers = [], []
        for call in reply["tool_calls"]:
            name, arguments = call["function"]["name"], _object(call["function"]["arguments"])
            outcome = await self._use(name, arguments)
            said = f"Error: {outcome['error']}" if "error" in outcome else outcome["output"]
            content = as_text(said)
            answers.append({"role": "tool", "tool_call_id": call["id"], "content": content})
            # Servers parse the arguments of past calls, and refuse a chat where that fails.
            sound = {"name": name, "arguments": encode(arguments or {}).decode()}
            calls.append({**call, "function": sound})
        return [{"role": "assistant", "content": reply["content"], "tool_calls": calls}, *answers]

    async def _use(self, name: str, arguments: Json) -> Json:
        if name not in self._tools:
            return {"error": f"there is no tool {name!r}. {suggest(name, self._tools)}"}
        if arguments is None:
            return {"error": "the arguments are not a JSON object"}
        return await self._tools[name].use(arguments)


def _object(text: str) -> Json:
    try:
        value = unpack(text.encode())
    except FolkmootError:
        return None
    return value if isinstance(value, dict) else None
