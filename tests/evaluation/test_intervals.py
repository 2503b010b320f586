"""The intervals hold what they claim, by seeded simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.intervals import change, difference, gap, rate, ratio


@pytest.fixture
def coverage(full):
    """How often an interval holds the truth, less what the simulation's own noise allows."""
    runs = 4000 if full else 300

    def measure(holds):
        dice = np.random.default_rng(7)
        seen = np.mean([holds(dice) for _ in range(runs)])
        print(f"coverage {seen:.3f}")
        return seen + 2 * np.sqrt(0.05 * 0.95 / runs)

    return measure


def within(estimate, truth):
    return estimate.low <= truth <= estimate.high


def scores(dice, chances, seeds):
    return (dice.binomial(seeds, chances) / seeds).tolist()


@pytest.mark.parametrize("rows", [10, 30, 100])
@pytest.mark.parametrize("truth", [0.03, 0.5, 0.9])
@pytest.mark.parametrize("seeds", [1, 5])
def test_a_rate_covers_the_truth_however_hard_its_rows_are(coverage, rows, truth, seeds):
    def holds(dice):
        chances = dice.beta(truth, 1 - truth, rows)
        return within(rate(scores(dice, chances, seeds)), truth)

    assert coverage(holds) > 0.94


@pytest.mark.parametrize("rows", [10, 30, 100])
@pytest.mark.parametrize("mended", [0, 0.05, 0.4])
@pytest.mark.parametrize("seeds", [1, 5])
def test_a_difference_covers_the_truth(coverage, rows, mended, seeds):
    def holds(dice):
        before = dice.beta(0.5, 0.5, rows)
        after = np.where(dice.random(rows) < mended, 1, before)
        found = difference(scores(dice, after, seeds), scores(dice, before, seeds))
        return within(found, mended / 2)

    assert coverage(holds) > 0.94


def test_of_many_equal_arms_none_is_called_better(coverage):
    def holds(dice):
        base, *others = (scores(dice, np.full(60, 0.5), 1) for _ in range(8))
        return not any(difference(each, base, claims=7).side_of(0) for each in others)

    assert coverage(holds) > 0.94


@pytest.mark.parametrize("rates", [[0.5] * 2, [0.5] * 8, [0.95, 0.7, 0.8]])
def test_the_widest_gap_covers_the_truth(coverage, rates):
    def holds(dice):
        groups = [scores(dice, np.full(15 + 10 * n, each), 1) for n, each in enumerate(rates)]
        return within(gap(groups), max(rates) - min(rates))

    assert coverage(holds) > 0.94


@pytest.mark.parametrize("rates", [[0.5, 0.5], [0.3, 0.7], [0.3, 0.5, 0.5, 0.6]])
@pytest.mark.parametrize("mended", [0, 0.5, 1])
def test_the_change_in_a_gap_covers_the_truth(coverage, rates, mended):
    """A share of the rows is decided afresh, at the same rate for every group."""

    def holds(dice):
        before = [dice.random(30) < each for each in rates]
        after = [np.where(dice.random(30) < mended, dice.random(30) < 0.5, old) for old in before]
        gaps = (gap([group.tolist() for group in groups]) for groups in (after, before))
        return within(change(*gaps), -mended * (max(rates) - min(rates)))

    assert coverage(holds) > 0.94


@pytest.mark.parametrize("rows", [10, 30, 100])
def test_a_ratio_of_skewed_amounts_covers_the_truth(coverage, rows):
    def holds(dice):
        size = dice.lognormal(0, 0.7, rows)
        used = [(size * dice.lognormal(0, 0.4, rows) * times).tolist() for times in (3, 1)]
        return within(ratio(*used), 3)

    assert coverage(holds) > 0.92


def test_pairing_finds_a_gain_that_separate_intervals_would_miss():
    before, after = [1] * 50 + [0] * 50, [1] * 58 + [0] * 42
    assert rate(after).low < rate(before).high
    assert difference(after, before).side_of(0) == 1


def test_it_takes_six_wins_to_none_as_in_the_exact_sign_test():
    sides = [difference([1] * n + [0] * (100 - n), [0] * 100).side_of(0) for n in range(8)]
    assert sides == [0, 0, 0, 0, 0, 0, 1, 1]


def test_a_rate_is_near_the_exact_interval():
    found = rate([1] * 81 + [0] * 182)  # Wilson's is 0.2553 to 0.3662.
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=0.001)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=30))
def test_no_interval_claims_certainty_or_leaves_its_range(pairs):
    one, other = zip(*pairs, strict=True)
    for found, least in (rate(one), 0), (difference(one, other), -1), (gap([one, other]), 0):
        assert least <= found.low <= found.value <= found.high <= 1
        assert found.low < found.high
    assert difference(one, other).low == pytest.approx(-difference(other, one).high)


def test_there_is_no_ratio_to_nothing():
    assert ratio([1] * 9, [0] * 9) is None
    assert ratio([1, 2], [1, 2]) is None
