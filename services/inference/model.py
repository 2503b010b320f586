"""A language model in this process, answering one request at a time."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import torch
from jinja2 import TemplateError
from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from .grammar import Grammar
from .request import ChatRequest, Refusal
from .sampler import Sampler
from .weights import limit_threads, load_weights

# A long prompt is read in pieces, to bound memory and to notice soon that its client has gone.
_PIECE_TOKENS = 256
_DEFAULT_WINDOW = 2048


@dataclass(frozen=True)
class Answer:
    """What a model wrote, and what that took."""

    text: str
    finish_reason: Literal["stop", "length"]
    input_tokens: int
    output_tokens: int


class LocalModel:
    """A chat model, and the one thread that may use it."""

    def __init__(self, network: PreTrainedModel, tokenizer: PreTrainedTokenizerFast) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._thread = ThreadPoolExecutor(1, "model", initializer=limit_threads)
        self._config = network.config.get_text_config()
        self._window: int = getattr(self._config, "max_position_embeddings", _DEFAULT_WINDOW)
        ends = network.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._ends: list[int] = [end for end in dict.fromkeys(ends) if end is not None]

    @classmethod
    def load(cls, name: str) -> Self:
        """Load a Hugging Face id or a folder. This blocks, for minutes if it must download."""
        limit_threads()
        return cls(*load_weights(name))

    async def write(self, request: ChatRequest) -> AsyncGenerator[str | Answer]:
        """Wait for a turn, and give each new piece of text and then the whole answer.

        Closing or cancelling gives up the turn, or stops the generation.
        """
        abandoned = threading.Event()
        texts: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def tell(text: str) -> None:
            loop.call_soon_threadsafe(texts.put_nowait, text)

        answer = asyncio.wrap_future(self._thread.submit(self._write, request, abandoned, tell))
        answer.add_done_callback(lambda _: texts.put_nowait(None))
        sent = 0
        try:
            while (text := await texts.get()) is not None:
                # The end may yet become a stop, or be half of a character.
                settled = len(text.rstrip("\ufffd")) - max(map(len, request.stops), default=0)
                if settled > sent:
                    yield text[sent:settled]
                    sent = settled
            if rest := answer.result().text[sent:]:
                yield rest
            yield answer.result()
        finally:
            answer.cancel()
            abandoned.set()

    @torch.inference_mode()
    def _write(
        self, request: ChatRequest, abandoned: threading.Event, tell: Callable[[str], object]
    ) -> Answer:
        prompt = self._encode(request.chat)
        limit = self._limit(len(prompt), request.max_completion_tokens or request.max_tokens)
        schema = request.output_schema
        grammar = Grammar(self._vocabulary, schema) if schema else None
        sampler = Sampler(request.temperature, request.top_p, request.seed)

        written: list[int] = []
        unread, cache, device = prompt, None, self._network.device
        while True:
            for piece in torch.split(torch.tensor([unread], device=device), _PIECE_TOKENS, dim=1):
                if abandoned.is_set():
                    raise CancelledError
                output = self._network(piece, cache=cache, use_cache=True, logits_to_keep=1)
                cache = output.cache
            logits = output.logits[0, -1].float().cpu()

            token = sampler.choose(grammar.mask(logits) if grammar else logits)
            if token in self._ends:
                return Answer(self._decode(written), "stop", len(prompt), len(written) + 1)
            unread = grammar.advance(token) if grammar else [token]
            fits = len(written) + len(unread) <= limit
            written = (written + unread)[:limit]

            text = self._decode(written)
            if stops := [text.index(stop) for stop in request.stops if stop in text]:
                return Answer(text[: min(stops)], "stop", len(prompt), len(written))
            if grammar and grammar.complete and fits:
                return Answer(text, "stop", len(prompt), len(written))
            if len(written) == limit:
                return Answer(text, "length", len(prompt), len(written))
            tell(text)

    def _encode(self, chat: list[dict[str, str]]) -> list[int]:
        try:
            text = self._tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, tokenize=False
            )
        except TemplateError as error:
            message = f"The model's chat template refuses these messages: {error}"
            raise Refusal("invalid_request", message, param="messages") from error
        return list(self._tokenizer.encode(str(text), add_special_tokens=False, verbose=False))

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.backend_tokenizer.decode(tokens, skip_special_tokens=True)

    def _limit(self, prompt_tokens: int, wanted: int | None) -> int:
        """How many tokens may be written: those wanted, or else all that there is room for."""
        room = self._window - prompt_tokens
        if room < (wanted or 1):
            raise Refusal(
                "context_length_exceeded",
                f"The model's maximum context length is {self._window} tokens, but the messages "
                f"take {prompt_tokens} and the answer needs room for {wanted or 1}.",
                param="messages",
            )
        return wanted or room

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        # Slow to build, and only schemas need it. A network may pad its vocabulary, or lack
        # tokens that were added to the tokenizer.
        size = max(self._config.vocab_size, len(self._tokenizer))
        return from_tokenizer(self._tokenizer, n_vocab=size, eos_token=self._ends)
