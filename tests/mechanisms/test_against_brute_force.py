"""Each mechanism of a group decision, beside its definition worked out the slow way."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise, permutations, product
from math import prod

from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.assignment import Candidate, match
from folkmoot.mechanisms.dempster import ANYTHING, combine
from folkmoot.mechanisms.leases import Claim, deadlock, grantable, units_taken
from folkmoot.mechanisms.voting import tally

OPTIONS = [b"a", b"b", b"c", b"d"]
voters = st.lists(st.tuples(st.permutations(OPTIONS), st.integers(1, 9)), min_size=1, max_size=7)


@given(voters)
def test_schulze_and_borda_follow_their_definitions(voters):
    ballots = {str(n): tuple(ranking) for n, (ranking, _) in enumerate(voters)}
    weights = {str(n): weight for n, (_, weight) in enumerate(voters)}

    def prefer(a, b):
        return sum(weight for ranking, weight in voters if ranking.index(a) < ranking.index(b))

    def strongest(a, b):
        others = set(OPTIONS) - {a, b}
        paths = [(a, *via, b) for n in range(3) for via in permutations(others, n)]
        return max(
            min(prefer(x, y) * (prefer(x, y) > prefer(y, x)) for x, y in pairwise(path))
            for path in paths
        )

    winner = tally(ballots, weights, "schulze")[0].answer
    assert all(strongest(winner, b) >= strongest(b, winner) for b in OPTIONS if b != winner)
    for count in tally(ballots, weights, "borda"):
        assert count.score == sum(prefer(count.answer, b) for b in OPTIONS)


masses = st.dictionaries(st.sampled_from([*range(1, 8), ANYTHING]), st.integers(1, 9), min_size=1)


@given(st.lists(masses, min_size=1, max_size=3))
def test_evidence_is_combined_as_every_choice_of_sets_would_be(sources):
    joint = Counter()
    for choice in product(*(source.items() for source in sources)):
        common = {bit for bit in (1, 2, 4, 8) if all(each & bit for each, _ in choice)}
        shares = (Fraction(m, sum(s.values())) for (_, m), s in zip(choice, sources, strict=True))
        joint[frozenset(common)] += prod(shares)
    conflict, sure = joint[frozenset()], joint[frozenset([1])]
    possible = sum(mass for each, mass in joint.items() if 1 in each)

    dempster, yager = combine(sources, "dempster"), combine(sources[::-1], "yager")
    assert dempster.conflict == yager.conflict == float(conflict)
    assert (yager.belief(1), yager.plausibility(1)) == (float(sure), float(possible + conflict))
    if conflict < 1:
        assert dempster.belief(1) == float(sure / (1 - conflict))
        assert dempster.plausibility(1) == float(possible / (1 - conflict))


costs = st.dictionaries(st.integers(0, 3), st.integers(-3, 3))
tenders = st.lists(st.tuples(st.sampled_from("xy"), st.integers(0, 2), costs), max_size=3)


@given(tenders, st.integers(1, 4))
def test_a_matching_places_the_most_jobs_at_the_least_cost_in_any_order(tenders, per_owner):
    candidates = [Candidate(f"agent{n}", *tender) for n, tender in enumerate(tenders)]

    def allowed(plan):
        agents, owners = (Counter(getattr(c, f) for c in plan.values()) for f in ("agent", "owner"))
        return all(
            job in c.costs and agents[c.agent] <= c.capacity and owners[c.owner] <= per_owner
            for job, c in plan.items()
        )

    def worth(plan):
        return -len(plan), sum(c.costs[job] for job, c in plan.items())

    choices = product([None, *candidates], repeat=4)
    plans = ({job: c for job, c in enumerate(choice) if c} for choice in choices)
    found = match(4, candidates, "seed", per_owner)
    assert allowed(found)
    assert worth(found) == min(map(worth, filter(allowed, plans)))
    assert match(4, candidates[::-1], "seed", per_owner) == found


def test_a_crowd_of_keys_wins_no_more_ties_than_one():
    crowd = [Candidate(f"sybil{n}", "crowd", 1, {0: 1}) for n in range(20)]
    honest = Candidate("one", "honest", 1, {0: 1})
    wins = Counter(match(1, [*crowd, honest], str(n))[0].owner for n in range(100))
    assert 35 < wins["honest"] < 65


CAPACITY = {"p": 1, "q": 1, "r": 2}
some = st.sets(st.sampled_from(sorted(CAPACITY)), max_size=2)


@given(st.lists(st.tuples(some, some), max_size=5))
def test_there_is_a_deadlock_just_when_no_order_lets_every_holder_finish(diners):
    leases, wants = [], {}
    for n, (held, wanted) in enumerate(diners, 1):
        lease = Claim(str(n), n, {name: CAPACITY[name] for name in held})
        if held and not lease.lacks(units_taken(leases)):
            lease.token = n
            leases.append(lease)
            wants[lease] = Claim(str(n), n, {name: CAPACITY[name] for name in wanted}, [n])

    def finishes(order):
        return not any(wants[each].lacks(units_taken(order[n:])) for n, each in enumerate(order))

    knot = deadlock([*leases, *wants.values()])
    assert bool(knot) != any(map(finishes, permutations(leases)))
    assert deadlock(knot) == knot


def test_a_claim_on_several_resources_is_not_starved_by_later_ones():
    lease, both = Claim("a", 0, {"p": 1}, token=1), Claim("b", 0, {"p": 1, "q": 1})
    later, nested = Claim("c", 0, {"q": 1}), Claim("a", 0, {"q": 1}, within=[1])
    assert not list(grantable([lease, both, later]))
    assert [claim for claim, _ in grantable([lease, both, later, nested])] == [nested]
    assert [claim for claim, _ in grantable([both, later])] == [both]
