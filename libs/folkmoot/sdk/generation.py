"""The part of a skill's `Context` that talks to models."""

import contextlib
import copy
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias, TypeVar, overload

from pydantic import AfterValidator, TypeAdapter

from folkmoot.flow.schema import require
from folkmoot.models import Completion, parse_output
from folkmoot.sdk.briefing import briefed
from folkmoot.sdk.chat import Chat
from folkmoot.sdk.function_tools import function_tool
from folkmoot.sdk.guard import Declared, watched
from folkmoot.sdk.mcp_tools import Mcp, McpSession
from folkmoot.sdk.skill_tools import skill_tool
from folkmoot.sdk.tools import Tool, Toolbox
from folkmoot.sdk.work import Work
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

T = TypeVar("T")
Tools: TypeAlias = Sequence[Callable[..., Any] | str | Declared | Mcp]

OUTPUT_TRIES = 3


class Generation:
    def __init__(self, work: Work) -> None:
        self._work = work

    @property
    def model(self) -> "AsyncOpenAI":
        """OpenAI's client, journaled and budgeted. Name a model by its key in `models`."""
        from folkmoot.sdk.openai_client import openai_client  # Slow to import.

        return openai_client(self._work)

    @overload
    async def generate(
        self,
        prompt: str,
        *,
        output: type[T],
        tools: Tools = (),
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        max_rounds: int = 8,
        temperature: float = 0,
    ) -> T: ...
    @overload
    async def generate(
        self,
        prompt: str,
        *,
        tools: Tools = (),
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        max_rounds: int = 8,
        temperature: float = 0,
    ) -> str: ...
    @overload
    async def generate(
        self,
        prompt: str,
        *,
        output: Any,
        tools: Tools = (),
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        max_rounds: int = 8,
        temperature: float = 0,
    ) -> Any: ...
    async def generate(
        self,
        prompt: str,
        *,
        output: Any = str,
        tools: Tools = (),
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        max_rounds: int = 8,
        temperature: float = 0,
    ) -> Any:
        """Ask a model for text, or for a value that fits `output`: a type or a JSON Schema.

        An answer that does not fit goes back to the model with the reason, twice at most. `tools`
        are functions, names of skills, either as a `tool`, and `Mcp` servers, which the model may
        call `max_rounds` times over before it answers.
        """
        body = self._request(prompt, system, max_tokens, temperature)
        if output is str:
            asking = self._use(tools, model, body, max_rounds) if tools else self._ask(model, body)
            return (await asking).text

        adapter, schema = _contract(output)
        held_to = {"type": "json_schema", "json_schema": {"name": "output", "schema": schema}}
        messages, completion = body["messages"], None
        if tools:  # A model that is held to a schema can call no tool, so at first it is only told.
            messages[-1]["content"] += f"\n\nAnswer in JSON that fits {encode(schema).decode()}"
            completion = await self._use(tools, model, body, max_rounds)
        for _ in range(OUTPUT_TRIES):
            completion = completion or await self._ask(model, {**body, "response_format": held_to})
            try:
                return parse_output(completion, adapter)
            except FolkmootError as error:
                fault = error
            messages += [_said("assistant", completion.text), _said("user", f"{fault.message}.")]
            completion = None
        raise FolkmootError(
            fault.code,
            f"the model {model!r} gave no usable answer in {OUTPUT_TRIES} tries. {fault.message}",
            fault.remedy,
        )

    def stream(
        self,
        prompt: str,
        *,
        system: str = "",
        model: str = "default",
        max_tokens: int = 512,
        temperature: float = 0,
    ) -> AsyncGenerator[str]:
        """A model's text, as it is written. A resumed skill gets the recorded text in one piece."""
        body = self._request(prompt, system, max_tokens, temperature)
        return Chat(self._work, model, body).pieces()

    def _request(self, prompt: str, system: str, max_tokens: int, temperature: float) -> Json:
        refusals = [f"An earlier answer was refused: {reason}" for reason in self._work.feedback]
        messages = [_said("system", system)] if system else []
        messages.append(_said("user", prompt))
        body = {"messages": messages, "max_tokens": max_tokens, "temperature": temperature}
        request = briefed(body, self._work.brief)
        request["messages"] += [_said("user", text) for text in refusals]
        return request

    async def _ask(self, model: str, body: Json) -> Completion:
        return Completion.of(await self._reply(model, body))

    async def _reply(self, model: str, body: Json) -> Json:
        # The journal keeps the request that it is given, and this chat goes on growing.
        return await Chat(self._work, model, copy.deepcopy(body)).whole()

    async def _use(self, tools: Tools, model: str, body: Json, rounds: int) -> Completion:
        """Answer the model's tool calls until it makes none. They are added to `body`."""
        async with contextlib.AsyncExitStack() as sessions:
            box = Toolbox([tool for each in tools for tool in await self._tools(each, sessions)])
            while True:
                reply = await self._reply(model, {**body, "tools": box.offer})
                message = reply["choices"][0]["message"]
                if "tool_calls" not in message:
                    return Completion.of(reply)
                if (rounds := rounds - 1) < 0:
                    raise FolkmootError(
                        Code.LOOP_LIMIT,
                        f"the model {model!r} kept calling tools, and gave no answer",
                        "Raise `max_rounds`, or ask for less.",
                    )
                self._work.refuse_in_shadow("tools")
                body["messages"] += await box.answer(message)

    async def _tools(self, source: Any, sessions: contextlib.AsyncExitStack) -> list[Tool]:
        if isinstance(source, Mcp):
            session = McpSession(source, self._work)
            sessions.push_async_callback(session.aclose)
            return await session.tools()
        if isinstance(source, Declared):
            plain = await self._tools(source.source, sessions)
            return [watched(each, source.guard, source.outside, self._work) for each in plain]
        if isinstance(source, str):
            return [await skill_tool(source, self._work)]
        tool = function_tool(source, self._work, self._doing)
        for skill in self._work.watched:
            if skill.function == source:
                return [watched(tool, skill.guard, skill.outside, self._work)]
        return [tool]

    def _doing(self, work: Work) -> Self:
        context = copy.copy(self)
        context._work = work
        return context


def _said(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def _contract(output: Any) -> tuple[TypeAdapter[Any], Json]:
    """What checks an answer, and the schema that tells a server of it."""
    if not isinstance(output, dict):
        adapter = TypeAdapter(output)
        return adapter, adapter.json_schema()

    def check(value: Json) -> Json:
        try:
            require(value, output, Code.INVALID_OUTPUT, "it")
        except FolkmootError as error:
            raise ValueError(str(error)) from None
        return value

    return TypeAdapter(Annotated[Any, AfterValidator(check)]), output
