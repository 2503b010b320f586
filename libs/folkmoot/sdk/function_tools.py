"""A Python function as a tool. Its annotations and its docstring are what the model sees."""

import inspect
import logging
import typing
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from folkmoot.flow.fields import SKILL_NAME
from folkmoot.models.output import problems
from folkmoot.protocols.brief import NO_BRIEF
from folkmoot.protocols.budget import Cost
from folkmoot.sdk import effects
from folkmoot.sdk.plain import plain
from folkmoot.sdk.tools import Tool, is_fatal
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)


def function_tool(function: Callable[..., Any], work: Work, context: Callable[[Work], Any]) -> Tool:
    """`context` makes the `ctx` for a function that takes one."""
    name = getattr(function, "__name__", "")
    if not SKILL_NAME.fullmatch(name):
        raise FolkmootError(Code.BAD_CONFIG, f"the tool {function!r} has no name", "Use `def`.")
    takes_context = "ctx" in inspect.signature(function).parameters
    try:
        shape = _shape(function)
        parameters = shape.model_json_schema()
    except PydanticUserError:
        message = f"the tool {name!r} has a type that cannot be JSON"
        raise FolkmootError(Code.BAD_CONFIG, message, "Use pydantic models.") from None

    async def make(arguments: Json, call: Call) -> Json:
        try:
            valid = shape.model_validate_json(encode(arguments))
        except ValidationError as error:
            return {"error": f"the arguments do not fit: {problems(error)}"}
        given = {str(shape.model_fields[field].alias): value for field, value in valid}
        if not takes_context:
            return await _outcome(name, partial(function, **given))
        # A purse of its own, as for an ask, tells its spending from that of concurrent calls.
        share = work.purse.take(2)
        granted = dict(share.left)
        ctx = context(replace(work, purse=share, feedback=[], brief=NO_BRIEF))
        try:
            outcome = await _outcome(name, partial(function, **given, ctx=ctx))
        finally:
            for resource, left in share.left.items():
                work.purse.left[resource] += left
        return {**outcome, "spent": {each: granted[each] - share.left[each] for each in granted}}

    async def use(arguments: Json) -> Json:
        returned, replayed = await work.calls.once(
            "tool", name, arguments, partial(make, arguments)
        )
        if replayed:
            work.purse.spend(Cost(**returned.result.get("spent", {})))
        return returned.result

    return Tool(name, inspect.getdoc(function) or "", parameters, use)


def _shape(function: Callable[..., Any]) -> type[BaseModel]:
    """Its parameters as a model. They are aliases, as a model has `json` and `copy` of its own."""
    hints = typing.get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        f"field_{name}": (
            Annotated[hints.get(name, Any), Field(alias=name)],
            ... if each.default is each.empty else each.default,
        )
        for name, each in inspect.signature(function).parameters.items()
        if name != "ctx" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)


async def _outcome(name: str, function: Callable[[], Any]) -> Json:
    try:
        return {"output": plain(await effects.call(function))}
    except Exception as error:
        if is_fatal(error):
            raise
        if isinstance(error, FolkmootError):
            return {"error": str(error)[:2000]}
        log.warning("the tool %s raised", name, exc_info=True)
        return {"error": f"{type(error).__name__}: {error}"[:2000]}
