import pytest
import pytest_asyncio
from hall import Hall, replayed, told

pytestmark = pytest.mark.asyncio(loop_scope="module")

OWNERS = {"m": "memphis", "n": "nashville", "c": "chattanooga", "k": "knoxville", "k2": "knoxville"}
PEOPLE = {"memphis": 42, "nashville": 26, "chattanooga": 15, "knoxville": 17}
M, N, C, K = "Memphis", "Nashville", "Chattanooga", "Knoxville"
TENNESSEE = {"m": [M, N, C, K], "n": [N, C, K, M], "c": [C, K, N, M], "k": [K, C, N, M]}
METHODS = "plurality", "majority", "borda", "schulze"
FLOWS = {
    **{method: {"vote": "say", "method": method, "weights": PEOPLE} for method in METHODS},
    "swollen": {"vote": "swell"},
    "plain": {"vote": "say"},
    "motion": {"vote": "say", "method": "majority", "abstain": "pass", "timeout": "1m"},
    "quorate": {"vote": "say", "quorum": 3, "abstain": None, "options": ["aye", "nay"]},
    "half": {"vote": "say", "quorum": 0.5, "weights": PEOPLE},
    "chaired": {"vote": "say", "method": "borda", "ties": ["nashville"]},
    "trusted": {"vote": "say", "weights": "trust", "ties": ["memphis"]},
    "n_works": {"ask": "n.say"},
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(tmp_path_factory):
    async with Hall(tmp_path_factory.mktemp("hall"), OWNERS, FLOWS) as hall:
        yield hall


def scores(task, key):
    return [(count["answer"], count[key]) for count in task.output["tally"]]


async def test_tennessee_has_its_known_winners(hall):
    plurality, majority, borda, schulze = [await hall.decide(m, TENNESSEE) for m in METHODS]
    assert scores(plurality, "votes") == [(M, 42), (N, 26), (K, 17), (C, 15)]
    assert (plurality.output["winner"], plurality.output["support"]) == (M, 0.42)
    assert (majority.error.code, majority.error.data["winner"]) == ("no_majority", M)
    assert scores(borda, "score") == [(N, 194), (C, 173), (M, 126), (K, 107)]
    assert scores(schulze, "score") == [(N, 3), (C, 2), (K, 1), (M, 0)]

    story = {("m", "voted"), ("negotiator", 'noted: of 4 ballots, schulze gives "Nashville"')}
    assert story <= set(told(hall, schulze.id))
    assert replayed(hall, schulze.id).same
    assert replayed(hall, schulze.id, without=["m"]).output["winner"] == C


async def test_a_vote_with_no_rules_takes_lists_and_nulls_as_answers(hall):
    task = await hall.decide("plain", {"m": None, "n": None, "c": [M, N]})
    assert task.output.keys() == {"winner", "support", "tally"}
    assert scores(task, "votes") == [(None, 2), ([M, N], 1)]


@pytest.mark.parametrize("spoiler", ["long", "deep"])
async def test_a_ballot_that_would_not_fit_the_result_is_no_veto(hall, spoiler):
    task = await hall.decide("swollen", {"m": "aye", "n": "aye", "c": spoiler})
    assert scores(task, "votes") == [("aye", 2), (None, 1)]
    assert ["sha256" in count for count in task.output["tally"]] == [False, True]


async def test_abstaining_lowers_the_bar_for_a_majority_and_silence_does_not(hall):
    votes = {"m": "aye", "n": "aye", "c": "nay"}
    passed = await hall.decide("motion", {**votes, "k": "pass"})
    assert (passed.output["winner"], passed.output["abstained"]) == ("aye", ["knoxville"])
    failed = await hall.decide("motion", {**votes, "k": "..."})
    assert (failed.error.code, failed.error.data["absent"]) == ("no_majority", ["knoxville"])


async def test_a_quorum_counts_owners_that_vote_or_abstain(hall):
    met = await hall.decide("quorate", {"m": "aye", "n": None, "c": None})
    assert (met.output["winner"], met.output["support"]) == ("aye", 0.25)
    short = await hall.decide("quorate", {"m": "maybe", "n": "aye", "k": "aye", "k2": "aye"})
    assert short.error.code == "no_quorum"
    assert short.error.remedy == "c failed: it has nothing to say"
    assert short.error.data == {"abstained": [], "spoilt": ["memphis"], "absent": ["chattanooga"]}
    assert (await hall.decide("quorate", dict.fromkeys("mnc"))).error.code == "no_ballots"


async def test_a_quorum_that_is_a_share_goes_by_weight(hall):
    assert (await hall.decide("half", {"m": 1, "c": 1})).state == "done"
    assert (await hall.decide("half", {"n": 1, "k": 1})).error.code == "no_quorum"


async def test_a_stuffed_ranking_is_spoilt_and_a_tie_goes_to_the_chair(hall):
    ballots = {"m": [M, N], "n": [N, M], "c": [M, M], "k": list(range(65))}
    task = await hall.decide("chaired", ballots)
    assert (task.output["winner"], task.output["spoilt"]) == (N, ["chattanooga", "knoxville"])


async def test_trust_that_was_earned_outweighs_a_newcomer(hall):
    split = {"m": M, "n": N}
    assert (await hall.decide("trusted", split)).output["winner"] == M
    await hall.run("n_works", split)
    await hall.idle()
    assert scores(await hall.decide("trusted", split), "votes") == [(N, 0.666), (M, 0.5)]


async def test_no_crash_changes_a_count(hall, full):
    async def attempt():
        return (await hall.decide("schulze", TENNESSEE)).output

    await hall.sweep(attempt, full)
