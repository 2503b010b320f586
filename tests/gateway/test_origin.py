import pytest

from folkmoot.host.origin import origin_of

TRACE, SPAN = "ab" * 16, "cd" * 8


@pytest.mark.parametrize("traceparent", [f"00-{TRACE}-{SPAN}-01", f"01-{TRACE}-{SPAN}-00-more"])
def test_the_first_valid_traceparent_is_continued(traceparent):
    origin = origin_of("shop", "nonsense", traceparent, f"00-{'1' * 32}-{'2' * 16}-01")
    assert (origin.trace_id.hex(), origin.span_id.hex()) == (TRACE, SPAN)


@pytest.mark.parametrize(
    "traceparent",
    [
        "",
        f"ff-{TRACE}-{SPAN}-01",
        f"00-{TRACE}-{SPAN}-01-more",
        f"00-{TRACE.upper()}-{SPAN}-01",
        f"00-{'0' * 32}-{SPAN}-01",
        f"00-{TRACE}-{'0' * 16}-01",
    ],
)
def test_an_invalid_traceparent_is_ignored(traceparent):
    origin = origin_of("shop", traceparent)
    assert (origin.trace_id, origin.span_id) == (b"", b"")
