"""Choosing the next token."""

import torch

# Below this, dividing by the temperature overflows, and the choice is no longer random anyway.
_GREEDY = 1e-4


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
        return int(torch.multinomial(odds, 1, generator=self._dice))
