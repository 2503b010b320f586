"""Decoding one answer."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from .batch import Steps
from .context import Context, LoneContext
from .grammar import Grammar
from .sampler import Sampler


@dataclass(frozen=True)
class Written:
    text: str
    tokens: list[int]
    finish_reason: Literal["stop", "length"]
    ended: bool = False
    """The model said so with one more token."""


@dataclass(frozen=True)
class Writer:
    sampler: Sampler
    grammar: Grammar | None
    limit: int
    stops: Collection[str]
    ends: Collection[int]
    decode: Callable[[list[int]], str]

    def write(
        self, context: Context | LoneContext, tell: Callable[[str], object]
    ) -> Steps[Written]:
        """`tell` is given all the text so far, each time that it grows."""
        tokens: list[int] = []
        grammar, text = self.grammar, ""
        while True:
            token = self.sampler.choose(grammar.mask(context.logits) if grammar else context.logits)
            if token in self.ends:
                return Written(text, tokens, "stop", ended=True)
            unread = grammar.advance(token) if grammar else [token]
            fits = len(tokens) + len(unread) <= self.limit
            tokens = (tokens + unread)[: self.limit]

            text = self.decode(tokens)
            if stops := [text.index(stop) for stop in self.stops if stop in text]:
                return Written(text[: min(stops)], tokens, "stop")
            if grammar and grammar.complete and fits:
                return Written(text, tokens, "stop")
            if len(tokens) == self.limit:
                return Written(text, tokens, "length")
            tell(text)
            yield from context.extend(unread)
