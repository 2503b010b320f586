"""The detectors' mathematics, against known answers."""

import math
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.changepoints import MOST_RUNS, ChangePoints
from folkmoot.mechanisms.divergence import by_chance, jensen_shannon
from folkmoot.mechanisms.level import BLOCK, MEMORY, Level, Tolerance
from folkmoot.mechanisms.suspicion import surprise, weigh

NILE = """
1120 1160 963 1210 1160 1160 813 1230 1370 1140 995 935 1110 994 1020 960 1180 799 958 1140 1100
1210 1150 1250 1260 1220 1030 1100 774 840 874 694 940 833 701 916 692 1020 1050 969 831 726 456 824
702 1120 1100 832 764 821 768 845 864 862 698 845 744 796 1040 759 781 865 845 944 984 897 822 1010
771 676 649 846 812 742 801 1040 860 874 848 890 744 749 838 1050 918 986 797 923 975 815 1020 906
901 1170 912 746 919 718 714 740
"""
"""Its flow at Aswan from 1871 to 1970 (Cobb, 1978; public domain)."""


def test_the_nile_changed_after_1898():
    changes = ChangePoints()
    for flow in NILE.split():
        changes.add(int(flow), prior=1000, noise=50, hazard=0.001)
        assert len(changes.runs) <= MOST_RUNS
        assert sum(run.chance for run in changes.runs) == pytest.approx(1)
    assert 1970 - changes.runs[0].length == 1898


def test_a_runs_prediction_is_a_density():
    changes = ChangePoints()
    for value in (1, 3, 2):
        changes.add(value, prior=0, noise=1, hazard=0.01)
    for run in changes.runs:
        area = sum(math.exp(run.log_density(n / 10, 1)) for n in range(-1000, 1000)) / 10
        assert area == pytest.approx(1, abs=1e-3)


def test_a_rise_must_be_large_and_lasting_and_in_the_end_is_usual():
    level, tolerance = Level(), Tolerance(margin=1, patience=30, noise=0.1)

    def rises(value, times):
        return [rise for _ in range(times) if (rise := level.add(value, tolerance))]

    assert not rises(0, 2000) + rises(50, 25) + rises(0, 2000) + rises(0.9, 200) + rises(-5, 50)
    first, *_, last = rises(5, 500)
    assert (first.samples, first.level, last.samples, last.usual) == (30, 5, 500, first.usual)
    assert rises(5, MEMORY * BLOCK)
    assert not rises(5, 100)


counts = st.dictionaries(st.integers(0, 5), st.integers(1, 50), min_size=1)


@given(counts, counts)
def test_jensen_shannon_is_the_entropy_that_mixing_adds(one, other):
    def entropy(shares):
        return -sum(share * math.log2(share) for share in shares if share)

    p, q = ([each.get(n, 0) / sum(each.values()) for n in range(6)] for each in (one, other))
    mixed = entropy((a + b) / 2 for a, b in zip(p, q, strict=True))
    added = mixed - (entropy(p) + entropy(q)) / 2
    assert jensen_shannon(one, other) == pytest.approx(added, abs=1e-9)


@pytest.mark.parametrize("labels", [2, 77])
def test_chance_alone_gives_what_the_permutation_expects(labels):
    dice = Random(labels)
    past, recent = (dice.choices(range(labels), k=size) for size in (500, 100))
    mean, spread = by_chance(past, recent, dice.shuffle)
    assert abs(jensen_shannon(Counter(past), Counter(recent)) - mean) < 3 * spread
    assert (mean > 0.1) == (labels == 77)


def test_innocent_evidence_keeps_to_its_bound():
    dice, evidence, alarms = Random(0), 0, 0
    for _ in range(20_000):
        evidence = weigh(evidence, dice.random() < 0.5, innocent=0.5, guilty=0.9)
        if evidence > 4:
            evidence, alarms = 0, alarms + 1
    assert 0 < alarms < 20_000 / math.exp(4)


@pytest.mark.parametrize("times", range(3, 21))
def test_surprise_bounds_the_binomial_tail(times):
    tail = sum(math.comb(20, n) * 0.1**n * 0.9 ** (20 - n) for n in range(times, 21))
    assert tail * (1 - 1e-9) <= math.exp(-surprise(times, 20, 0.1)) <= 21 * tail
