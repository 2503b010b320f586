"""A language model in this process, answering many requests at once."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from folkmoot.flow.inference import Inference
from folkmoot.models.architecture import obstacle

from .batch import Batch, Steps
from .cache import Store
from .context import Context, LoneContext
from .grammar import Grammar
from .network import Network
from .prompt import recipe_for
from .recipe import Quote, Recipe, Text, Thought
from .request import ChatRequest, Refusal
from .sampler import Sampler
from .weights import digest_of, limit_threads, load_weights, on_best_device
from .writing import Writer, Written

_DEFAULT_WINDOW = 2048


@dataclass(frozen=True)
class Handing:
    """A request's `handoff`, with its handles opened."""

    after: Recipe | None = None
    reads: Sequence[Recipe] = ()
    latent: int = 0


@dataclass(frozen=True)
class Answer:
    """What a model wrote, and what that took."""

    text: str
    finish_reason: Literal["stop", "length"]
    input_tokens: int
    """Latent steps too."""
    output_tokens: int
    cached_tokens: int
    """Those of the input that were not computed for this request."""
    recipe: Recipe | None = None
    """For a hand-off: the whole text, with the answer or the latent steps as its last part."""
    summary: Sequence[int] = ()
    """For a hand-off: where that part's hidden states point."""


class LocalModel:
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, settings: Inference
    ) -> None:
        self.obstacle = obstacle(model.config.to_dict())
        """Why it cannot hand a cache over, if it cannot."""
        self.weights = "" if self.obstacle else digest_of(model, tokenizer)
        self._model = on_best_device(model)
        self._network = None if self.obstacle else Network(model)
        self.tokenizer = tokenizer
        self.blend = settings.blend
        self._store = Store(settings.cache)
        self._batch = Batch(self._network.run if self._network else lambda _: None, self._store)
        self._config = model.config.get_text_config()
        self._window: int = getattr(self._config, "max_position_embeddings", _DEFAULT_WINDOW)
        ends = model.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._ends: list[int] = [end for end in dict.fromkeys(ends) if end is not None]

    @classmethod
    def load(cls, name: str, settings: Inference | None = None) -> Self:
        """Load a Hugging Face id or a folder. This blocks, for minutes if it must download."""
        limit_threads()
        settings = settings or Inference()
        return cls(*load_weights(name, settings.dtype), settings)

    async def write(
        self, request: ChatRequest, handing: Handing | None = None
    ) -> AsyncGenerator[str | Answer]:
        """Give each new piece of text and then the whole answer. Closing or cancelling stops it."""
        texts: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def tell(text: str) -> None:
            if request.stream:
                loop.call_soon_threadsafe(texts.put_nowait, text)

        answer = asyncio.wrap_future(self._batch.submit(self._answer(request, handing, tell)))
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

    async def forget(self) -> None:
        """Drop every kept cache."""

        def drop() -> Steps[None]:
            yield None
            self._store.shrink(0)

        await asyncio.wrap_future(self._batch.submit(drop()))

    def _answer(
        self, request: ChatRequest, handing: Handing | None, tell: Callable[[str], object]
    ) -> Steps[Answer]:
        given = handing or Handing()
        quotes = [Quote(source, self.blend) for source in given.reads]
        seed = secrets.randbits(63) if request.seed is None else request.seed
        thought = Thought(given.latent, request.temperature, seed) if given.latent else None
        recipe = recipe_for(request.messages, self.tokenizer, given.after, quotes, thought)
        if thought:
            self._limit(len(recipe) - thought.steps, thought.steps)
        writer = None if thought else self._writer(request, len(recipe))

        context = Context(self._network, self._store) if self._network else LoneContext(self._model)
        yield from context.read(recipe)
        cached = max(0, len(recipe) - context.computed)
        written = (yield from writer.write(context, tell)) if writer else Written("", [], "stop")
        context.keep()
        decoded = len(written.tokens) + written.ended
        answer = Answer(written.text, written.finish_reason, len(recipe), decoded, cached)
        if not handing:
            return answer

        assert isinstance(context, Context)
        if writer:
            recipe = recipe.then(Text(tuple(written.tokens)))
            yield from context.read(recipe)
        return replace(answer, recipe=recipe, summary=context.summary(len(recipe.parts[-1])))

    def _writer(self, request: ChatRequest, prompt_tokens: int) -> Writer:
        limit = self._limit(prompt_tokens, request.max_completion_tokens or request.max_tokens)
        schema = request.output_schema
        grammar = Grammar(self._vocabulary, schema) if schema else None
        sampler = Sampler(request.temperature, request.top_p, request.seed)
        return Writer(sampler, grammar, limit, request.stops, self._ends, self._decode)

    def _decode(self, tokens: list[int]) -> str:
        return self.tokenizer.backend_tokenizer.decode(tokens, skip_special_tokens=True)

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
        size = max(self._config.vocab_size, len(self.tokenizer))
        return from_tokenizer(self.tokenizer, n_vocab=size, eos_token=self._ends)
