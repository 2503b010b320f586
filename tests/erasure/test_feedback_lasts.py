import pytest

from folkmoot import FolkmootError
from folkmoot.wire import subjects


async def test_feedback_outlives_trimming_and_goes_with_its_person(moot):
    await moot.run("reply", "the lid broke", id="old", subject="ana")
    await moot.feedback("old", expected="a new teapot")
    await moot.trimmed("old")

    assert (await moot.feedback("old", expected="a new teapot")).repeat
    assert (await moot.feedback("old", right=False, note="she wanted a teapot")).revision == 2
    await moot.until(lambda: "archive" in moot.places("teapot"))
    assert moot.places("teapot") == {subjects.MESSAGES, "archive"}
    assert (await moot.verify("old")).verdict == "verified"

    await moot.erase("ana")
    with pytest.raises(FolkmootError, match="has been erased"):
        await moot.feedback("old", expected="a teapot")
    await moot.publish("folkmoot.feedback", {"task": "old", "expected": "a teapot"})
    await moot.until(lambda: not moot.places("teapot"))
    assert (await moot.verify("old")).verdict == "redacted"


async def test_a_feedback_event_that_came_too_early_is_kept_and_erased(moot):
    await moot.submit("escalate", "the lid broke", id="open", subject="ana")
    receipt = await moot.publish("folkmoot.feedback", {"task": "open", "expected": "a teapot"})
    assert receipt.kept
    while subjects.EVENTS in moot.places("teapot"):  # Until its receipt takes its place.
        await moot.settled()
    assert moot.places("teapot") == {subjects.KEPT}

    await moot.approve("open", by="lead")
    await moot.erase("ana")
    assert moot.places("teapot") == set()
