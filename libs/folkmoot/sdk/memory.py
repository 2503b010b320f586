"""`ctx.memory`. Each call is an ask of the memory service, and so is journaled."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from folkmoot.models import Completion
from folkmoot.protocols.memory import Fact, Facts, Forgotten, History, Recalled
from folkmoot.sdk.chat import Chat
from folkmoot.sdk.work import Work
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import MEMORY

T = TypeVar("T")

_SUM_UP = "Summarise this conversation in a few sentences. Keep names, numbers and decisions."


class Memory:
    """A scope is `task`, `agent`, `team`, or one in full, such as `conversation:ticket-41`."""

    def __init__(self, ask: Callable[[str, Json], Awaitable[Json]], work: Work) -> None:
        self._ask = ask
        self._work = work

    async def remember(
        self, text: str, *, scope: str = "team", key: str = "", data: Any = None, replaces: int = 0
    ) -> Fact:
        """Store a fact. Under a `key` it replaces this agent's earlier one, and any up to the
        version `replaces`. What others still say differently is in its `conflicts`."""
        given = {"text": text, "scope": scope, "key": key, "data": data, "replaces": replaces}
        return (await self._call("remember", Facts, given)).facts[0]

    async def recall(
        self,
        query: str,
        *,
        scope: str | Sequence[str] | None = None,
        tokens: int = 500,
        limit: int = 10,
        least: float = 0,
    ) -> Recalled:
        """The facts that bear most on a query. As text, they take at most `tokens`.

        With no `scope`, all that this agent may read are searched, apart from conversations.
        """
        given = {"query": query, "scope": scope, "tokens": tokens, "limit": limit, "least": least}
        return await self._call("recall", Recalled, given)

    async def list(
        self,
        scope: str | None = None,
        *,
        key: str | None = None,
        ids: Sequence[str] | None = None,
        versions: bool = False,
        limit: int = 100,
        after: int = 0,
    ) -> Sequence[Fact]:
        """Oldest first, from the `number` after `after`. `versions` adds the replaced ones."""
        which = {"scope": scope, "key": key, "ids": ids, "versions": versions}
        return (await self._call("list", Facts, {**which, "limit": limit, "after": after})).facts

    async def forget(self, scope: str = "team", *, key: str = "", ids: Sequence[str] = ()) -> int:
        """Withdraw facts with all their versions, and return how many."""
        given = {"scope": scope, "key": key, "ids": ids}
        return (await self._call("forget", Forgotten, given)).forgotten

    async def history(
        self, conversation: str, *, tokens: int = 1000, model: str | None = "default"
    ) -> History:
        """A conversation so far, in at most `tokens`: a summary, and the latest turns.

        `model` sums up the turns that no longer fit. With None they are left out, and counted.
        """
        asking = {"conversation": conversation, "tokens": tokens}
        while (told := await self._call("history", History, asking)).backlog and model:
            text = await self._sum_up(told.backlog.text, model, tokens // 6)
            summary = {"text": text.strip() or told.backlog.text, "sources": told.backlog.sources}
            await self._call("compact", Facts, {"conversation": conversation, **summary})
        return told

    async def _sum_up(self, text: str, model: str, tokens: int) -> str:
        """Not by `generate`, which would add the skill's own brief to the prompt."""
        messages = [{"role": "user", "content": f"{text}\n\n{_SUM_UP}"}]
        body = {"messages": messages, "max_tokens": tokens, "temperature": 0}
        return Completion.of(await Chat(self._work, model, body).whole()).text

    async def _call(self, skill: str, output: type[T], input: Json) -> T:
        kind: type = output
        answer: T = _reader(kind).validate_python(await self._ask(f"{MEMORY}.{skill}", input))
        return answer


@cache
def _reader(output: type) -> TypeAdapter[Any]:
    return TypeAdapter(output)
