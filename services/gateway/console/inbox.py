"""The approvals and doubts that wait for people, and answering them."""

import contextlib
from typing import Literal

from pydantic import BaseModel, Field

from folkmoot.archive.overview import Question
from folkmoot.host.member import Member
from folkmoot.host.steering import Steering
from folkmoot.host.waits import question_of
from folkmoot.project.tokens import APPROVE, Bearer
from folkmoot.wire.content import Json, unpack
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NAME

from ..gateway import Gateway, patiently
from .content import Content


class Answer(BaseModel, frozen=True):
    task: str
    kind: Literal["approval", "doubt"]
    step: str = Field(min_length=1)
    yes: bool = Field(strict=True)
    note: str = ""
    result: str = ""
    """Of an effect that happened, as JSON text."""


async def open_questions(member: Member, found: list[Question]) -> list[Json]:
    """One for each approval or doubt, however many people it was put to."""
    alike: dict[tuple[str, str, str], tuple[Question, list[Message]]] = {}
    async with patiently():
        for each in found:
            with contextlib.suppress(FolkmootError):  # It was erased, or altered in the archive.
                message = await member.message(each.signed)
                asked = message.envelope
                place = asked.step if each.kind == "approval" else asked.conversation
                if NAME.fullmatch(asked.recipient):  # The page puts it in a command.
                    key = each.task, asked.sender, place
                    alike.setdefault(key, (each, []))[1].append(message)

    shown = []
    for first, messages in alike.values():
        with contextlib.suppress(KeyError, TypeError):  # Any agent can sign what looks like one.
            wait = question_of(messages).wait
            shown.append(
                {
                    "id": first.position,
                    "task": first.task,
                    "name": first.name,
                    "kind": wait.kind,
                    "step": wait.step,
                    "who": wait.who,
                    "about": Content.of(wait.about),
                    "by": messages[0].envelope.sender,
                    "asked": messages[0].envelope.sent_at,
                    "until": wait.until,
                }
            )
    return shown


async def answer(gateway: Gateway, bearer: Bearer, said: Answer) -> None:
    bearer.require(APPROVE)
    if said.kind == "approval":
        await gateway.approve(bearer, said.task, said.yes, said.step, said.note)
        return
    person = bearer.person
    assert person, "a token that approves is a person's"
    settled = {"yes": said.yes, "result": _result(said.result) if said.yes else None}
    steering = Steering(gateway.caller, lambda _: person)
    async with patiently():
        await steering.answer(said.task, said.kind, said.step, person.name, settled)


def _result(text: str) -> Json:
    """The skill goes on with it, and so does every later one, so there is no default."""
    try:
        return unpack(text.encode(errors="replace"))
    except FolkmootError as error:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"the effect's result cannot be used: {error.message}",
            'Write it like `"receipt 41"`, `{"id": 41}` or `null`.',
        ) from None
