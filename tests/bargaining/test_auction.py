"""Sealed bids: the mechanism against brute force, and the step through the services."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.audit.history import History
from folkmoot.mechanisms.vcg import Bundle, allocate
from folkmoot.testing import Sandbox

CONFIG = """
version: 1
agents:
  ash:   {run: "bidders:bidder", owner: north}
  alder: {run: "bidders:bidder", owner: north}
  birch: {run: "bidders:bidder", owner: south}
  cedar: {run: "bidders:bidder", owner: west}
flows:
  sell:
    steps: {auction: bid, reserve: 10, credit: {west: 500}, ties: [south]}
  lots:
    steps: {auction: bid, lots: "${input.lots}"}
  hire:
    steps: {auction: bid, lowest: true, reserve: 100}
  hurry:
    steps: {auction: bid, timeout: 5m}
  nap:
    steps: {wait: 1d}
"""
BIDDERS = """
from folkmoot import Agent

bidder = Agent("bidder")

@bidder.skill
async def bid(script, ctx):
    if script.get(ctx.agent) == "hang":
        await ctx.ask("nap")
    if script.get(ctx.agent) == "peek":
        return await ctx.ask("ash.bid", script) + 1
    if script.get(ctx.agent) == "raise":
        raise RuntimeError("out of order")
    return script.get(ctx.agent)
"""


@pytest.fixture
async def moot(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    (tmp_path / "bidders.py").write_text(BIDDERS)
    async with Sandbox(tmp_path) as moot:
        yield moot


async def outcome(moot, flow, **script):
    task = await moot.run(flow, script)
    assert task.state == "done", task.error
    return task.output


@st.composite
def markets(draw):
    supply = draw(st.lists(st.integers(1, 3), min_size=1, max_size=3))
    units = st.tuples(*(st.integers(0, each) for each in supply)).filter(any)
    book = st.lists(st.builds(Bundle, units, st.integers(0, 20)), max_size=3)
    return supply, draw(st.lists(book, min_size=1, max_size=4))


def fits(supply, bundles):
    return all(sum(each.units[n] for each in bundles) <= most for n, most in enumerate(supply))


def best_total(supply, bidders):
    picks = (list(filter(None, p)) for p in itertools.product(*([None, *own] for own in bidders)))
    return max(sum(each.gain for each in pick) for pick in picks if fits(supply, pick))


@given(markets())
def test_awards_and_prices_are_those_of_brute_force(market):
    supply, bidders = market
    awards = allocate(supply, bidders)
    won = [bidders[each.bidder][each.bundle] for each in awards]
    total = sum(each.gain for each in won)
    assert fits(supply, won)
    assert total == best_total(supply, bidders)
    for award, bundle in zip(awards, won, strict=True):
        others = bidders[: award.bidder] + bidders[award.bidder + 1 :]
        assert award.harm == best_total(supply, others) - (total - bundle.gain)


@given(markets(), st.lists(st.integers(0, 40), min_size=3, max_size=3))
def test_a_truthful_bid_is_never_worse(market, lies):
    supply, (truth, *rivals) = market

    def profit(book):
        awards = allocate(supply, [*rivals, book])
        return sum(truth[a.bundle].gain - a.harm for a in awards if a.bidder == len(rivals))

    lying = [Bundle(each.units, lie) for each, lie in zip(truth, lies, strict=False)]
    assert profit(truth) >= max(profit(lying), 0)


async def test_the_best_bid_wins_at_the_second_price(moot):
    async def sold(flow="sell", **bids):
        result = await outcome(moot, flow, **bids)
        return result["winner"], result["price"]

    assert await sold(ash=70, birch=50.25, cedar=20) == ("north", 50.25)
    assert await sold(ash=70, alder=69, birch=30) == ("north", 30)  # It is not its own rival.
    assert await sold(ash=70) == ("north", 10)
    assert await sold(ash=40, birch=40, cedar=40) == ("south", 40)
    assert await sold(ash=9) == (None, None)
    assert await sold("hire", ash=30, birch=45, cedar=101) == ("north", 45)

    # A bidder who values the lot at 40, against a rival's 30, does best to say so.
    results = {bid: await sold(ash=bid, birch=30) for bid in (25, 40, 90)}
    profits = {bid: 40 - price if by == "north" else 0 for bid, (by, price) in results.items()}
    assert profits == {25: 0, 40: 10, 90: 10}


async def test_several_lots_go_by_vcg(moot):
    def wants(price, lots):
        return {"price": price, "lots": lots}

    async def awards(**script):
        result = await outcome(moot, "lots", **script)
        return [(a["owner"], a["lots"], a["price"]) for a in result["awards"]], result["unsold"]

    assert await awards(
        lots=["a", "b", "c"], ash=wants(8, ["a"]), birch=wants(7, "b"), cedar=wants(10, ["a", "b"])
    ) == ([("north", {"a": 1}, 3), ("south", {"b": 1}, 2)], {"c": 1})
    assert await awards(lots={"apples": 2}, ash=5, birch=2, cedar=[wants(6, {"apples": 2}), 1]) == (
        [("north", {"apples": 1}, 4), ("south", {"apples": 1}, 1)],
        {},
    )

    task = await moot.run("lots", {"lots": list("abcdefghijklm")})
    assert task.error.code == "invalid_input"
    assert "`lots`: these are too many lots" in task.error.message


async def test_an_infeasible_bid_is_refused_with_its_reason_and_sets_no_price(moot):
    for bid, reason in [
        (501, "it is beyond its owner's credit"),
        (9.99, "it is below the reserve"),
        (-1, "its price is no number"),
        (True, "its price is no number"),
        ("NaN", "its price is no number"),
        ({"price": 90, "lots": ["moon"]}, "there is no lot 'moon'"),
        ({"price": 90, "lots": {"lot": 2}}, "more of lot than the 1 on offer"),
        ({"price": 90, "lots": {"lot": -1}}, "its lots are neither"),
        ([90] * 65, "more than 64 bids"),
        ("peek", "cedar may not use bid"),
        ("raise", "it failed: cedar.bid raised RuntimeError"),
    ]:
        result = await outcome(moot, "sell", ash=70, cedar=bid)
        (refusal,) = result["refused"]
        assert (result["winner"], result["price"], refusal["owner"]) == ("north", 10, "west")
        assert reason in refusal["reason"]


async def test_a_silent_bidder_is_left_out_and_no_bidder_hears_of_another(moot, record_of):
    task = await moot.run("hurry", {"ash": 70, "birch": 50, "cedar": "hang"})
    assert (task.output["price"], task.output["silent"]) == (50, ["west"])
    history = History(*await record_of(moot, task))
    told = [m.value for m in history.messages.values() if m.envelope.recipient == "birch"]
    assert told == [task.input]


async def test_no_crash_changes_the_sale(moot, full):
    bids = {"ash": 70, "alder": 60, "birch": 50}
    expected = await outcome(moot, "sell", **bids)
    positions = range(1, moot.appends + 1, 1 if full else 4)
    for crash, n in itertools.product((moot.crash_before, moot.crash_after), positions):
        crash(moot.appends + n)
        task = await moot.run("sell", bids)
        assert task.output == expected
        assert (await moot.verify(task.id)).verdict == "verified"
    assert len(moot.crashed) == 2 * len(positions)
