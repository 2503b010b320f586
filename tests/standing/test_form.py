import math
import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.bidding import Bid, Prospect, best
from folkmoot.mechanisms.standing import MEMORY, WHOLE, Form

marks = st.lists(st.integers(0, WHOLE), max_size=20)


def marked(scores, form=Form()):  # noqa: B008
    for score in scores:
        form = form.after_mark(score)
    return form


def winner(forms, seed):
    drawn = {name: Prospect.drawn(form, f"{seed}/{name}") for name, form in forms.items()}
    return best([Bid(n, n, WHOLE, WHOLE, each) for n, each in drawn.items()], str(seed)).agent


def test_a_draw_has_the_mean_and_the_spread_of_its_beta():
    draws = [Form(right=7000, wrong=4000).draw(str(n)) / WHOLE for n in range(1500)]
    assert statistics.mean(draws) == pytest.approx(8 / 12, abs=0.01)
    assert statistics.variance(draws) == pytest.approx(8 * 4 / (12**2 * 13), rel=0.1)


def test_journals_rely_on_these_very_draws():
    form = Form(40_000, 2500, 17_300, 9000)
    assert [form.draw(seed) for seed in "abc"] == [794, 625, 682]


@given(st.integers(0, MEMORY * WHOLE), st.integers(0, MEMORY * WHOLE))
def test_evidence_is_the_surprise_of_an_error(right, wrong):
    bits = -math.log2((wrong + WHOLE) / (right + wrong + 2 * WHOLE))
    assert Form(right=right, wrong=wrong).evidence == pytest.approx(bits * WHOLE, abs=1.1)


@given(marks, st.integers(0, WHOLE))
def test_a_mark_that_is_taken_back_leaves_no_trace(before, mark):
    assert marked([*before, mark]).without_mark(mark) == marked(before)


def test_a_long_good_past_fades_behind_a_bad_present():
    form = marked([WHOLE] * 5 * MEMORY + [0] * MEMORY)
    assert form.right + form.wrong <= MEMORY * WHOLE
    assert form.accuracy == pytest.approx(WHOLE / math.e, abs=5)


def test_regret_grows_ever_more_slowly():
    chances, dice = {"poor": 0.3, "fair": 0.6, "good": 0.8}, random.Random(0)
    forms, regret = dict.fromkeys(chances, Form()), []
    for round in range(1000):
        name = winner(forms, round)
        forms[name] = marked([WHOLE * (dice.random() < chances[name])], forms[name])
        regret.append(0.8 - chances[name])
    assert sum(regret[500:]) < sum(regret[:500]) / 2 < 15


def test_the_quicker_of_two_sound_agents_wins_and_failing_fast_earns_nothing():
    quick, slow = Form().after_work(True, 900), Form().after_work(True, 9000)
    assert {winner({"quick": quick, "slow": slow}, n) for n in range(20)} == {"quick"}
    assert slow.after_work(False, 1).latency == 9000
