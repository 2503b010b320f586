import math
from collections import Counter

import pytest

pytest.importorskip("torch", reason="local models need the extra: folkmoot[local]")

import torch

from folkmoot_services.inference.sampler import Sampler

LOGITS = torch.tensor([0, 0.1, 0, 0.6, 0.3, 0]).log()


@pytest.mark.parametrize(
    ("temperature", "top_p", "odds"),
    [(1, 1, {1: 1, 3: 6, 4: 3}), (0.5, 1, {1: 1, 3: 36, 4: 9}), (1, 0.8, {3: 6, 4: 3})],
)
def test_tokens_are_drawn_by_their_odds(temperature, top_p, odds):
    sampler, draws = Sampler(temperature, top_p, seed=1), 2000
    drawn = Counter(sampler.choose(LOGITS) for _ in range(draws))
    assert drawn.keys() == odds.keys()
    for token, weight in odds.items():
        assert math.isclose(drawn[token] / draws, weight / sum(odds.values()), abs_tol=0.03)


@pytest.mark.parametrize(("throw", "token"), [(0, 4), (1 - 2**-24, 1)])
def test_no_throw_gives_a_token_that_has_no_chance(monkeypatch, throw, token):
    monkeypatch.setattr(torch, "rand", lambda *_, **__: torch.tensor([throw]))
    assert Sampler(1, 1, seed=1).choose(LOGITS) == token
