import subprocess
import sys

import httpx2
import pytest
from fastapi import FastAPI

from folkmoot_services.gateway import extras


def test_neither_library_is_loaded_until_it_is_used():
    code = "import sys, folkmoot_services.gateway.listening; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "folkmoot_services.gateway.extras" in loaded
    assert not {"a2a", "mcp"} & set(loaded)


@pytest.mark.parametrize("extra", ["a2a", "mcp"])
async def test_a_route_names_its_missing_extra(extra, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    extras.add_extras(app := FastAPI(), gateway=None)

    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
        response = await client.post(f"http://gateway/{extra}")

    assert response.status_code == 501
    assert f"Install Folkmoot's `{extra}` extra" in response.json()["detail"]
