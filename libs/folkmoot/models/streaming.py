"""Putting a streamed answer back together."""

from collections.abc import Callable
from typing import TypeAlias

from folkmoot.wire.content import Json

from .faults import CHECK_URL, Fault

OnText: TypeAlias = Callable[[str], None]

_OF_THE_WHOLE = ("id", "created", "model", "usage", "handoff")
_TEXTS = ("content", "reasoning", "reasoning_content", "refusal")


def broken_off(said: str = "") -> Fault:
    return Fault("broke off its answer", "See the model server's log.", said=said, retry_after=0)


class Streamed:
    """The chunks of one attempt. The first choice's text is passed on as it comes."""

    def __init__(self, on_text: OnText) -> None:
        self.spoke = False
        self._on_text = on_text
        self._chat: Json = {}
        self._choices: dict[int, Json] = {}
        self._calls: dict[int, dict[int, Json]] = {}

    def add(self, chunk: Json) -> None:
        try:
            self._chat |= {k: chunk[k] for k in _OF_THE_WHOLE if chunk.get(k)}
            texts = [self._extend(part) for part in chunk.get("choices") or ()]
        except (AttributeError, TypeError):
            raise Fault("streamed something other than chunks", CHECK_URL) from None
        for text in filter(None, texts):
            self.spoke = True
            self._on_text(text)

    def whole(self) -> Json:
        """The `chat.completion` that the server would have sent in one piece."""
        choices = [self._choices[index] for index in sorted(self._choices)]
        if not (choices and all("finish_reason" in choice for choice in choices)):
            raise broken_off()
        for index, calls in self._calls.items():
            self._choices[index]["message"]["tool_calls"] = list(calls.values())
        return {**self._chat, "choices": choices}

    def _extend(self, part: Json) -> str:
        index, delta = part.get("index") or 0, part.get("delta") or {}
        choice = self._choices.setdefault(index, {"message": {}})
        for field in filter(delta.get, _TEXTS):
            choice["message"][field] = choice["message"].get(field, "") + delta[field]
        for n, piece in enumerate(delta.get("tool_calls") or ()):
            blank = {"function": {"name": "", "arguments": ""}}
            call = self._calls.setdefault(index, {}).setdefault(piece.get("index", n), blank)
            call["id"] = call.get("id") or piece.get("id")
            for field in call["function"]:
                call["function"][field] += (piece.get("function") or {}).get(field) or ""
        if tokens := (part.get("logprobs") or {}).get("content"):
            choice.setdefault("logprobs", {"content": []})["content"] += tokens
        if part.get("finish_reason"):
            choice["finish_reason"] = part["finish_reason"]
        return (delta.get("content") or "") if index == 0 else ""
