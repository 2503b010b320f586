"""What a model has computed: for one text while it runs, and in shared blocks afterwards."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch

BLOCK = 16
"""Positions that are kept and evicted together."""

_SPARE = 128


@dataclass(slots=True)
class Cache:
    """A run of positions, with room for more after `length`."""

    kv: torch.Tensor
    """[layer, key or value, head, position, channel]"""
    states: torch.Tensor
    """The last layer's hidden states, [position, channel]."""
    length: int = 0

    @property
    def nbytes(self) -> int:
        return self.kv.nbytes + self.states.nbytes

    def make_room(self, length: int) -> None:
        if length > len(self.states):
            held, size = self[: self.length], length + max(_SPARE, length // 4)
            layers, _, heads, _, channels = self.kv.shape
            self.kv = self.kv.new_empty(layers, 2, heads, size, channels)
            self.states = self.states.new_empty(size, self.states.shape[1])
            self.length = 0
            self.append(held)

    def append(self, more: "Cache") -> None:
        start, end = self.length, self.length + more.length
        self.make_room(end)
        self.kv[..., start:end, :], self.states[start:end] = more.kv, more.states
        self.length = end

    def __getitem__(self, span: slice) -> Self:
        """A view."""
        states = self.states[span]
        return type(self)(self.kv[..., span, :], states, len(states))

    def copy(self) -> Self:
        return type(self)(self.kv.clone(), self.states.clone(), self.length)


class Store:
    """Blocks under a cap in bytes, of which the longest unused go first.

    A position's mark is a hash of all that led to it, and a block is filed under its last mark. So
    texts that begin alike share blocks, and nothing need be kept that could be computed again.
    """

    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.nbytes = 0
        self._blocks: OrderedDict[bytes, Cache] = OrderedDict()

    def restore(self, cache: Cache, marks: Sequence[bytes]) -> None:
        """Add to `cache` as much of what follows as is here."""
        while (at := cache.length) < len(marks):
            start = at - at % BLOCK
            ends = reversed(marks[at : start + BLOCK])
            if (block := next(filter(None, map(self._blocks.get, ends)), None)) is None:
                return
            cache.append(block[at - start :])

    def keep(self, cache: Cache, marks: Sequence[bytes]) -> None:
        # From the end, so that it is evicted first: no block is of use without those before it.
        for start in reversed(range(0, cache.length, BLOCK)):
            end = min(start + BLOCK, cache.length)
            if (mark := marks[end - 1]) not in self._blocks:
                self._blocks[mark] = block = cache[start:end].copy()
                self.nbytes += block.nbytes
            self._blocks.move_to_end(mark)
        self.shrink(self.cap)

    def shrink(self, to: int) -> None:
        while self._blocks and self.nbytes > to:
            self.nbytes -= self._blocks.popitem(last=False)[1].nbytes
