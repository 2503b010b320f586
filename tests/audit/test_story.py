"""What `explain` prints."""

import pytest
from hall import story
from help_desk import Desk


@pytest.fixture
async def desk(tmp_path):
    async with Desk(tmp_path) as desk:
        yield desk


async def test_a_models_reply_is_not_shown_as_its_prompt(desk):
    task = await desk.run("warm.draft", "cats")
    assert 'prompted default, which replied: "All about"' in await story(desk, task)


async def test_waits_are_told_without_positions_or_milliseconds(desk):
    await desk.run("paying", 8)
    told = await story(desk, await desk.run("shipping"))
    assert 'waited for an event: "paid" with the key 41, until 2' in told
    assert '"position"' not in told

    told = await story(desk, await desk.submit("refund", "all of my money back"))
    assert 'asked ben to approve: "all of my money back", until 2' in told


async def test_an_effect_that_an_earlier_task_caused_is_not_told_as_done(desk):
    first, second = [await story(desk, await desk.run("till.order", n)) for n in (1, 2)]
    assert 'did send: "ordered 1"' in first
    assert "skipped send, as its `once` key had been used" in second
    assert 'took that result: "ordered 1"' in second
    assert "did count: 2" in second


async def test_effects_of_one_name_are_told_apart_by_their_results_or_not_at_all(desk):
    await desk.run("till.pay_each", {"a": "paid a", "c": None})
    told = await story(desk, await desk.run("till.pay_each", {"a": "paid a", "b": "paid b"}))
    assert 'had been used, and took that result: "paid a"' in told
    assert 'did pay: "paid b"' in told
    told = await story(desk, await desk.run("till.pay_each", {"c": None, "d": None}))
    assert told.count("did pay, or took the result of an earlier use") == 2
