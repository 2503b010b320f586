"""Guards on skills and tools, as the skill meets them. `protocols/guard.py` decides."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, TypeAlias, overload

from pydantic import TypeAdapter, ValidationError

from folkmoot.flow.guards import Guard, WrittenGuard
from folkmoot.host.calls import Calls
from folkmoot.mechanisms.injection import signs_in
from folkmoot.protocols.guard import GUARD, OUTSIDE, UNTRUSTED_CALL
from folkmoot.protocols.machine import Returned
from folkmoot.sdk.tools import Tool
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, encode, pack
from folkmoot.wire.envelope import CALLER, UNTRUSTED, Message, error_from
from folkmoot.wire.errors import Code, FolkmootError

Written: TypeAlias = Literal["refuse"] | Mapping[str, Any]
"""`"refuse"`, or `{"approve": GROUP}` with a `"timeout"` if you like, as in `folkmoot.yaml`."""


@dataclass(frozen=True, slots=True)
class Declared:
    """What `tool` makes. It cannot be called, so no code gets round its guard by mistake."""

    source: Callable[..., Any] | str
    guard: Guard | None
    outside: bool = False


@overload
def tool(
    source: Callable[..., Any] | str, /, *, guard: Written | None = None, outside: bool = False
) -> Declared: ...
@overload
def tool(
    *, guard: Written | None = None, outside: bool = False
) -> Callable[[Callable[..., Any]], Declared]: ...
def tool(
    source: Callable[..., Any] | str | None = None,
    /,
    *,
    guard: Written | None = None,
    outside: bool = False,
) -> Declared | Callable[[Callable[..., Any]], Declared]:
    """A function, or a skill by its name, as a tool for `ctx.generate`. It is also a decorator.

    `guard` stops a call that untrusted content shaped, or puts it to a person. `outside` says
    that what it returns is such content.
    """
    declare = partial(Declared, guard=guard_of(guard), outside=outside)
    return declare if source is None else declare(source)


def guard_of(written: Written | None) -> Guard | None:
    try:
        return None if written is None else _reader().validate_python(written)
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise FolkmootError(Code.BAD_CONFIG, f"{written!r} is no guard: {why}") from None


def watched(plain: Tool, guard: Guard | None, outside: bool, work: Work) -> Tool:
    """The model is told when a call is stopped, and may go on without it."""

    async def use(arguments: Json) -> Json:
        try:
            await admit(work, plain.name, arguments, guard, outside)
        except FolkmootError as error:
            if error.code not in (UNTRUSTED_CALL, Code.TOO_LARGE):
                raise
            return {"error": str(error)}
        return await plain.use(arguments)

    return replace(plain, use=use)


async def admit(work: Work, name: str, arguments: Json, guard: Guard | None, outside: bool) -> None:
    """Return once a call may be made, or raise. If it reads from outside, mark the job first."""
    if guard:
        work.refuse_in_shadow(f"{name}, which is guarded")
        await _pass(guard, work, name, arguments)
    if outside:
        await distrust(work.calls, name)


async def distrust(calls: Calls, source: str) -> None:
    await calls.record(Call(kind=OUTSIDE, name=source), None)


def source_of_mark(calls: Calls) -> str:
    """What first marked the job as untrusted, in words, or nothing if it is not."""
    for each in calls.inputs:
        if isinstance(each, Returned) and each.call.kind == OUTSIDE:
            return each.call.name or "outside"
        if isinstance(each, Message) and UNTRUSTED in each.envelope.labels:
            said = each.envelope
            if said.reply:
                return f"the answer of {said.skill}"
            return f"its input, in a task for {said.labels.get(CALLER, said.sender)}"
    return ""


async def _pass(guard: Guard, work: Work, name: str, arguments: Json) -> None:
    calls = work.calls
    if calls.sealed:  # Its arguments may be shown to nobody.
        guard, arguments = Guard(), None

    async def terms(_: Call) -> Json:
        source = source_of_mark(calls)
        signs = _signs(calls) if source and guard.approve else []
        return {"input": arguments, **guard.model_dump(), "source": source, "signs": signs}

    pack(arguments)
    asked, _ = await calls.once(GUARD, name, arguments, terms)
    waits = bool(guard.approve and source_of_mark(calls))
    if waits and work.keeps_own_time:
        await work.see_through()
    async with work.slot.freed() if waits else contextlib.nullcontext():
        outcome = await calls.outcome(asked.call)
    if "error" in outcome:
        raise error_from(outcome["error"])


def _signs(calls: Calls) -> list[str]:
    """In what the job has been told. Its own prompts are no evidence."""
    told = [each.value for each in calls.inputs if isinstance(each, Message)]
    returned = (each for each in calls.inputs if isinstance(each, Returned))
    told += [each.result for each in returned if each.call.kind in ("step", "tool")]
    return signs_in(encode(told).decode())


@cache
def _reader() -> TypeAdapter[Guard]:
    return TypeAdapter(WrittenGuard)
