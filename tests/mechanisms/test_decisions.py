from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from folkmoot.mechanisms.bidding import Bid, Prospect, best
from folkmoot.mechanisms.voting import commonest
from folkmoot.mechanisms.voting import tally as count

answers = st.lists(st.sampled_from([b"a", b"b", b"c"]), max_size=4)


def bid(agent="x", owner="x", capability=1000, availability=1000, successes=0, failures=0):
    return Bid(agent, owner, capability, availability, Prospect.counted(successes, failures))


def tally(answers, ties=()):
    ballots = {owner: commonest((a,) for a in given) for owner, given in answers.items() if given}
    return count(ballots, dict.fromkeys(answers, 1), ties=ties)


def test_a_score_weighs_capability_availability_and_trust():
    assert bid(capability=800, availability=500, successes=8).score == 480 + 150 + 90


def test_a_claim_is_capped_by_the_record():
    assert bid(successes=4, failures=5).score == bid(capability=500, successes=4, failures=5).score
    assert best([bid("boastful", failures=3), bid("modest", capability=600)], "").agent == "modest"


def test_equal_bids_are_shared_among_owners_however_many_keys_each_has():
    crowd = [bid(f"sybil{n}", "crowd") for n in range(100)]
    wins = Counter(best([*crowd, bid("one", "honest")], str(n)).owner for n in range(200))
    assert 80 < wins["honest"] < 120


def test_a_hundred_keys_of_one_owner_are_one_vote():
    counts = tally({"crowd": [b"no"] * 100, "first": [b"yes"], "second": [b"yes"]})
    assert [(c.answer, c.owners) for c in counts] == [
        (b"yes", ("first", "second")),
        (b"no", ("crowd",)),
    ]


def test_an_owners_ballot_is_what_most_of_its_agents_said():
    assert tally({"team": [b"a", b"b", b"b"]})[0].answer == b"b"


def test_a_tie_goes_to_the_earliest_listed_owner_that_is_in_it():
    split = {"one": [b"a"], "two": [b"b"], "absent": []}
    assert tally(split, ties=["absent", "one", "two"])[0].answer == b"a"
    assert tally(split, ties=["two", "one"])[0].answer == b"b"
    assert tally({**split, "three": [b"a"]}, ties=["two"])[0].answer == b"a"


@given(st.dictionaries(st.text(max_size=2), answers), st.randoms())
def test_the_order_of_arrival_changes_nothing(ballots, random):
    owners = random.sample(list(ballots), len(ballots))
    shuffled = {owner: random.sample(ballots[owner], len(ballots[owner])) for owner in owners}
    assert tally(shuffled) == tally(ballots)
