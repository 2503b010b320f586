"""What the record says about where an outside caller's task came from."""

import re

from folkmoot.host.caller import Origin

# W3C Trace Context: ids of all zeros are invalid, and only later versions may add fields.
_TRACEPARENT = re.compile(
    r"""(?!ff)(?!00.{53}-)[0-9a-f]{2}
        -(?!0{32})(?P<trace>[0-9a-f]{32})
        -(?!0{16})(?P<span>[0-9a-f]{16})
        -[0-9a-f]{2}(?:-.*)?""",
    re.VERBOSE,
)


def origin_of(caller: str, *traceparents: str) -> Origin:
    """Continues the first valid `traceparent`. With none, the task begins a trace."""
    labels = {"caller": caller, "untrusted": "true"}
    for traceparent in traceparents:
        if found := _TRACEPARENT.fullmatch(traceparent):
            return Origin(labels, bytes.fromhex(found["trace"]), bytes.fromhex(found["span"]))
    return Origin(labels)
