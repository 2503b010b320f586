"""Our short way of publishing writes what nats-py would, and refuses what it would."""

import asyncio

import nats.errors
from hypothesis import example, given
from hypothesis import strategies as st
from nats.aio.client import Client

from folkmoot.bus.client import QuickClient

WORDS = st.text("ab.$*é \t\r\n", max_size=4) | st.text("ab.$", max_size=4)
HEADERS = st.none() | st.dictionaries(st.sampled_from(["Nats-Msg-Id", "A b"]), WORDS, min_size=1)


async def written(kind, *arguments):
    client = kind()
    client._status, client._max_payload = Client.CONNECTED, 8
    client._flush_queue = asyncio.Queue()
    client._flush_queue.put_nowait(None)  # A flush is already due.
    try:
        await client.publish(*arguments)
    except nats.errors.Error as error:
        return type(error)
    return b"".join(client._pending), client._pending_data_size


@given(WORDS, st.binary(max_size=10), WORDS, HEADERS)
@example("a", b"\r\n", "b", {"Nats-Msg-Id": "1"})
@example("a", b"", "", None)
@example("a 1\r\nPUB b", b"", "", None)
def test_the_same_bytes_or_the_same_error(subject, data, reply, headers):
    ours, theirs = (
        asyncio.run(written(kind, subject, data, reply, headers)) for kind in (QuickClient, Client)
    )
    assert ours == theirs
