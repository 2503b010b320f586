"""Carries out an order, passes on the untrusted mark, and tells those who subscribe."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pydantic import ValidationError

from folkmoot.flow.config import Config
from folkmoot.flow.fields import suggest
from folkmoot.host.calls import Calls
from folkmoot.host.directory import Directory
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.memory import SKILLS, Request
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.envelope import Message, error_as_json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

from .access import Asker
from .pool import Pool
from .skills import Answer, Skills


class Desk:
    def __init__(self, skills: Skills, pool: Pool, config: Config, directory: Directory) -> None:
        self._config = config
        self._directory = directory
        self._skills: dict[str, Callable[[Asker, Any], Awaitable[Answer]]] = {
            "remember": skills.remember,
            "recall": skills.recall,
            "list": skills.browse,
            "forget": skills.forget,
            "similar": skills.similar,
            "history": skills.history,
            "compact": skills.compact,
            "experience": pool.experience,
            "precedents": pool.precedents,
        }

    async def run(self, order: Message, calls: Calls) -> Json:
        asker = Asker.of(order, self._config)
        try:
            request = _request(order)
            answer = await self._skills[order.envelope.skill](asker, request)
            output = decode(pack(answer.output))
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:  # The order comes round again.
                raise
            return {"error": error_as_json(error)}
        if any(fact.untrusted for fact in answer.drawn_on):
            await calls.record(Call(kind="outside"), None)
        if answer.changed:
            await self._announce(asker, calls, answer)
        return {"output": output}

    async def _announce(self, asker: Asker, calls: Calls, answer: Answer) -> None:
        """The event names facts and holds none, so a subscriber reads them by its own rights."""
        order, roster = asker.request, self._directory.roster
        data = {"scope": answer.changed, "change": order.envelope.skill, "ids": list(answer.ids)}
        purse = Allowance.granted_by(order).purse

        async def set_aside(readers: list[str], _: Call) -> Json:
            return {"input": {"data": data, "readers": readers}, "budget": purse.take(2).left}

        for topic in answer.changed, answer.changed.partition(":")[0]:
            event = f"{MEMORY}.{topic}"
            readers = [
                name
                for name in sorted({each.partition(".")[0] for each in roster.subscribers(event)})
                if asker.may_tell(answer.changed, name, roster.agents[name].owner)
            ]
            if readers or any(each.takes(event) for each in self._config.triggers):
                await calls.once("emit", event, None, partial(set_aside, readers))


def _request(order: Message) -> Request:
    if (skill := order.envelope.skill) not in SKILLS:
        message = f"{MEMORY} does not offer {skill[:64]!r}"
        raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(skill, SKILLS))
    model, _ = SKILLS[skill]
    try:
        return model.model_validate(order.value)
    except ValidationError as error:
        fault = error.errors()[0]
        what = f"{'.'.join(map(str, fault['loc'][:3]))}: {fault['msg']}".lstrip(": ")
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"the input does not fit {MEMORY}.{skill}: {what.replace('Value error, ', '')}",
            f"Its fields are {', '.join(model.model_fields)}.",
        ) from None
