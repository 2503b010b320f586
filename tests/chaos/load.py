"""The callers: each task is sent until it is accepted, as the manual says, and then awaited."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

import httpx2

from folkmoot import FolkmootError, Task

MIX = {
    "clerk.look_up": 50,
    "payment": 12,
    "bid": 10,
    "vote": 8,
    "letter": 6,
    "event": 6,
    "timer": 4,
    "rival.note": 4,
}
"""Shares of the load. Each is given a number, and answers with its square."""


@dataclass
class Errand:
    kind: str
    n: int
    during: str
    """The fault."""
    id: str = ""
    began: float = 0
    ended: float = 0
    task: Task | None = None


class Load:
    def __init__(self, world, moot, token):
        self.errands = []
        self.doubts = 0
        self._world, self._moot = world, moot
        self._http = httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{world.stack.project.port('http')}",
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
        )

    def plan(self, kind, during):
        self.errands.append(errand := Errand(kind, len(self.errands), during))
        return errand

    async def run(self, errand, delay=0):
        await asyncio.sleep(delay)
        errand.began = time.monotonic()
        while errand.task is None:
            try:
                errand.task = await self._ending(errand)
            except (FolkmootError, httpx2.TransportError) as error:
                if getattr(error, "code", "unreachable") != "unreachable":
                    raise
                await asyncio.sleep(0.25)
        errand.ended = time.monotonic()

    async def _ending(self, errand):
        if errand.id:  # Once accepted, it is never sent again: that could hide its loss.
            return await self._moot.wait(errand.id)
        if errand.kind != "event":
            errand.id = (await self._moot.submit(errand.kind, errand.n, id=f"task-{errand.n}")).id
            return None
        event = {"specversion": "1.0", "id": errand.n, "source": "/", "type": "com.example.number"}
        headers = {f"ce-{name}": str(value) for name, value in event.items()}
        answer = await self._http.post("/v1/events", json=errand.n, headers=headers)
        if answer.status_code in (429, 503):
            raise FolkmootError("unreachable", answer.text)
        (errand.id,) = answer.raise_for_status().json()["tasks"]
        return None

    async def settle_doubts(self, errands):
        """As an operator would, who can look at the bank."""
        while True:
            await asyncio.sleep(1)
            for errand in [e for e in errands if e.kind == "payment" and e.id and not e.task]:
                with contextlib.suppress(FolkmootError):
                    if (await self._moot.get(errand.id)).state == "in_doubt":
                        await asyncio.sleep(0.5)  # A replica that was frozen may be finishing.
                        paid = ["paid", str(errand.n)] in self._world.deeds()
                        await self._moot.settle(errand.id, happened=paid, result=errand.n**2)
                        self.doubts += 1
