"""The strategies and the verifier as plain functions."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot import Accept, Offer, Refuse, Turn
from folkmoot.bargaining import Preferences, concede
from folkmoot.mechanisms.nash import is_pareto_optimal, solution
from folkmoot.protocols.agenda import MOST_OUTCOMES, Agenda
from folkmoot.protocols.moves import Said
from folkmoot.protocols.wording import contradiction

GOODS = {name: {"max": 3} for name in "xyz"}
RANKINGS = list(itertools.permutations((5, 4, 3)))


def sharing(weights, side, **options):
    def worth(terms):
        return sum(w * abs(3 * side - terms[name]) for name, w in zip(GOODS, weights, strict=True))

    return Preferences(worth, **options)


def play(first, second, rounds=10):
    """The terms that two strategies agree on, and all that was offered."""
    turn = Turn(issues=GOODS, me="a", parties=["a", "b"], rounds=rounds)
    for me, strategy in itertools.cycle(zip("ab", (first, second), strict=True)):
        move = strategy(turn := turn.model_copy(update={"me": me}))
        if not (isinstance(move, Offer) and turn.offers_left):
            return turn.offer if isinstance(move, Accept) else None, turn.history
        history = [*turn.history, Said(by=me, move="offer", terms=move.terms)]
        turn = turn.model_copy(update={"offer": move.terms, "history": history})
    raise AssertionError


@pytest.mark.parametrize("ours", RANKINGS)
def test_strangers_reach_a_pareto_optimal_deal_whatever_their_priorities(ours):
    for theirs in RANKINGS:
        a, b = sharing(ours, 0, walk_away=5), sharing(theirs, 1, walk_away=5)
        deal, _ = play(lambda turn, a=a: concede(turn, a), lambda turn, b=b: concede(turn, b))
        every = [(a.gain(each), b.gain(each)) for each in Agenda(issues=GOODS).outcomes]
        assert is_pareto_optimal((a.gain(deal), b.gain(deal)), every)


@pytest.mark.parametrize("keep, least", [(2 / 3, 12), (0, 5)])
def test_a_conceder_is_not_stripped_by_a_stubborn_party(keep, least):
    soft, hard = sharing((5, 4, 3), 0, walk_away=5), sharing((3, 5, 4), 1)

    def holding_out(crumbs):
        def strategy(turn):
            last_chance = turn.offers_left <= 1 and hard.gain(turn.offer) > 0
            return Accept() if last_chance and not crumbs else Offer(terms=crumbs or none)

        return strategy

    none, points = dict.fromkeys(GOODS, 0), []
    for crumbs in [None, *Agenda(issues=GOODS).outcomes[::3]]:
        deal, _ = play(lambda turn: concede(turn, soft, pace=4, keep=keep), holding_out(crumbs), 4)
        points += [soft.worth(deal)] if deal else []
    assert least <= min(points) < least + 3


weights = st.tuples(*[st.integers(-3, 9)] * 3)


@settings(max_examples=30)
@given(weights, st.integers(0, 40), st.floats(0.1, 8), st.floats(0.1, 1), st.data())
def test_nothing_below_the_walk_away_is_offered_or_accepted(ours, walk_away, pace, discount, data):
    mine = sharing(ours, 0, walk_away=walk_away, discount=discount)
    anything = st.sampled_from(Agenda(issues=GOODS).outcomes)
    deal, history = play(
        lambda turn: concede(turn, mine, pace=pace, keep=0),
        lambda turn: Offer(terms=data.draw(anything)),
        rounds=4,
    )
    owned = [each.terms for each in history if each.by == "a"] + ([deal] if deal else [])
    assert all(mine.worth(terms) >= walk_away for terms in owned)


def test_a_contract_below_the_walk_away_is_not_signed():
    turn = Turn(issues=GOODS, me="a", parties=["a", "b"], rounds=1, stage="sign")
    turn = turn.model_copy(update={"offer": {"x": 1, "y": 0, "z": 0}})
    assert concede(turn, sharing((5, 4, 3), 0, walk_away=5)) == Accept()
    assert concede(turn, sharing((5, 4, 3), 0, walk_away=6)) == Refuse()


def test_impatience_ends_the_talks_sooner():
    def turns(discount):
        a, b = sharing((5, 4, 3), 0, discount=discount), sharing((3, 4, 5), 1)
        return len(play(lambda turn: concede(turn, a), lambda turn: concede(turn, b))[1])

    assert turns(0.8) < turns(1)


@given(st.lists(st.tuples(st.integers(-2, 5), st.integers(-2, 5)), min_size=1, max_size=12))
def test_nashs_solution_has_the_greatest_product_and_is_pareto_optimal(outcomes):
    rational, best = [(a, b) for a, b in outcomes if a >= 0 and b >= 0], solution(outcomes)
    assert (best is None) == (not rational)
    if rational:
        x, y = outcomes[best]
        assert x * y == max(a * b for a, b in rational)
        assert not any(a >= x and b >= y and a + b > x + y for a, b in outcomes)


def test_a_large_agenda_is_sampled_evenly_within_its_constraints():
    issues = {"a": {"max": 10**9}, "b": {"max": 0.3}, "c": {"max": 0.3}, "d": ["x", True]}
    agenda = Agenda(issues=issues, constraints={"all": {"sum": ["b", "c"], "min": 0.3, "max": 0.3}})
    assert 0 < len(agenda.outcomes) <= MOST_OUTCOMES
    assert not any(map(agenda.fault_in, agenda.outcomes))
    assert not agenda.fault_in({"a": 7, "b": 0.1, "c": 0.2, "d": True})
    assert agenda.fault_in({"a": 7, "b": 0.1, "c": 0.2, "d": 1}) == "d must be one of x, True"
    assert agenda.fault_in({"a": 7, "b": 0.1, "c": 0.3, "d": "x"}).startswith("all is 0.4")


@pytest.mark.parametrize(
    "text, agrees",
    [
        ("A price of $1,250, with two packages of food.", True),
        ("You asked a price of 900; my price is 1250.", True),
        ("You get 1 food, and the interest rate is 5.3%.", True),
        ("We have walked 14 miles, and need the food.", True),
        ("Delivery by courier, not by post.", True),
        ("I saw your post. Delivery is as agreed.", True),
        ("The PRICE is only 125.", False),
        ("price: 1249", False),
        ('I offer {"price": 19}.', False),
        ("A price of **19**.", False),
        ("Three units of food for me.", False),
        ("An interest rate of 5%.", False),
        ("Yours for £12.50.", False),
        ("Delivery will be by post.", False),
    ],
)
def test_words_are_held_to_the_terms(text, agrees):
    issues = {
        "price": {"max": 2000},
        "food": {"max": 3, "split": True},
        "interest_rate": {"max": 0.1},
        "delivery": ["post", "courier"],
    }
    terms = {"price": 1250, "food": 2, "interest_rate": 0.0526, "delivery": "courier"}
    assert (not contradiction(text, terms, Agenda(issues=issues))) == agrees
