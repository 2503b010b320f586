import hmac
from types import SimpleNamespace

import httpx2
from fastapi import FastAPI

from folkmoot.flow.edge import Source
from folkmoot_services.gateway import limits, problems
from folkmoot_services.gateway.edge.hooks import add_hooks


async def test_a_hook_has_a_rate_that_unsigned_requests_do_not_use_up(monkeypatch):
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: 0))

    async def publish(*_):
        return {}

    config = SimpleNamespace(sources={"github": Source(hook="github", secret="key")})
    project, app = SimpleNamespace(config=config), FastAPI(exception_handlers=problems.HANDLERS)
    add_hooks(app, SimpleNamespace(project=project, limits=limits.Limits(2), publish=publish))

    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as http:

        async def post(key):
            signature = f"sha256={hmac.digest(key, b'{}', 'sha256').hex()}"
            headers = {"x-github-event": "ping", "x-hub-signature-256": signature}
            answer = await http.post("http://test/v1/hooks/github", content=b"{}", headers=headers)
            return answer.status_code

        assert [await post(b"wrong") for _ in range(3)] == [401, 401, 429]
        assert [await post(b"key") for _ in range(3)] == [202, 202, 429]
