"""One pass through a model's layers for many texts at once.

Their new positions are laid end to end, so each weight is read once and nothing is padded. Only
attention tells them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from .cache import Cache
from .packing import pack


@dataclass(eq=False)
class Feed:
    """Positions of one text that are to be computed, into its cache."""

    cache: Cache
    inputs: torch.Tensor
    """Embeddings, [position, channel]."""
    positions: list[int]
    """Rising. The cache holds all others before the last."""
    mark: bytes = b""
    """Equal for feeds that begin with the same work, if one may wait for the other."""
    predicts: bool = False
    logits: torch.Tensor | None = None
    """For what follows, once it has run, if it `predicts`."""

    @cached_property
    def index(self) -> torch.Tensor:
        return torch.tensor(self.positions, device=self.inputs.device)

    @cached_property
    def visible(self) -> torch.Tensor:
        return self.index[:, None] >= torch.arange(self.positions[-1] + 1, device=self.index.device)


class Network:
    """A model of a family in `folkmoot.models.architecture`. It is changed in place."""

    def __init__(self, model: PreTrainedModel) -> None:
        model.set_attn_implementation("folkmoot")
        pack(model)
        self._model: Any = model
        self._body: Any = model.base_model

    def new_cache(self) -> Cache:
        config, like = self._model.config, self._body.norm.weight
        channels = self._body.layers[0].self_attn.head_dim
        kv = like.new_empty(config.num_hidden_layers, 2, config.num_key_value_heads, 0, channels)
        return Cache(kv, like.new_empty(0, config.hidden_size))

    def embed(self, tokens: Sequence[int] | torch.Tensor) -> torch.Tensor:
        embeddings: torch.Tensor = self._body.embed_tokens.weight
        return embeddings[torch.as_tensor(tokens, device=embeddings.device)]

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self._model.get_output_embeddings()(states)
        return logits.float().cpu()

    def run(self, feeds: Sequence[Feed]) -> None:
        states = self._body.norm(self.through(feeds, len(self._body.layers)))
        for feed, own in zip(feeds, states.split([len(f.positions) for f in feeds]), strict=True):
            feed.cache.states[feed.index] = own
        if predicting := [feed for feed in feeds if feed.predicts]:
            last = torch.stack([feed.cache.states[feed.positions[-1]] for feed in predicting])
            for feed, logits in zip(predicting, self.logits(last), strict=True):
                feed.logits = logits

    def through(self, feeds: Sequence[Feed], layers: int) -> torch.Tensor:
        """Compute the first layers' keys and values."""
        hidden = torch.cat([feed.inputs for feed in feeds])[None]
        rotation = self._body.rotary_emb(hidden, torch.cat([feed.index for feed in feeds])[None])
        for layer in self._body.layers[:layers]:
            hidden = layer(hidden, position_embeddings=rotation, feeds=feeds)
        return hidden[0]

    def moved(self, segment: Cache, start: int, to: int) -> Cache:
        """A segment that begins at `start`, as if it had been computed to begin at `to`."""
        # The angles are rounded as the model rounds them, so that the old ones cancel exactly.
        rates = self._body.rotary_emb.inv_freq.float()
        steps = torch.arange(segment.length, device=rates.device)[:, None]
        turn = ((steps + to) * rates).double() - ((steps + start) * rates).double()
        cos, sin = turn.cos().float(), turn.sin().float()
        moved = segment.copy()
        x, y = segment.kv[:, 0].float().chunk(2, dim=-1)
        moved.kv[:, 0] = torch.cat((x * cos - y * sin, y * cos + x * sin), dim=-1)
        return moved


def _attend(
    layer: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    _mask: None,
    *,
    feeds: Sequence[Feed],
    scaling: float,
    **_: object,
) -> tuple[torch.Tensor, None]:
    """The tensors are [1, head, position, channel], and several query heads share a key's."""
    sizes = [len(feed.positions) for feed in feeds]
    pairs, outputs = torch.split(torch.cat((keys, values)), sizes, dim=2), []
    for feed, query, new in zip(feeds, torch.split(queries, sizes, dim=2), pairs, strict=True):
        held = feed.cache.kv[layer.layer_idx, :, :, : feed.positions[-1] + 1]
        key, value = held.index_copy_(2, feed.index, new).chunk(2)
        if len(feed.positions) == 1:
            # Heads that share keys pass for positions, and read them once.
            grouped = query.reshape(1, key.shape[1], -1, key.shape[3])
            output = scaled_dot_product_attention(grouped, key, value, scale=scaling)
        else:
            output = scaled_dot_product_attention(
                query, key, value, feed.visible, scale=scaling, enable_gqa=True
            )
        outputs.append(output.reshape(query.shape))
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register("folkmoot", _attend)
