"""What a task waits for, found by replaying its jobs' journals from the top down."""

import asyncio
from dataclasses import dataclass

from folkmoot.flow.machines import MACHINES
from folkmoot.host.journal import read_back
from folkmoot.host.member import Member
from folkmoot.host.task import Wait
from folkmoot.host.tombstone import is_tombstone
from folkmoot.protocols.conversation import CONTROL, Conversation, journal_key
from folkmoot.protocols.fipa import PROPOSED
from folkmoot.protocols.hold import KEEP
from folkmoot.protocols.people import APPROVAL, DOUBT
from folkmoot.protocols.signals import AWAIT
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY, PLATFORM


@dataclass(frozen=True, slots=True)
class Found:
    wait: Wait
    questions: tuple[Message, ...] = ()
    """To people: one for each who may answer."""


async def find_waits(member: Member, request: Message, *, behind: bool = False) -> list[Found]:
    """Of the job that a request began, and of the jobs below it.

    With `behind`, also the questions to people in work that those jobs no longer wait for.
    """
    asked = request.envelope
    working = [Found(Wait("agent", asked.step or asked.skill, (asked.recipient,), asked.skill))]
    try:
        return await _replayed(member, asked, working, behind=behind)
    except Exception as error:
        if not is_spoilt(asked.recipient, error):
            raise
        return working


def is_spoilt(agent: str, error: Exception) -> bool:
    """Whether an error in reading a journal is down to its agent, which can store anything."""
    outage = isinstance(error, FolkmootError) and error.code == Code.UNREACHABLE
    return agent not in PLATFORM and not outage


async def _replayed(
    member: Member, asked: Envelope, working: list[Found], *, behind: bool
) -> list[Found]:
    if asked.recipient == GATEWAY:  # It keeps no journals.
        return working
    pages = [page async for page in read_back(member, asked.recipient, journal_key(asked))][::-1]
    if pages and is_tombstone(pages[0].entry):
        return []
    if not pages or pages[0].entry.machine not in MACHINES:
        return working
    job = MACHINES[pages[0].entry.machine](asked.recipient, journal_key(asked))
    for page in pages:
        page.turn.replay(job)
    outputs = ((Envelope.FromString(each.body), each) for page in pages for each in page.outputs)
    # A reply or a control word names its own journal, and could lead round in a circle.
    sent = {e.conversation: each for e, each in outputs if not e.reply and e.protocol != CONTROL}

    found = [Found(Wait("resume", asked.skill))] if job.paused and not job.ending else []
    questions: dict[str, list[Message]] = {}
    delegated = []
    for each in job.waits():
        if not isinstance(each, Conversation):
            found.append(Found(Wait("time", each.asleep_in, until=each.until)))
        elif each.skill in (APPROVAL, DOUBT):
            question = await member.message(sent[each.id])
            key = each.step if each.skill == APPROVAL else each.id
            questions.setdefault(key, []).append(question)
        elif each.skill == AWAIT:
            awaited = (await member.message(sent[each.id])).value
            about = {"event": awaited["event"], "key": awaited["key"]}
            found.append(Found(Wait("event", each.step, about=about, until=awaited["until"])))
        elif each.skill != KEEP and each.stage is not PROPOSED:  # A standing bid is no work.
            delegated.append(await member.message(sent[each.id]))
    found += map(question_of, questions.values())
    for below in await asyncio.gather(
        *(find_waits(member, each, behind=behind) for each in delegated)
    ):
        found += below
    found = found or working
    for each in job.left_behind() if behind else ():
        below = await find_waits(member, await member.message(sent[each.id]), behind=True)
        found += [question for question in below if question.questions]
    return found


def state_by(waits: list[Wait]) -> str:
    kinds = {wait.kind for wait in waits}
    if "doubt" in kinds:
        return "in_doubt"
    if "resume" in kinds:
        return "parked"
    return "running" if "agent" in kinds else "waiting"


def question_of(questions: list[Message]) -> Found:
    first, people = questions[0], tuple(question.envelope.recipient for question in questions)
    if first.envelope.skill == DOUBT:
        step = f"{first.envelope.step}/{first.value['step']}[{first.value['key']}]".lstrip("/")
        wait = Wait("doubt", step, people, {"agent": first.envelope.sender, **first.value})
    else:
        wait = Wait(
            "approval", first.envelope.step, people, first.value["about"], first.value["until"]
        )
    return Found(wait, tuple(questions))
