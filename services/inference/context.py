"""One text as a model holds it, restored where it is kept and computed where it is not."""

import math

import torch
from torch.nn.functional import normalize
from transformers import PreTrainedModel

from .batch import PIECE, Steps
from .cache import BLOCK, Store
from .network import Feed, Network
from .recipe import Quote, Recipe, Text, Thought, mark
from .sampler import mixture

_PROBED_LAYERS = 2


class Context:
    def __init__(self, network: Network, store: Store) -> None:
        self.cache = network.new_cache()
        self.computed = 0
        """Positions that went through the model for this text, those of quoted texts too."""
        self._network = network
        self._store = store
        self._marks: list[bytes] = []
        self._logits: torch.Tensor | None = None

    @property
    def logits(self) -> torch.Tensor:
        """For the token that comes next."""
        if self._logits is not None:
            return self._logits
        return self._network.logits(self.cache.states[self.cache.length - 1])

    def read(self, recipe: Recipe) -> Steps[None]:
        """Hold all that a recipe describes, which begins with what is held already."""
        self._marks, end = list(recipe.marks), 0
        self.cache.make_room(len(recipe))
        for part in recipe.parts:
            start, end = end, end + len(part)
            while self._restored() < end:
                match part:
                    case Text():
                        yield from self._read_piece(part.tokens[self.cache.length - start :])
                    case Thought():
                        yield from self._think(part, start)
                    case Quote():
                        yield from self._quote(part, start)
                self.keep()

    def extend(self, tokens: list[int]) -> Steps[None]:
        mark(self._marks, Text(tuple(tokens)))
        yield from self._add(self._network.embed(tokens))

    def keep(self) -> None:
        self._store.keep(self.cache, self._marks)

    def summary(self, last: int) -> list[int]:
        """The direction of the last positions' mean hidden state, in thousandths."""
        states = self.cache[self.cache.length - max(last, 1) : self.cache.length].states
        return (normalize(states.float().mean(0), dim=0) * 1000).round().int().tolist()

    def _restored(self) -> int:
        before = self.cache.length
        self._store.restore(self.cache, self._marks)
        if self.cache.length > before:
            self._logits = None
        return self.cache.length

    def _read_piece(self, tokens: tuple[int, ...]) -> Steps[None]:
        """Unless it must wait, perhaps for a request that begins alike."""
        feed = self._feed(self._network.embed(tokens[:PIECE]))
        feed.mark = self._marks[feed.positions[: BLOCK - feed.positions[0] % BLOCK][-1]]
        feed.predicts = feed.positions[-1] == len(self._marks) - 1
        if (yield feed):
            self._took(feed)

    def _think(self, thought: Thought, start: int) -> Steps[None]:
        for step in range(self.cache.length - start, thought.steps):
            yield from self._add(self._latent(self.logits, thought, step))

    def _latent(self, logits: torch.Tensor, thought: Thought, step: int) -> torch.Tensor:
        """A hidden state as an input: the embeddings of the tokens that it points to, mixed."""
        tokens, weights = mixture(logits, thought.temperature, thought.seed, step)
        embeddings = self._network.embed(tokens)
        return weights.to(embeddings)[None] @ embeddings

    def _quote(self, quote: Quote, start: int) -> Steps[None]:
        source = Context(self._network, self._store)
        yield from source.read(quote.source)
        self.computed += source.computed
        end = source.cache.length
        begin = end - len(quote)
        self.cache.length, self._logits = start, None
        self.cache.append(self._network.moved(source.cache[begin:end], begin, to=start))
        if count := math.ceil(quote.blend * len(quote)):
            yield from self._blend(source._last_inputs(quote.source), start, count)

    def _last_inputs(self, recipe: Recipe) -> torch.Tensor:
        part, end = recipe.parts[-1], self.cache.length
        if isinstance(part, Text):
            return self._network.embed(part.tokens)
        assert isinstance(part, Thought)
        before = self._network.logits(self.cache.states[end - len(part) - 1 : end - 1])
        return torch.cat([self._latent(each, part, step) for step, each in enumerate(before)])

    def _blend(self, inputs: torch.Tensor, start: int, count: int) -> Steps[None]:
        """Texts that were computed apart mix up their facts when they are joined.

        As in CacheBlend, the first layers are computed again for every position, and the rest only
        where that changed the values most.
        """
        whole = Feed(self.cache, inputs, list(range(start, self.cache.length)))
        values = self.cache[start : self.cache.length].kv[_PROBED_LAYERS - 1, 1]
        before = values.clone()
        self._network.through([whole], _PROBED_LAYERS)
        change = (values - before).float().square().sum(dim=(0, 2))
        worst = change.topk(count).indices.sort().values
        yield from _run(Feed(self.cache, inputs[worst], (worst + start).tolist()))
        self.computed += count

    def _add(self, inputs: torch.Tensor) -> Steps[None]:
        yield from _run(feed := self._feed(inputs))
        self._took(feed)

    def _feed(self, inputs: torch.Tensor) -> Feed:
        start = self.cache.length
        self.cache.make_room(start + len(inputs))
        return Feed(self.cache, inputs, list(range(start, start + len(inputs))), predicts=True)

    def _took(self, feed: Feed) -> None:
        self.cache.length += len(feed.positions)
        self.computed += len(feed.positions)
        self._logits = feed.logits


def _run(feed: Feed) -> Steps[None]:
    while not (yield feed):
        pass


class LoneContext:
    """For a model of any other architecture. It keeps its own cache, and only takes turns."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.computed = 0
        self.logits = torch.empty(0)
        self._model = model
        self._cache = None

    def read(self, recipe: Recipe) -> Steps[None]:
        for part in recipe.parts:
            assert isinstance(part, Text)
            yield from self.extend(list(part.tokens))

    def extend(self, tokens: list[int]) -> Steps[None]:
        for piece in torch.split(torch.tensor([tokens], device=self._model.device), PIECE, dim=1):
            output = self._model(piece, cache=self._cache, use_cache=True, logits_to_keep=1)
            self._cache, self.logits = output.cache, output.logits[0, -1].float().cpu()
            self.computed += piece.shape[1]
            yield None

    def keep(self) -> None:
        """Nothing of it can be shared."""
