import asyncio
import socket
from types import SimpleNamespace

import pytest
from probes import get, samples
from stack import own_ports

from folkmoot.host import health as health_module
from folkmoot.host.health import READY, Health
from folkmoot.host.webserver import serve_http
from folkmoot.telemetry.metrics import MAX_SERIES, Counter, Histogram
from folkmoot.wire.errors import FolkmootError


@pytest.fixture
def probed():
    health = Health("writer")
    return health, health.listen("127.0.0.1", 0)


def codes(port):
    return [get(f"http://127.0.0.1:{port}/{path}")[0] for path in ("livez", "readyz")]


def test_a_loop_that_stands_still_is_dead_only_after_long_and_never_while_starting(
    probed, monkeypatch
):
    health, port = probed
    assert codes(port) == [200, 503]
    health.stage = READY
    assert codes(port) == [200, 200]
    health.bus = SimpleNamespace(connected=False)
    assert codes(port) == [200, 503]
    monkeypatch.setattr(health_module, "LONGEST_BLOCK_SECONDS", 0)
    assert codes(port) == [503, 503]
    health.stage = health_module.STARTING
    assert codes(port) == [200, 503]


def test_a_client_that_says_nothing_or_nonsense_holds_up_no_probe(probed, caplog):
    _, port = probed
    with socket.create_connection(("127.0.0.1", port)):
        for said in (b"\x16\x03\x01\r\n\r\n", b"GET /" + b"a" * 20_000):
            with socket.create_connection(("127.0.0.1", port)) as rude:
                rude.sendall(said)
        assert codes(port) == [200, 503]
        assert get(f"http://127.0.0.1:{port}/other")[0] == 404
    assert not caplog.records


def test_a_port_that_is_taken_names_the_setting(probed):
    with pytest.raises(FolkmootError, match="FOLKMOOT_HEALTH_PORT"):
        Health("other").listen("127.0.0.1", probed[1])


def test_labels_are_bounded_and_stay_text():
    counter, odd = Counter("c_total", "Help.", "model"), 'a"} 1\nb\\'
    for name in (odd, *map(str, range(1000))):
        counter.add(name)
    found = samples("\n".join(counter.lines()))
    assert len(found) == MAX_SERIES + 1
    assert found["c_total", odd] == 1
    assert sum(found.values()) == 1001


def test_a_bucket_holds_all_that_is_at_or_under_its_bound():
    histogram = Histogram("h", "Help.")
    for seconds in (0.5, 1, 2, 10_000):
        histogram.observe(seconds)
    found = samples("\n".join(histogram.lines()))
    assert [found["h_bucket", bound] for bound in ("0.25", "1", "600", "+Inf")] == [0, 2, 3, 4]
    assert (found["h_count",], found["h_sum",]) == (4, 10_003.5)


async def test_a_server_that_is_stopped_answers_the_request_in_hand():
    port, listening, asked, go_on = own_ports("http")["http"], *(asyncio.Event() for _ in range(3))

    async def app(scope, receive, send):
        asked.set()
        await go_on.wait()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"late"})

    async def serve():
        async with serve_http(app, "127.0.0.1", port):
            listening.set()
            await asyncio.Future()

    serving = asyncio.create_task(serve())
    await listening.wait()
    answer = asyncio.create_task(asyncio.to_thread(get, f"http://127.0.0.1:{port}/"))
    await asked.wait()
    serving.cancel()
    assert not (await asyncio.wait([serving], timeout=0.3))[0]
    go_on.set()
    assert await answer == (200, "late")
    await asyncio.wait([serving])
