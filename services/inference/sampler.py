"""Choosing the next token."""

import torch

# Below this, dividing by the temperature overflows, and the choice is no longer random anyway.
_GREEDY = 1e-4
_MIXED = 8
_SHARPNESS = 0.5


class Sampler:
    """One request's dice: its own, so that a seed gives one answer whatever else is running."""

    def __init__(self, temperature: float, top_p: float, seed: int | None) -> None:
        self._temperature = temperature
        self._top_p = top_p
        self._dice = torch.Generator()
        if seed is None:
            self._dice.seed()
        else:
            self._dice.manual_seed(seed)

    def choose(self, logits: torch.Tensor) -> int:
        if self._temperature < _GREEDY:
            return int(logits.argmax())
        odds = torch.softmax(logits / self._temperature, dim=-1)
        if self._top_p < 1:
            ranked, tokens = odds.sort(descending=True)
            kept = int((ranked.cumsum(0) < self._top_p).sum()) + 1
            odds[tokens[kept:]] = 0
        # One throw, where `multinomial` makes one for each token. It is never 0, so a token with
        # no chance is never the first to reach it.
        totals = odds.cumsum(0)
        throw = (1 - torch.rand(1, generator=self._dice)) * totals[-1]
        return int(torch.searchsorted(totals, throw))


def mixture(
    logits: torch.Tensor, temperature: float, seed: int, step: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The likeliest tokens and their weights, for a latent step, which chooses none of them.

    With a temperature, Gumbel noise makes each the heaviest as often as it would be sampled.
    """
    if temperature >= _GREEDY:
        dice = torch.Generator().manual_seed(hash((seed, step)) % 2**63)
        noise = -torch.empty_like(logits).exponential_(generator=dice).log()
        logits = logits + temperature * noise
    heaviest = logits.topk(_MIXED)
    return heaviest.indices, torch.softmax(heaviest.values / _SHARPNESS, dim=-1)
