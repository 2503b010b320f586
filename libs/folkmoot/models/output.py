"""Finding the JSON in a model's answer, and holding it to a type."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from folkmoot.wire.errors import Code, FolkmootError

from .completion import Completion

T = TypeVar("T")

_FENCE = re.compile(r"```(?:json)?(.*?)```", re.S | re.I)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.S)
_OPENING = re.compile(r"[\[{]")
_MOST_PROBLEMS = 5


def parse_output(completion: Completion, adapter: TypeAdapter[T]) -> T:
    """The answer as a `T`, or a `FolkmootError` whose message tells the model what to mend."""
    if completion.finish_reason == "length":
        raise FolkmootError(
            Code.INVALID_OUTPUT,
            "The answer was cut off at the token limit, so it must be shorter",
            "If it cannot be, raise max_tokens.",
        )
    reasons = {}
    for candidate in candidates(completion.text):
        try:
            if syntax := _syntax_error(candidate):
                reasons[candidate] = f"The answer is not valid JSON: {syntax}"
            else:
                return adapter.validate_json(candidate)
        except ValidationError as error:
            reasons[candidate] = f"The answer does not fit the schema: {problems(error)}"
    # The longest is the likeliest to have been meant as the answer.
    reason = reasons[max(reasons, key=len)] if reasons else "The answer holds no JSON"
    raise FolkmootError(Code.INVALID_OUTPUT, reason)


def candidates(text: str) -> list[str]:
    """The parts of a text that may be the answer. Later ones lead, as drafts come first."""
    for whole in (text, text.rpartition("</think>")[2]):
        if not _syntax_error(whole):
            return [whole]
    return [*reversed(_FENCE.findall(whole)), *reversed(list(_bracketed(whole)))]


def _bracketed(text: str) -> Iterator[str]:
    """The outermost bracketed spans, so that a piece of a broken answer never passes for it."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _STRING_OR_BRACKET.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                end = token.end()
                break
        yield text[opening.start() : end]


def _syntax_error(text: str) -> str:
    # Pydantic alone would let NaN and Infinity in, which no message can carry.
    try:
        from_json(text, allow_inf_nan=False)
    except ValueError as error:
        return str(error)
    return ""


def problems(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'the whole value'}: {problem['msg']}"
        for problem in error.errors()[:_MOST_PROBLEMS]
    )
