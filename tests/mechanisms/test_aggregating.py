import random
import statistics
from importlib.util import find_spec
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms import robust
from folkmoot.mechanisms.shamir import PRIME, recover, split
from folkmoot.protocols.privacy import Privacy
from folkmoot_services.worker.noise import laplace

VECTORS = st.lists(st.tuples(*[st.integers(-99, 99)] * 2), min_size=3, max_size=8)


def test_three_shares_modulo_1613_give_1234():
    coefficients = iter([166, 94])
    assert split(1234, 3, [2, 4, 5], lambda _: next(coefficients), 1613) == [329, 176, 1188]
    assert recover({2: [329], 4: [176], 5: [1188]}, 3, 1613) == ([1234], set())
    assert recover({2: [329], 4: [176]}, 3, 1613) is None


def test_shares_short_of_the_threshold_are_the_same_for_every_secret():
    def seen(secret):
        draws = [iter([a, b]) for a in range(7) for b in range(7)]
        return sorted(split(secret, 3, [2, 5], lambda _, d=d: next(d), 7) for d in draws)

    assert all(seen(secret) == seen(0) for secret in range(7))


@given(st.integers(2, 5), st.integers(0, 6), st.integers(0, 999))
def test_two_spare_shares_correct_a_wrong_one_and_one_shows_it(threshold, spare, seed):
    dice, xs = random.Random(seed), range(1, threshold + spare + 1)
    secrets = [dice.randrange(PRIME) for _ in range(3)]
    dealt = [split(secret, threshold, xs, dice.randrange) for secret in secrets]
    shares = {x: [each[x - 1] for each in dealt] for x in xs}
    liars = set(dice.sample(xs, dice.randint(0, (spare + 1) // 2)))
    for x in liars:
        shares[x][dice.randrange(3)] = dice.randrange(PRIME)
    assert recover(shares, threshold) == ((secrets, liars) if 2 * len(liars) <= spare else None)


@given(VECTORS, st.integers(0, 2))
def test_krum_is_what_brute_force_finds(vectors, byzantine):
    byzantine = min(byzantine, (len(vectors) - 3) // 2)

    def score(n):
        (x, y), others = vectors[n], vectors[:n] + vectors[n + 1 :]
        groups = combinations(others, len(vectors) - byzantine - 2)
        return min(sum((x - a) ** 2 + (y - b) ** 2 for a, b in group) for group in groups)

    assert robust.krum(vectors, byzantine) == min(range(len(vectors)), key=score)


@given(VECTORS)
def test_median_and_trimmed_mean_are_by_coordinate(vectors):
    columns = list(zip(*vectors, strict=True))
    assert robust.median(vectors) == [statistics.median(each) for each in columns]
    inner = [(sum(each) - min(each) - max(each)) / (len(each) - 2) for each in columns]
    assert robust.trimmed_mean(vectors, 1) == inner


@pytest.mark.skipif(not find_spec("opendp"), reason="needs the `privacy` extra")
def test_the_noise_has_the_scale_of_the_whole_vectors_sensitivity():
    noisy = laplace([99.0] * 1000, Privacy(epsilon=500, bounds=(1, 3), budget=500))
    # Laplace noise of scale 2 * 1000 / 500 is that large on average. This allows 7 deviations.
    assert statistics.fmean(abs(each - 3) for each in noisy) == pytest.approx(4, abs=0.9)
