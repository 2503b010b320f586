"""Side effects that happen once for a key, across all of an agent's tasks and replicas.

The key is claimed in a ledger before the effect, and its result is put there after. A claim with
no result and nobody working on it is a doubt, which only `check` or a person can settle.

Whoever made that claim may only have stalled. So a claim says how soon its effect must begin, and
others let that time pass before they look. Each goes by its own clock, which need not agree.
"""

import asyncio
import contextlib
import inspect
import logging
import math
import os
import time
from collections.abc import Callable, Sized
from typing import Any

from pydantic_core import to_jsonable_python

from folkmoot.host.journal import Journal, Journals, read_back
from folkmoot.host.member import Member
from folkmoot.protocols.conversation import journal_key
from folkmoot.protocols.machine import OutOfTurn, Returned
from folkmoot.protocols.once import CLAIM, DONE, RELEASE, Ledger
from folkmoot.sdk.guard import distrust, source_of_mark
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, decode, pack, token
from folkmoot.wire.envelope import UNTRUSTED
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_CLAIM_SECONDS = 1


class _Lapsed(Exception):
    """The function was not called, as its time had passed."""


async def call(function: Callable[[], Any], by: float = math.inf) -> Any:
    """A function that may be async. A plain one runs in a thread."""

    def begin() -> Any:
        if time.monotonic() > by:
            raise _Lapsed
        return function()

    result = begin() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(begin)
    return await result if inspect.isawaitable(result) else result


class Effects:
    def __init__(self, member: Member) -> None:
        self.member = member
        self.ledgers = Journals(member, Ledger)
        self.running: set[str] = set()
        """The claims whose effect this process is causing now."""

    async def once(
        self,
        work: Work,
        step: Call,
        key: str,
        cause: Callable[[], Any],
        check: Callable[[], Any] | None,
    ) -> Json:
        await work.see_through()
        with self.ledgers.open(f"once-{token(key)}") as ledger:
            return await _Effect(self, work, ledger, step, key).ensure(cause, check)


class _Effect:
    def __init__(self, effects: Effects, work: Work, ledger: Journal, step: Call, key: str) -> None:
        self._effects = effects
        self._work = work
        self._ledger = ledger
        self._step = step
        self._key = key
        self._job = journal_key(work.calls.order.envelope)
        self._within = _CLAIM_SECONDS
        self._spent = ""
        """The last claim under which the effect is known to be past beginning."""

    async def ensure(self, cause: Callable[[], Any], check: Callable[[], Any] | None) -> Json:
        raised = None
        while "result" not in (state := await self._state()):
            round, claim = state["round"], state.get("claim")
            if claim is None and raised:
                raise raised
            if claim is None:
                await self._work.calls.unless_stopping()
                raised = await self._work.calls.shield(self._attempt(round, cause))
            elif await self._is_being_caused(claim):
                async with self._work.slot.freed():
                    await self._effects.member.bus.pause(_LOOK_SECONDS)
            elif claim["run"] != self._spent:
                await self._outwait(claim)
            elif not (check and claim["job"] == self._job and await self._checked(round, check)):
                await self._put_to_a_person(round, raised)
                raised = None
        if state[UNTRUSTED] and not source_of_mark(self._work.calls):  # It is another task's.
            await distrust(self._work.calls, self._step.name)
        return state["result"]

    async def _attempt(self, round: int, cause: Callable[[], Any]) -> Exception | None:
        """Claim the key and cause the effect, unless another gets there first."""
        claim: Json = {"job": self._job, "run": os.urandom(8).hex(), "step": self._step.name}
        claim |= {"within": self._within}
        self._spent, by = claim["run"], time.monotonic() + self._within
        self._effects.running.add(claim["run"])
        try:
            if await self._move(CLAIM, round, claim) == claim:
                await self._move(DONE, round, _storable(await call(cause, by)))
        except _Lapsed:
            self._within *= 2  # Or a slow bus would never let it begin.
            await self._move(RELEASE, round, None)
        except FolkmootError as error:
            if error.is_answer:  # The code's own word that nothing happened.
                await self._move(RELEASE, round, None)
            return error
        except Exception as error:
            log.warning(
                "%s raised, so it is not known whether it happened", self._step.name, exc_info=True
            )
            return error
        finally:
            self._effects.running.discard(claim["run"])
        return None

    async def _outwait(self, claim: Json) -> None:
        with contextlib.suppress(TimeoutError):
            timeout = self._effects.member.pace.timeout(claim.get("within", 0))
            async with self._work.slot.freed(), timeout:
                await asyncio.Future()
        self._spent = claim["run"]

    async def _is_being_caused(self, claim: Json) -> bool:
        """Another job's claim is that job's to settle, for as long as it lives."""
        if claim["run"] in self._effects.running:
            return True
        if claim["job"] != self._job:
            member = self._effects.member
            async for page in read_back(member, member.name, claim["job"]):
                if not page.entry.ending:
                    return True
                break
        state = await self._state()
        return "result" in state or state.get("claim") != claim  # It has just moved on.

    async def _checked(self, round: int, check: Callable[[], Any]) -> bool:
        try:
            found = await call(check)
        except Exception:
            log.warning("the check of %s could not tell", self._step.name, exc_info=True)
            return False
        absent = found is None or found is False
        if not absent and isinstance(found, Sized) and len(found) == 0:
            log.warning("the check of %s gave %r, which may mean either", self._step.name, found)
            return False
        await self._settle(round, not absent, found)
        return True

    async def _put_to_a_person(self, round: int, raised: Exception | None) -> None:
        why = f"it raised {type(raised).__name__}: {raised}"[:500] if raised else "it was cut short"
        doubt = Call(kind="doubt", name=self._step.name, occurrence=round)
        doubt.request_digest = self._step.request_digest
        await self._work.calls.record(
            doubt, {"step": self._step.name, "key": self._key, "why": why}
        )
        answer = asyncio.ensure_future(self._work.calls.outcome(doubt))
        try:
            async with self._work.slot.freed():
                while not await self._effects.member.bus.pause(4 * _LOOK_SECONDS, answer):
                    state = await self._state()
                    if "result" in state or state["round"] != round:
                        return
        finally:
            answer.cancel()
        await self._settle(round, answer.result()["yes"], answer.result().get("result"))

    async def _settle(self, round: int, happened: bool, result: Any) -> None:
        await self._move(
            DONE if happened else RELEASE, round, _storable(result) if happened else None
        )

    async def _state(self) -> Json:
        await self._ledger.refresh()
        state = await self._ledger.outcomes()
        if (first := state.get("claim", {}).get("step", self._step.name)) != self._step.name:
            raise FolkmootError(
                Code.CONFLICT,
                f"the step {self._step.name!r} has the key {self._key!r}, which {first!r} has used",
                'Give each effect keys of its own, such as f"refund-{order.id}".',
            )
        return state

    async def _move(self, kind: str, round: int, value: Json) -> Json:
        """What the ledger holds for that move, which is another's if it was there first."""
        mark = UNTRUSTED if kind == DONE and source_of_mark(self._work.calls) else ""
        move = Returned(Call(kind=kind, name=mark, occurrence=round), value)
        try:
            page = await self._ledger.commit(
                move, 0, _no_facts, self._work.calls.order.envelope.task
            )
        except OutOfTurn:
            return None
        assert isinstance(page.turn.input, Returned)
        return page.turn.input.result


def _no_facts(kind: str, name: str) -> Json:
    raise LookupError(kind)


def _storable(result: Any) -> Json:
    """The effect has happened, so that must be recorded even if its result cannot be."""
    try:
        return decode(pack(to_jsonable_python(result, fallback=repr)))
    except (FolkmootError, ValueError) as error:
        log.error("an effect's result is recorded as null: %s", error)
        return None
