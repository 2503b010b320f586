"""Stands between the Host and the skills, and keeps a private answer from being journaled."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import replace

from folkmoot.flow.keeping import Kept
from folkmoot.host.calls import Calls, Runner
from folkmoot.host.member import Member
from folkmoot.protocols.sitting import Summons, Terms
from folkmoot.protocols.vectors import numbers_in, shape_of
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import Message, error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError

from .noise import Noise
from .safe import Safe

log = logging.getLogger(__name__)

_OF_THE_ORDER = (Code.INVALID_INPUT, Code.UNKNOWN_NAME, Code.TIMEOUT)
"""The platform's errors that tell only of what was asked. Any other might quote a secret."""


class Discretion:
    def __init__(self, member: Member, safe: Safe, keeps: Mapping[str, Kept], run: Runner) -> None:
        self._safe, self._keeps, self._run = safe, keeps, run
        self._noise = Noise(member, safe)

    async def run(self, order: Message, calls: Calls) -> Json:
        try:
            summons, kept = Summons.of(order), self._keeps.get(order.envelope.skill)
            terms, owners = (summons.terms, summons.owners) if summons else (None, set())
            if kept and (objection := kept.objection(terms, owners)):
                message = f"{self._safe.name} keeps {order.envelope.skill} private: {objection}"
                raise FolkmootError(Code.FORBIDDEN, message)
            if summons is None:
                return await self._run(order, calls)
            # The skill is given its input alone, as in any ask.
            salt = order.signed.salt
            if summons.terms.sealed:
                calls.keep_secret(
                    lambda result: self._safe.keep(result, summons.id),
                    lambda sealed: self._safe.kept(sealed, summons.id),
                )
                # A call's digest is public, and a guess at a private prompt could be tried on it.
                drawn = await calls.record(Call(kind="salt"), secrets.token_hex())
                salt = bytes.fromhex(drawn.result)
            signed = Signed(content=pack(summons.input), salt=salt)
            calls.order = replace(order, value=summons.input, signed=signed)
            return {"output": await self._for_sitting(summons, kept, calls)}
        except FolkmootError as error:
            return {"error": error_as_json(error)}

    async def _for_sitting(self, summons: Summons, kept: Kept | None, calls: Calls) -> Json:
        terms = summons.terms
        if privacy := terms.privacy:
            budget = min(privacy.budget, kept.budget) if kept and kept.budget else privacy.budget
            answer = await self._noise.release(
                calls.order, privacy, budget, lambda: self._answer(terms, calls)
            )
        else:
            answer = await self._answer(terms, calls)
        if terms.protocol == "secure":
            numbers_in(answer)
            return {"shape": shape_of(answer), "sealed": self._safe.keep(answer, summons.id)}
        if terms.protocol == "solve":
            from .constraints import outline  # numpy is slow to import.

            return {**outline(answer), "sealed": self._safe.keep(answer, summons.id)}
        return answer

    async def _answer(self, terms: Terms, calls: Calls) -> Json:
        outcome = await self._run(calls.order, calls)
        if "output" in outcome:
            return outcome["output"]
        error = error_from(outcome["error"])
        if terms.sealed and not (error.is_answer or error.code in _OF_THE_ORDER):
            log.warning("%s", error)
            message = f"{self._safe.name}.{calls.order.envelope.skill} failed"
            raise FolkmootError(error.code, message, "The reason is only in that agent's own log.")
        raise error
